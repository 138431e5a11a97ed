# docs/install.md describes these values, and docs/configuration.md the plugin's arguments.

enabled: true # false installs nothing; also the `condition` for a parent chart

# The reference that `make push IMAGE=...` printed. Left empty, a published chart runs its own.
image: ""
imagePullPolicy: IfNotPresent
imagePullSecrets: []

# The plugin's arguments, for every profile. What is left out takes the plugin's default.
mode: Enforce # Observe decides nothing, and reports what would have differed
usage:
  source: MetricsServer # or Prometheus, None
  # store: RELEASE-NAMESPACE/plimsoll-history # "" keeps the history in memory only
headroom: {}
capacityRatio: {} # basis and resources; the strategy belongs to a profile
moves: {} # hotNodes or emptyNodes also grants eviction; emptyNodes goes to the profiles that pack
resize: {} # after; the rule itself is defaults.resize, or an annotation
defaults: {} # for example {split: "spot=70%", split-min: on-demand=1}
scaleUp:
  autoscaler: Auto # or ClusterAutoscaler, Karpenter. All but None grant patching nodes, and creating pods in the one namespace.
  namespace: "" # default: the release's

# Each key is a schedulerName, with the arguments in which it differs. null removes one.
profiles:
  plimsoll:
    capacityRatio: {strategy: Spread}
  plimsoll-pack:
    capacityRatio: {strategy: Pack}

# A ConfigMap of your own with the key scheduler.yaml. The values above then only decide the rights.
existingConfigMap: ""

rebalance:
  enabled: false # grants eviction, which plimsoll.dev/rebalance needs

namespaceLabel:
  # The namespace label plimsoll.dev/scheduler=PROFILE sends new pods to that profile.
  enabled: auto # where the cluster has MutatingAdmissionPolicy; or true, false
  kyverno: false # the same as a MutatingPolicy of Kyverno 1.16 or later, for older clusters

kubeadm:
  # Replace kubeadm's scheduler: no Deployment, but files for each control-plane node.
  enabled: false

monitoring:
  serviceMonitor: false
  prometheusRule: false
  dashboard: false # a ConfigMap for Grafana's sidecar
  labels: {} # kube-prometheus-stack selects on `release: ITS-RELEASE-NAME`

replicas: 2
resources:
  # No limits: memory grows with the cluster, and a throttled leader can lose its lease.
  requests: {cpu: 100m, memory: 256Mi}
priorityClassName: "" # default: a class of the chart's own, above every ordinary pod
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
podAnnotations: {}
podLabels: {}
serviceAccount:
  annotations: {} # for a cloud identity, as usage.prometheus.sigv4 needs
extraEnv: []
extraArgs: [] # kube-scheduler's flags
extraVolumes: [] # for usage.prometheus.tokenFile and caFile
extraVolumeMounts: []
leaderElection: {} # leaseDuration, renewDeadline, retryPeriod
clientConnection: {} # qps, burst
