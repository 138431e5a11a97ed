{{- if include "plimsoll.enabled" . }}
{{- if not .Values.existingConfigMap }}
{{- $text := include "plimsoll.scheduler" . }}
{{- /* The first release's replicas mount this ConfigMap. It must not change while any is left. */}}
{{- range (lookup "apps/v1" "ReplicaSet" .Release.Namespace "").items }}
  {{- $ours := eq (dig "metadata" "labels" "app.kubernetes.io/name" "" .) "plimsoll" }}
  {{- if and $ours .spec.replicas (not $.Values.kubeadm.enabled) }}
    {{- range .spec.template.spec.volumes }}
      {{- if eq (dig "configMap" "name" "" .) "plimsoll" }}
        {{- $text = lookup "v1" "ConfigMap" $.Release.Namespace "plimsoll" | dig "data" "scheduler.yaml" $text | trim }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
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
    {{- $text | nindent 4 }}
  {{- if .Values.kubeadm.enabled }}
  kubeadm-patch.yaml: |
    {{- include "plimsoll.kubeadmPatch" . | nindent 4 }}
  {{- end }}
{{- else if .Values.kubeadm.enabled }}
  {{- fail "existingConfigMap cannot stand beside kubeadm.enabled: a static pod cannot mount a ConfigMap" }}
{{- end }}
{{- end }}
