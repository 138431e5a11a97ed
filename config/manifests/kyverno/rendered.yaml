# Rendered from config/chart by `make manifests`.
---
# namespace-label.yaml for a cluster that has Kyverno and no MutatingAdmissionPolicy.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: plimsoll
  labels:
    app.kubernetes.io/name: plimsoll
  annotations:
    # Pods only: a changed template would roll its workload, and would outlast the label.
    pod-policies.kyverno.io/autogen-controllers: none
spec:
  background: false
  failurePolicy: Ignore # at worst, the stock scheduler places the pod
  rules:
    - name: "plimsoll"
      match:
        any:
          - resources:
              kinds: [Pod]
              operations: [CREATE]
              namespaceSelector:
                matchLabels: {plimsoll.dev/scheduler: "plimsoll"}
      exclude:
        any:
          # Neither Plimsoll nor the cluster's own parts may need Plimsoll in order to start.
          - resources:
              namespaces: ["kube-system","plimsoll"]
          - resources:
              selector:
                matchLabels: {plimsoll.dev/scheduler: default-scheduler}
          - resources:
              selector:
                matchExpressions: [{key: plimsoll.dev/stand-in, operator: Exists}]
      preconditions:
        all:
          - key: "{{ request.object.spec.schedulerName || 'default-scheduler' }}"
            operator: Equals
            value: default-scheduler
          - key: "{{ request.object.spec.nodeName || '' }}"
            operator: Equals
            value: ""
      mutate:
        patchStrategicMerge:
          spec: {schedulerName: "plimsoll"}
    - name: "plimsoll-pack"
      match:
        any:
          - resources:
              kinds: [Pod]
              operations: [CREATE]
              namespaceSelector:
                matchLabels: {plimsoll.dev/scheduler: "plimsoll-pack"}
      exclude:
        any:
          # Neither Plimsoll nor the cluster's own parts may need Plimsoll in order to start.
          - resources:
              namespaces: ["kube-system","plimsoll"]
          - resources:
              selector:
                matchLabels: {plimsoll.dev/scheduler: default-scheduler}
          - resources:
              selector:
                matchExpressions: [{key: plimsoll.dev/stand-in, operator: Exists}]
      preconditions:
        all:
          - key: "{{ request.object.spec.schedulerName || 'default-scheduler' }}"
            operator: Equals
            value: default-scheduler
          - key: "{{ request.object.spec.nodeName || '' }}"
            operator: Equals
            value: ""
      mutate:
        patchStrategicMerge:
          spec: {schedulerName: "plimsoll-pack"}
