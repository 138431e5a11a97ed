# Rendered from config/chart by `make manifests`.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection:
  leaderElect: true
  resourceName: plimsoll
  resourceNamespace: plimsoll
profiles:
  - schedulerName: "plimsoll"
    plugins:
      multiPoint:
        enabled: [{name: Plimsoll, weight: 6}]
      preScore:
        disabled: [{name: NodeResourcesFit}, {name: NodeResourcesBalancedAllocation}, {name: PodTopologySpread}, {name: InterPodAffinity}]
      score:
        disabled: [{name: NodeResourcesFit}, {name: NodeResourcesBalancedAllocation}, {name: PodTopologySpread}, {name: InterPodAffinity}]
    pluginConfig:
      - name: Plimsoll
        args:
          capacityRatio:
            strategy: Spread
          headroom: {}
          mode: Enforce
          scaleUp:
            autoscaler: Auto
            namespace: plimsoll
          usage:
            source: MetricsServer
            store: plimsoll/plimsoll-history
          votes:
            interPodAffinity: 2
            podTopologySpread: 2
  - schedulerName: "plimsoll-pack"
    plugins:
      multiPoint:
        enabled: [{name: Plimsoll, weight: 6}]
      preScore:
        disabled: [{name: NodeResourcesFit}, {name: NodeResourcesBalancedAllocation}, {name: PodTopologySpread}, {name: InterPodAffinity}]
      score:
        disabled: [{name: NodeResourcesFit}, {name: NodeResourcesBalancedAllocation}, {name: PodTopologySpread}, {name: InterPodAffinity}]
    pluginConfig:
      - name: Plimsoll
        args:
          capacityRatio:
            strategy: Pack
          headroom: {}
          mode: Enforce
          scaleUp:
            autoscaler: Auto
            namespace: plimsoll
          usage:
            source: MetricsServer
            store: plimsoll/plimsoll-history
          votes:
            interPodAffinity: 2
            podTopologySpread: 2
