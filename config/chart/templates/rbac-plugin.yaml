{{- if include "plimsoll.enabled" . }}
# What Plimsoll needs beyond the stock scheduler.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll:plugin
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
rules:
  # Seats.
  - {apiGroups: [""], resources: [pods], verbs: [patch]}
  {{- if eq .Values.usage.source "MetricsServer" }}
  - {apiGroups: [metrics.k8s.io], resources: [nodes, pods], verbs: [list]}
  {{- end }}
  {{- if eq .Values.scaleUp.autoscaler "Karpenter" }}
  # To label the nodes that a stand-in must not fit.
  - {apiGroups: [""], resources: [nodes], verbs: [patch]}
  {{- end }}
  {{- if .Values.rebalance.enabled }}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: plimsoll:plugin
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: plimsoll:plugin}
{{ include "plimsoll.subjects" . }}
{{- if ne .Values.scaleUp.autoscaler "None" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: plimsoll:stand-ins
  namespace: {{ include "plimsoll.standInNamespace" . | quote }}
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [create, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: plimsoll:stand-ins
  namespace: {{ include "plimsoll.standInNamespace" . | quote }}
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: plimsoll:stand-ins}
{{ include "plimsoll.subjects" . }}
{{- end }}
{{- end }}
