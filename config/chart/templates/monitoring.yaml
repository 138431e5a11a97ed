{{- if .Values.enabled }}
{{- $labels := merge (include "plimsoll.labels" . | fromYaml) .Values.monitoring.labels }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: plimsoll
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- toYaml $labels | nindent 4 }}
spec:
  jobLabel: app.kubernetes.io/name # the alerts and the dashboard select job="plimsoll"
  namespaceSelector:
    matchNames: [{{ include "plimsoll.podNamespace" . }}]
  selector:
    matchLabels:
      {{- include "plimsoll.labels" . | nindent 6 }}
  endpoints:
    - port: https
      scheme: https
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      tlsConfig:
        insecureSkipVerify: true # kube-scheduler signs its own certificate at each start
{{- end }}
{{- if .Values.monitoring.prometheusRule }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: plimsoll
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- toYaml $labels | nindent 4 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | trim | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: plimsoll-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    # Not the name label, by which kubectl-plimsoll finds the scheduler's configuration.
    app.kubernetes.io/part-of: plimsoll
    grafana_dashboard: "1"
data:
  plimsoll.json: |
    {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
{{- end }}
