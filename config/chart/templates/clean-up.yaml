{{- $scales := ne .Values.scaleUp.autoscaler "None" }}
{{- $when := list }}
{{- if or $scales (include "plimsoll.evicts" .) }}{{ $when = append $when "post-delete" }}{{ end }}
{{- if and (not $scales) (lookup "rbac.authorization.k8s.io/v1" "ClusterRole" "" "plimsoll:scale-up") }}{{ $when = append $when "post-upgrade" }}{{ end }}
{{- if and .Values.enabled $when }}
{{- $hook := dict "helm.sh/hook" (join "," $when) "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- $labels := dict "app.kubernetes.io/name" "plimsoll-clean-up" }}
{{- $metadata := dict "name" "plimsoll-clean-up" "labels" $labels "annotations" $hook }}
{{- $atHome := merge (dict "namespace" .Release.Namespace) $metadata }}
{{- $withStandIns := merge (dict "namespace" (include "plimsoll.standInNamespace" .)) $metadata }}
{{- $subjects := list (dict "kind" "ServiceAccount" "name" "plimsoll-clean-up" "namespace" .Release.Namespace) }}
# A mark or a stand-in that is left behind keeps a node for good, and an unfinished move leaves a pod
# with no controller. The scheduler cannot see to them itself, since an uninstall, or turning scaleUp
# off, first takes away its rights.
apiVersion: v1
kind: ServiceAccount
metadata: {{ toJson $atHome }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{ toJson $metadata }}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [list, patch]}
  - {apiGroups: [""], resources: [pods], verbs: [list, get, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{ toJson $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: plimsoll-clean-up}
subjects: {{ toJson $subjects }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{ toJson $withStandIns }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{ toJson $withStandIns }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: plimsoll-clean-up}
subjects: {{ toJson $subjects }}
---
apiVersion: batch/v1
kind: Job
metadata: {{ toJson (mergeOverwrite (deepCopy $atHome) (dict "annotations" (dict "helm.sh/hook-weight" "1"))) }}
spec:
  activeDeadlineSeconds: 240 # within Helm's own timeout
  template:
    metadata:
      labels:
        {{- merge (dict "plimsoll.dev/scheduler" "default-scheduler") $labels (.Values.podLabels | default dict) | toYaml | nindent 8 }}
    spec:
      serviceAccountName: plimsoll-clean-up
      restartPolicy: OnFailure
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: clean-up
          image: {{ include "plimsoll.image" . }}
          imagePullPolicy: {{ .Values.imagePullPolicy }}
          args: [clean-up, {{ printf "--namespace=%s" $withStandIns.namespace | quote }}]
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
      {{- range $key, $value := pick .Values "affinity" "imagePullSecrets" "nodeSelector" "tolerations" }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
{{- end }}
