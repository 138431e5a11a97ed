{{- if and .Values.enabled (not .Values.kubeadm.enabled) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: plimsoll
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: plimsoll:lease
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [plimsoll], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: plimsoll:lease
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: plimsoll:lease}
{{ include "plimsoll.subjects" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: plimsoll:authentication-reader
  namespace: kube-system
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
{{ include "plimsoll.subjects" . }}
{{- end }}
