image: ""
imagePullPolicy: IfNotPresent
imagePullSecrets: []
mode: Enforce
usage:
  source: MetricsServer
headroom: {}
capacityRatio: {}
scaleUp:
  autoscaler: None
  namespace: ""
profiles:
  plimsoll:
    capacityRatio: {strategy: Spread}
  plimsoll-pack:
    capacityRatio: {strategy: Pack}
rebalance:
  enabled: false
namespaceLabel:
  enabled: auto
kubeadm:
  enabled: false
monitoring:
  serviceMonitor: false
  prometheusRule: false
  dashboard: false
  labels: {}
replicas: 2
resources:
  requests: {cpu: 100m, memory: 256Mi}
priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
podAnnotations: {}
extraArgs: []
extraVolumes: []
extraVolumeMounts: []
leaderElection: {}
clientConnection: {}
