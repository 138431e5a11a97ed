{{/* Names are fixed: a cluster has room for one scheduler called plimsoll. */}}
{{- define "plimsoll.labels" -}}
app.kubernetes.io/name: plimsoll
{{- end }}

{{- define "plimsoll.image" -}}
{{ required "image is required: push it with `make push IMAGE=...`, then pass --set image=..." .Values.image | quote }}
{{- end }}

{{/* Where the scheduler's pods run. */}}
{{- define "plimsoll.podNamespace" -}}
{{ ternary "kube-system" .Release.Namespace .Values.kubeadm.enabled | quote }}
{{- end }}

{{- define "plimsoll.standInNamespace" -}}
{{ .Values.scaleUp.namespace | default .Release.Namespace }}
{{- end }}

{{/* Who the scheduler is to the API server. */}}
{{- define "plimsoll.subjects" -}}
subjects:
{{- if .Values.kubeadm.enabled }}
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: "system:kube-scheduler"}
{{- else }}
  - {kind: ServiceAccount, name: plimsoll, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
{{- end }}

{{/* The API version of MutatingAdmissionPolicy, or nothing if the policy is not to be installed. */}}
{{- define "plimsoll.policyVersion" -}}
{{- $wanted := toString .Values.namespaceLabel.enabled }}
{{- if eq $wanted "false" }}
{{- else if .Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1/MutatingAdmissionPolicy" -}}
admissionregistration.k8s.io/v1
{{- else if .Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1beta1/MutatingAdmissionPolicy" -}}
admissionregistration.k8s.io/v1beta1
{{- else if eq $wanted "true" -}}
admissionregistration.k8s.io/v1
{{- end }}
{{- end }}
