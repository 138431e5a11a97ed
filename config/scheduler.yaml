# The recommended profile. Pods opt in with `schedulerName: plimsoll`.
#   bin/plimsoll-scheduler --config config/scheduler.yaml
# docs/configuration.md describes every argument.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration

# Outside a cluster, name the credentials here: kube-scheduler ignores --kubeconfig beside --config.
# clientConnection:
#   kubeconfig: /path/to/kubeconfig

leaderElection:
  leaderElect: true
  # A lease of its own, so that it can run beside the cluster's scheduler.
  resourceName: plimsoll
  resourceNamespace: kube-system

profiles:
  - schedulerName: plimsoll
    plugins:
      multiPoint:
        enabled:
          - name: Plimsoll
            weight: 6 # as much as the four scores that it replaces: 2, and the sum of `votes`
      # The stock resource scores see only requests, and would vote for a hot node that has few.
      # The other two walk every pod for every pod, so Plimsoll casts their votes. All still filter.
      preScore:
        disabled:
          - name: NodeResourcesFit
          - name: NodeResourcesBalancedAllocation
          - name: PodTopologySpread
          - name: InterPodAffinity
      score:
        disabled:
          - name: NodeResourcesFit
          - name: NodeResourcesBalancedAllocation
          - name: PodTopologySpread
          - name: InterPodAffinity
    pluginConfig:
      - name: Plimsoll
        args:
          votes: {podTopologySpread: 2, interPodAffinity: 2} # the weights of the stock scores
          # The rest are the defaults.
          mode: Enforce # Observe decides nothing, and reports what would have differed
          usage:
            source: MetricsServer # or Prometheus, None
            interval: 15s
            maxAge: 3m # an older sample refuses nothing
            warmUp: 2m # a younger pod may still grow
            history: 192h # how long a peak is remembered
            store: "" # namespace/name of a ConfigMap, for history to outlast a restart
          headroom:
            memoryCeilingPercent: 85 # 0 turns the line off
            cpuCeilingPercent: 0 # the same rule for CPU
            maxHold: 5m # or forever
          capacityRatio:
            strategy: Spread # or Pack; or a `shape` as in RequestedToCapacityRatio
            basis: Usage # or Requests
            resources:
              - {name: memory, weight: 2}
              - {name: cpu, weight: 1}
          preferences: Strict # Weighted leaves soft rules to the stock scores
          shortlist: 32 # how many best nodes the other score plugins choose among
          scaleUp:
            autoscaler: Auto # or None, ClusterAutoscaler, Karpenter
            namespace: plimsoll # where stand-ins live
          moves:
            hotNodes: false # evict pods from a node that stays over its line
            emptyNodes: false # with Pack, empty the nodes that are not needed
            deleteEmptyDirData: false # also move pods that have an emptyDir
            after: 5m
            maxAtOnce: 3
          resize:
            after: 24h # the history that each halving of a request needs
          defaults: {} # annotations for pods that lack them, such as {split: "spot=70%"}
