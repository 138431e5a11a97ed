{{- if and .Values.enabled (not .Values.kubeadm.enabled) }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: plimsoll
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    # A bad image or argument then stalls the rollout, and the old replicas go on scheduling.
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "plimsoll.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- /* Whichever namespace these pods end up in, its label must not send them to Plimsoll. */}}
        {{- $optOut := dict "plimsoll.dev/scheduler" "default-scheduler" }}
        {{- merge (include "plimsoll.labels" . | fromYaml) $optOut (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- $annotations := deepCopy (.Values.podAnnotations | default dict) }}
      {{- if not .Values.existingConfigMap }}
        {{- /* In the template, so that each revision keeps its own whatever an upgrade changes or prunes. */}}
        {{- $_ := set $annotations "config/scheduler.yaml" (include "plimsoll.scheduler" . | printf "%s\n") }}
      {{- end }}
      {{- with $annotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: plimsoll
      priorityClassName: {{ .Values.priorityClassName | default "plimsoll" | quote }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: scheduler
          image: {{ include "plimsoll.image" . }}
          imagePullPolicy: {{ .Values.imagePullPolicy }}
          args:
            - --config=/etc/plimsoll/scheduler.yaml
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- with .Values.extraEnv }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: https, containerPort: 10259}
          startupProbe:
            httpGet: {path: /livez, port: https, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 10
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /livez, port: https, scheme: HTTPS}
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 10
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: config, mountPath: /etc/plimsoll, readOnly: true}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          {{- if .Values.existingConfigMap }}
          configMap: {name: {{ quote .Values.existingConfigMap }}}
          {{- else }}
          downwardAPI:
            items:
              - path: scheduler.yaml
                fieldRef: {apiVersion: v1, fieldPath: "metadata.annotations['config/scheduler.yaml']"}
          {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      topologySpreadConstraints:
        {{- range $key, $otherwise := dict "kubernetes.io/hostname" "DoNotSchedule" "topology.kubernetes.io/zone" "ScheduleAnyway" }}
        - topologyKey: {{ $key }}
          maxSkew: 1
          whenUnsatisfiable: {{ $otherwise }}
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "plimsoll.labels" $ | nindent 14 }}
        {{- end }}
      {{- range $key, $value := pick .Values "affinity" "imagePullSecrets" "nodeSelector" "tolerations" }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
{{- end }}
