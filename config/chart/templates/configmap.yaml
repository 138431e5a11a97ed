{{- if .Values.enabled }}
{{- if not .Values.existingConfigMap }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: plimsoll
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
  annotations:
    kubernetes.io/description: A copy of the configuration. No replica reads it, so change the chart's values instead.
data:
  scheduler.yaml: |
    {{- include "plimsoll.scheduler" . | nindent 4 }}
  {{- if .Values.kubeadm.enabled }}
  kubeadm-patch.yaml: |
    {{- include "plimsoll.kubeadmPatch" . | nindent 4 }}
  {{- end }}
{{- else if .Values.kubeadm.enabled }}
  {{- fail "existingConfigMap cannot stand beside kubeadm.enabled: a static pod cannot mount a ConfigMap" }}
{{- end }}
{{- end }}
