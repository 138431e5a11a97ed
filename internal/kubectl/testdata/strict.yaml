apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: plimsoll
    plugins: {multiPoint: {enabled: [{name: Plimsoll}]}}
    pluginConfig:
      - name: Plimsoll
        args: {headroom: {memoryCeilingPercent: 60, maxHold: 10s}}
