{{- if .Values.enabled }}
apiVersion: v1
kind: Service
metadata:
  name: plimsoll
  namespace: {{ include "plimsoll.podNamespace" . }}
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
spec:
  clusterIP: None # only for finding the replicas' metrics
  selector:
    {{- include "plimsoll.labels" . | nindent 4 }}
  ports:
    - {name: https, port: 10259}
{{- end }}
