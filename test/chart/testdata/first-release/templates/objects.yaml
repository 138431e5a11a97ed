apiVersion: v1
kind: ServiceAccount
metadata: {name: plimsoll}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: plimsoll, labels: {app.kubernetes.io/name: plimsoll}}
data:
  scheduler.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    leaderElection: {resourceName: plimsoll, resourceNamespace: plimsoll}
    profiles: [{schedulerName: plimsoll, plugins: {multiPoint: {enabled: [{name: Plimsoll}]}}}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: plimsoll}
spec: {maxUnavailable: 1, selector: {matchLabels: {app.kubernetes.io/name: plimsoll}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: plimsoll, labels: {app.kubernetes.io/name: plimsoll}}
spec:
  replicas: 2
  selector: {matchLabels: {app.kubernetes.io/name: plimsoll}}
  template:
    metadata: {labels: {app.kubernetes.io/name: plimsoll}}
    spec:
      serviceAccountName: plimsoll
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: scheduler
          image: {{ .Values.image }}
          args: [--config=/etc/plimsoll/scheduler.yaml]
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: config, mountPath: /etc/plimsoll}]
      volumes: [{name: config, configMap: {name: plimsoll}}]
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          labelSelector: {matchLabels: {app.kubernetes.io/name: plimsoll}}
