{{- if .Values.enabled }}
# What any scheduler needs. The built-in system:kube-scheduler would also give away the stock
# scheduler's lease, and follows the server's version rather than this binary's.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll:scheduler
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, replicationcontrollers, services]
    verbs: [get, list, watch]
  - {apiGroups: [apps], resources: [replicasets, statefulsets], verbs: [get, list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [pods/binding], verbs: [create]}
  - {apiGroups: [""], resources: [pods/status], verbs: [patch, update]}
  - {apiGroups: ["", events.k8s.io], resources: [events], verbs: [create, patch, update]}
  # Preemption.
  - {apiGroups: [""], resources: [pods], verbs: [delete]}
  # Volumes.
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
    verbs: [get, list, watch]
  - {apiGroups: [""], resources: [persistentvolumeclaims, persistentvolumes], verbs: [patch, update]}
  # Devices.
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, devicetaintrules, resourceclaims, resourceclaims/status, resourceslices]
    verbs: [get, list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceclaims/binding, resourceclaims/status]
    verbs: [patch, update]
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [create, delete]}
  - {apiGroups: [""], resources: [pods/finalizers], verbs: [update]}
  # Gangs, under the feature gates GenericWorkload and CompositePodGroup.
  - {apiGroups: [scheduling.k8s.io], resources: [compositepodgroups, podgroups], verbs: [get, list, watch]}
  - {apiGroups: [scheduling.k8s.io], resources: [compositepodgroups/status, podgroups/status], verbs: [patch, update]}
  {{- if .Values.kubeadm.enabled }}
  # CoordinatedLeaderElection. A scheduler can stand only for the stock lease, which is Plimsoll's here.
  - apiGroups: [coordination.k8s.io]
    resources: [leasecandidates]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  {{- else if include "plimsoll.coordinatedElection" . }}
    {{- fail "extraArgs: the feature gate CoordinatedLeaderElection needs kubeadm.enabled. Under it every scheduler stands for the lease kube-system/kube-scheduler, so Plimsoll would never lead, and could stop the stock scheduler. Add CoordinatedLeaderElection=false" }}
  {{- end }}
  # Checking who asks for /metrics.
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: plimsoll:scheduler
  labels:
    {{- include "plimsoll.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: plimsoll:scheduler}
{{ include "plimsoll.subjects" . }}
{{- end }}
