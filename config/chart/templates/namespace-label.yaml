{{- if .Values.enabled }}
{{- with $version := include "plimsoll.policyVersion" . }}
apiVersion: {{ $version }}
kind: MutatingAdmissionPolicy
metadata:
  name: plimsoll
  labels:
    {{- include "plimsoll.labels" $ | nindent 4 }}
spec:
  {{- include "plimsoll.labelPolicy" $ | nindent 2 }}
---
apiVersion: {{ $version }}
kind: MutatingAdmissionPolicyBinding
metadata:
  name: plimsoll
  labels:
    {{- include "plimsoll.labels" $ | nindent 4 }}
spec:
  policyName: plimsoll
{{- end }}
{{- end }}
