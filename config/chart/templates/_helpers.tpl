{{/* Names are fixed: a cluster has room for one scheduler called plimsoll. */}}
{{- define "plimsoll.labels" -}}
app.kubernetes.io/name: plimsoll
{{- end }}

{{/*
A published chart names its image in Chart.yaml, since `helm upgrade --reuse-values` replaces the
default values with the old chart's. Where those hold an earlier release's image, as
REPOSITORY:VERSION@DIGEST, this release's takes its place.
*/}}
{{- define "plimsoll.image" -}}
{{- $image := .Values.image }}
{{- with index .Chart.Annotations "plimsoll.dev/image" }}
  {{- $repository := splitList (printf ":%s@" $.Chart.AppVersion) . | first }}
  {{- $release := printf `^%s:(v[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?)@.*$` (regexQuoteMeta $repository) }}
  {{- if not $image }}
    {{- $image = . }}
  {{- else if and (regexMatch $release $image) (lt ((regexReplaceAll $release $image "${1}" | semver).Compare (semver $.Chart.AppVersion)) 0) }}
    {{- $image = . }}
  {{- end }}
{{- end -}}
{{ required "image is required: push it with `make push IMAGE=...`, then pass --set image=..." $image | quote }}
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

{{/* Not empty if extraArgs turn on the feature gate CoordinatedLeaderElection, which is a beta. */}}
{{- define "plimsoll.coordinatedElection" -}}
{{- $flags := join "," .Values.extraArgs | nospace }}
{{- if and (regexMatch "(CoordinatedLeaderElection|AllBeta)=[tT1]" $flags) (not (regexMatch "CoordinatedLeaderElection=[fF0]" $flags)) -}}
true
{{- end }}
{{- end }}

{{/* usage.store, or nothing if there is to be none. */}}
{{- define "plimsoll.store" -}}
{{- if hasKey .Values.usage "store" -}}
{{ .Values.usage.store }}
{{- else if ne .Values.usage.source "None" -}}
{{ .Release.Namespace }}/plimsoll-history
{{- end }}
{{- end }}

{{/* Not empty if the values ask for any pod to be moved. */}}
{{- define "plimsoll.evicts" -}}
{{- if .Values.rebalance.enabled }}true{{ end }}
{{- range (include "plimsoll.scheduler" . | fromYaml).profiles }}
  {{- $args := (first .pluginConfig).args }}
  {{- if or ($args.moves).hotNodes ($args.moves).emptyNodes (eq (toString ($args.defaults).rebalance | lower) "true") }}true{{ end }}
{{- end }}
{{- end }}
