{{- if .Values.enabled }}
# What Plimsoll needs beyond the stock scheduler.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll:plugin
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
rules:
  # Seats, moves, and the requests that were written.
  - {apiGroups: [""], resources: [pods], verbs: [patch]}
  # Resizing. Any pod may ask for it, and the way back needs these after it is turned off.
  - {apiGroups: [""], resources: [pods/resize], verbs: [patch]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list, watch]}
  - {apiGroups: [autoscaling.k8s.io], resources: [verticalpodautoscalers], verbs: [list, watch]}
  {{- if eq .Values.usage.source "MetricsServer" }}
  - {apiGroups: [metrics.k8s.io], resources: [nodes, pods], verbs: [list]}
  {{- end }}
  {{- if include "plimsoll.evicts" . }}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  # To see whether a replacement may start before the pod that it replaces stops.
  - {apiGroups: [apps], resources: [deployments], verbs: [get]}
  - {apiGroups: [apps], resources: [daemonsets], verbs: [list]}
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
{{- with include "plimsoll.store" . }}
{{- $store := split "/" . }}
---
# The leader makes its store by server-side apply, whose `create` can be granted by name. The chart
# holds no such ConfigMap, so no upgrade or sync can wipe it.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: plimsoll:history
  namespace: {{ quote $store._0 }}
  labels:
    {{- include "plimsoll.labels" $ | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ quote $store._1 }}], verbs: [get, create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: plimsoll:history
  namespace: {{ quote $store._0 }}
  labels:
    {{- include "plimsoll.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: plimsoll:history}
{{ include "plimsoll.subjects" $ }}
{{- end }}
{{- if ne .Values.scaleUp.autoscaler "None" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll:scale-up
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
rules:
  # To mark the nodes that the autoscaler must keep, and label those that a stand-in must not fit.
  - {apiGroups: [""], resources: [nodes], verbs: [patch]}
  {{- if eq .Values.scaleUp.autoscaler "Auto" }}
  # To find the autoscaler.
  - {apiGroups: [""], resources: [configmaps], resourceNames: [cluster-autoscaler-status], verbs: [list]}
  - {apiGroups: [karpenter.sh], resources: [nodepools], verbs: [list]}
  {{- end }}
  {{- if ne .Values.scaleUp.autoscaler "ClusterAutoscaler" }}
  # To see which nodes wait to be upgraded.
  - {apiGroups: [karpenter.sh], resources: [nodeclaims], verbs: [list, watch]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: plimsoll:scale-up
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: plimsoll:scale-up}
{{ include "plimsoll.subjects" . }}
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
