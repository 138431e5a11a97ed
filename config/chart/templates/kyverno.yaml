{{- if and (include "plimsoll.enabled" .) .Values.namespaceLabel.kyverno }}
# namespace-label.yaml for a cluster that has Kyverno and no MutatingAdmissionPolicy.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: plimsoll
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
  annotations:
    # Pods only: a changed template would roll its workload, and would outlast the label.
    pod-policies.kyverno.io/autogen-controllers: none
spec:
  background: false
  failurePolicy: Ignore # at worst, the stock scheduler places the pod
  rules:
    {{- range keys .Values.profiles | sortAlpha }}
    - name: {{ quote . }}
      match:
        any:
          - resources:
              kinds: [Pod]
              operations: [CREATE]
              namespaceSelector:
                matchLabels: {plimsoll.dev/scheduler: {{ quote . }}}
      exclude:
        any:
          # Neither Plimsoll nor the cluster's own parts may need Plimsoll in order to start.
          - resources:
              namespaces: {{ list "kube-system" $.Release.Namespace | uniq | toJson }}
          - resources:
              selector:
                matchLabels: {plimsoll.dev/scheduler: default-scheduler}
          - resources:
              selector:
                matchExpressions: [{key: plimsoll.dev/stand-in, operator: Exists}]
      preconditions:
        all:
          - key: {{ `"{{ request.object.spec.schedulerName || 'default-scheduler' }}"` }}
            operator: Equals
            value: default-scheduler
          - key: {{ `"{{ request.object.spec.nodeName || '' }}"` }}
            operator: Equals
            value: ""
      mutate:
        patchStrategicMerge:
          spec: {schedulerName: {{ quote . }}}
    {{- end }}
{{- end }}
