apiVersion: v1
kind: ConfigMap
metadata:
  name: plimsoll
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
data:
  scheduler.yaml: |
    {{- include "plimsoll.scheduler" . | nindent 4 }}
  {{- if .Values.kubeadm.enabled }}
  kubeadm-patch.yaml: |
    {{- include "plimsoll.kubeadmPatch" . | nindent 4 }}
  {{- end }}
