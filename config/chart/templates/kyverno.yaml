{{- if and .Values.enabled .Values.namespaceLabel.kyverno }}
{{- $served := .Capabilities.APIVersions }}
{{- $beta := and ($served.Has "policies.kyverno.io/v1beta1/MutatingPolicy") (not ($served.Has "policies.kyverno.io/v1/MutatingPolicy")) }}
# namespace-label.yaml for a cluster that has Kyverno and no MutatingAdmissionPolicy.
apiVersion: policies.kyverno.io/{{ ternary "v1beta1" "v1" $beta }}
kind: MutatingPolicy
metadata:
  name: plimsoll
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
spec:
  autogen:
    # Pods only: a changed template would roll its workload, and would outlast the label.
    podControllers: {controllers: []}
  evaluation:
    background: {enabled: false}
  {{- include "plimsoll.labelPolicy" . | nindent 2 }}
{{- end }}
