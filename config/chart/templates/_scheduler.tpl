{{/* The KubeSchedulerConfiguration. Each profile is that of config/scheduler.yaml. */}}
{{- define "plimsoll.scheduler" -}}
{{- $profiles := deepCopy .Values.profiles }}
{{- $connection := deepCopy .Values.clientConnection }}
{{- $election := dict "leaderElect" true "resourceName" "plimsoll" "resourceNamespace" .Release.Namespace }}
{{- if .Values.kubeadm.enabled }}
  {{- /* The stock lease, so that only one of the two is active while the nodes are changed over. */}}
  {{- $_ := set $election "resourceName" "kube-scheduler" }}
  {{- $_ = set $election "resourceNamespace" "kube-system" }}
  {{- $_ = set $connection "kubeconfig" "/etc/kubernetes/scheduler.conf" }}
  {{- if not (hasKey $profiles "default-scheduler") }}
    {{- $_ = set $profiles "default-scheduler" ($profiles.plimsoll | default dict) }}
  {{- end }}
{{- else if hasKey $profiles "default-scheduler" }}
  {{- fail "profiles.default-scheduler needs kubeadm.enabled: beside the stock scheduler, both would bind the same pods" }}
{{- end }}
{{- /* The second pattern is for a password with a bare / ? or #, which makes it look like a bad port. */}}
{{- $url := (.Values.usage.prometheus).url | default "" }}
{{- if or (regexMatch "^https?://[^/?#]*:[^/?#]*@" $url) (regexMatch "^https?://[^/?#[]*:[0-9]*[^0-9/?#][^@]*@" $url) }}
  {{- fail "usage.prometheus.url holds a password, which anyone who can read pods would see. Leave only the user in the URL, and mount the password from a Secret as usage.prometheus.tokenFile: see docs/prometheus.md" }}
{{- end }}
{{- $shared := pick .Values "mode" "usage" "headroom" "capacityRatio" "preferences" "shortlist" "scaleUp" "moves" "resize" "defaults" | deepCopy }}
{{- with include "plimsoll.store" . }}
  {{- $_ := set $shared.usage "store" . }}
{{- end }}
{{- $nobodyPacks := true }}
{{- $_ := set $shared.scaleUp "namespace" (include "plimsoll.standInNamespace" .) -}}
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
{{- with $connection }}
clientConnection:
  {{- toYaml . | nindent 2 }}
{{- end }}
leaderElection:
  {{- merge $election .Values.leaderElection | toYaml | nindent 2 }}
profiles:
{{- range $name, $own := $profiles }}
  {{- $args := deepCopy $shared }}
  {{- /* The parts of a split come from one place, as a pod's do. */}}
  {{- if and $args.defaults (pick ($own.defaults | default dict) "split" "split-by" "split-min" "split-max") }}
    {{- $_ := set $args "defaults" (omit $args.defaults "split" "split-by" "split-min" "split-max") }}
  {{- end }}
  {{- $args = mergeOverwrite $args (deepCopy $own) }}
  {{- if dig "capacityRatio" "shape" nil $args }}
    {{- $_ := unset $args.capacityRatio "strategy" }}
  {{- end }}
  {{- if eq (dig "capacityRatio" "strategy" "" $args) "Pack" }}
    {{- $nobodyPacks = false }}
  {{- else if ($own.moves).emptyNodes }}
    {{- fail (printf "profiles.%s.moves.emptyNodes needs capacityRatio.strategy: Pack" $name) }}
  {{- else if $args.moves }}
    {{- $_ := unset $args.moves "emptyNodes" }}
  {{- end }}
  {{- range $key, $value := pick $args "moves" "resize" "defaults" }}
    {{- if not $value }}{{ $_ := unset $args $key }}{{ end }}
  {{- end }}
  {{- if ne $args.mode "Observe" }}
    {{- $_ := set $args "votes" (dict "podTopologySpread" 2 "interPodAffinity" 2) }}
  {{- end }}
  - schedulerName: {{ quote $name }}
    plugins:
      multiPoint:
        enabled: [{name: Plimsoll, weight: {{ if $args.votes }}6{{ else }}2{{ end }}}]
      {{- if ne $args.mode "Observe" }}{{/* which must place pods as the stock scheduler does */}}
      preScore:
        disabled: [{name: NodeResourcesFit}, {name: NodeResourcesBalancedAllocation}, {name: PodTopologySpread}, {name: InterPodAffinity}]
      score:
        disabled: [{name: NodeResourcesFit}, {name: NodeResourcesBalancedAllocation}, {name: PodTopologySpread}, {name: InterPodAffinity}]
      {{- end }}
    pluginConfig:
      - name: Plimsoll
        args:
          {{- toYaml $args | nindent 10 }}
{{- end }}
{{- if and .Values.moves.emptyNodes $nobodyPacks }}
  {{- fail "moves.emptyNodes needs a profile with capacityRatio.strategy: Pack" }}
{{- end }}
{{- end }}
