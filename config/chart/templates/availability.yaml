{{- if and .Values.enabled (not .Values.kubeadm.enabled) }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: plimsoll
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "plimsoll.labels" . | nindent 6 }}
{{- if not .Values.priorityClassName }}
---
# Some clusters admit system-cluster-critical pods only in namespaces with a quota for them.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: plimsoll
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
value: 1000000000
description: For the Plimsoll scheduler's own pods.
{{- end }}
{{- end }}
