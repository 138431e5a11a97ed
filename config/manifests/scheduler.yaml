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
        enabled: [{name: Plimsoll, weight: 2}]
      preScore:
        disabled: [{name: NodeResourcesFit}, {name: NodeResourcesBalancedAllocation}]
      score:
        disabled: [{name: NodeResourcesFit}, {name: NodeResourcesBalancedAllocation}]
    pluginConfig:
      - name: Plimsoll
        args:
          capacityRatio:
            strategy: Spread
          headroom: {}
          mode: Enforce
          scaleUp:
            autoscaler: None
            namespace: plimsoll
          usage:
            source: MetricsServer
            store: plimsoll/plimsoll-history
  - schedulerName: "plimsoll-pack"
    plugins:
      multiPoint:
        enabled: [{name: Plimsoll, weight: 2}]
      preScore:
        disabled: [{name: NodeResourcesFit}, {name: NodeResourcesBalancedAllocation}]
      score:
        disabled: [{name: NodeResourcesFit}, {name: NodeResourcesBalancedAllocation}]
    pluginConfig:
      - name: Plimsoll
        args:
          capacityRatio:
            strategy: Pack
          headroom: {}
          mode: Enforce
          scaleUp:
            autoscaler: None
            namespace: plimsoll
          usage:
            source: MetricsServer
            store: plimsoll/plimsoll-history
