{{/* A strategic merge patch that turns kubeadm's static scheduler pod into Plimsoll. */}}
{{- define "plimsoll.kubeadmPatch" -}}
metadata:
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
  annotations:
    # A changed manifest is what makes the kubelet restart the pod.
    checksum/config: {{ include "plimsoll.scheduler" . | sha256sum | quote }}
spec:
  containers:
    - name: kube-scheduler
      image: {{ include "plimsoll.image" . }}
      imagePullPolicy: {{ .Values.imagePullPolicy }}
      command: null
      args:
        - --config=/etc/kubernetes/plimsoll/scheduler.yaml
        - --authentication-kubeconfig=/etc/kubernetes/scheduler.conf
        - --authorization-kubeconfig=/etc/kubernetes/scheduler.conf
        - --bind-address={{ ternary "0.0.0.0" "127.0.0.1" .Values.monitoring.serviceMonitor }}
        {{- range .Values.extraArgs }}
        - {{ quote . }}
        {{- end }}
      securityContext:
        runAsUser: 0 # only root may read scheduler.conf
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: plimsoll, mountPath: /etc/kubernetes/plimsoll, readOnly: true}
  volumes:
    - name: plimsoll
      hostPath: {path: /etc/kubernetes/plimsoll, type: Directory}
{{- end }}
