# Rendered from config/chart by `make manifests`.
---
# Some clusters admit system-cluster-critical pods only in namespaces with a quota for them.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: plimsoll
  labels:
    app.kubernetes.io/name: plimsoll
value: 1000000000
description: For the Plimsoll scheduler's own pods.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: plimsoll
  namespace: "plimsoll"
  labels:
    app.kubernetes.io/name: plimsoll
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: plimsoll
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: plimsoll
  namespace: "plimsoll"
  labels:
    app.kubernetes.io/name: plimsoll
---
# What Plimsoll needs beyond the stock scheduler.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll:plugin
  labels:
    app.kubernetes.io/name: plimsoll
rules:
  # Seats, moves, and the requests that were written.
  - {apiGroups: [""], resources: [pods], verbs: [patch]}
  # Resizing. Any pod may ask for it, and the way back needs these after it is turned off.
  - {apiGroups: [""], resources: [pods/resize], verbs: [patch]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list, watch]}
  - {apiGroups: [autoscaling.k8s.io], resources: [verticalpodautoscalers], verbs: [list, watch]}
  - {apiGroups: [metrics.k8s.io], resources: [nodes, pods], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll:scale-up
  labels:
    app.kubernetes.io/name: plimsoll
rules:
  # To mark the nodes that the autoscaler must keep, and label those that a stand-in must not fit.
  - {apiGroups: [""], resources: [nodes], verbs: [patch]}
  # To find the autoscaler.
  - {apiGroups: [""], resources: [configmaps], resourceNames: [cluster-autoscaler-status], verbs: [list]}
  - {apiGroups: [karpenter.sh], resources: [nodepools], verbs: [list]}
  # To see which nodes wait to be upgraded.
  - {apiGroups: [karpenter.sh], resources: [nodeclaims], verbs: [list, watch]}
---
# What any scheduler needs. The built-in system:kube-scheduler would also give away the stock
# scheduler's lease, and follows the server's version rather than this binary's.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll:scheduler
  labels:
    app.kubernetes.io/name: plimsoll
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
  # Checking who asks for /metrics.
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: plimsoll:plugin
  labels:
    app.kubernetes.io/name: plimsoll
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: plimsoll:plugin}
subjects:
  - {kind: ServiceAccount, name: plimsoll, namespace: "plimsoll"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: plimsoll:scale-up
  labels:
    app.kubernetes.io/name: plimsoll
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: plimsoll:scale-up}
subjects:
  - {kind: ServiceAccount, name: plimsoll, namespace: "plimsoll"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: plimsoll:scheduler
  labels:
    app.kubernetes.io/name: plimsoll
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: plimsoll:scheduler}
subjects:
  - {kind: ServiceAccount, name: plimsoll, namespace: "plimsoll"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: plimsoll:lease
  namespace: "plimsoll"
  labels:
    app.kubernetes.io/name: plimsoll
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [plimsoll], verbs: [get, update]}
---
# The leader makes its store by server-side apply, whose `create` can be granted by name. The chart
# holds no such ConfigMap, so no upgrade or sync can wipe it.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: plimsoll:history
  namespace: "plimsoll"
  labels:
    app.kubernetes.io/name: plimsoll
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: ["plimsoll-history"], verbs: [get, create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: plimsoll:stand-ins
  namespace: "plimsoll"
  labels:
    app.kubernetes.io/name: plimsoll
rules:
  - {apiGroups: [""], resources: [pods], verbs: [create, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: plimsoll:lease
  namespace: "plimsoll"
  labels:
    app.kubernetes.io/name: plimsoll
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: plimsoll:lease}
subjects:
  - {kind: ServiceAccount, name: plimsoll, namespace: "plimsoll"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: plimsoll:authentication-reader
  namespace: kube-system
  labels:
    app.kubernetes.io/name: plimsoll
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects:
  - {kind: ServiceAccount, name: plimsoll, namespace: "plimsoll"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: plimsoll:history
  namespace: "plimsoll"
  labels:
    app.kubernetes.io/name: plimsoll
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: plimsoll:history}
subjects:
  - {kind: ServiceAccount, name: plimsoll, namespace: "plimsoll"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: plimsoll:stand-ins
  namespace: "plimsoll"
  labels:
    app.kubernetes.io/name: plimsoll
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: plimsoll:stand-ins}
subjects:
  - {kind: ServiceAccount, name: plimsoll, namespace: "plimsoll"}
---
apiVersion: v1
kind: Service
metadata:
  name: plimsoll
  namespace: "plimsoll"
  labels:
    app.kubernetes.io/name: plimsoll
spec:
  clusterIP: None # only for finding the replicas' metrics
  selector:
    app.kubernetes.io/name: plimsoll
  ports:
    - {name: https, port: 10259}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: plimsoll
  namespace: "plimsoll"
  labels:
    app.kubernetes.io/name: plimsoll
spec:
  replicas: 2
  strategy:
    # A bad image or argument then stalls the rollout, and the old replicas go on scheduling.
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: plimsoll
  template:
    metadata:
      labels:
        app.kubernetes.io/name: plimsoll
        plimsoll.dev/scheduler: default-scheduler
    spec:
      serviceAccountName: plimsoll
      priorityClassName: "plimsoll"
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: scheduler
          image: "registry.invalid/plimsoll"
          imagePullPolicy: IfNotPresent
          args:
            - --config=/etc/plimsoll/scheduler.yaml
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
            requests:
              cpu: 100m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: config, mountPath: /etc/plimsoll, readOnly: true}
      volumes:
        - name: config
          configMap: {name: "plimsoll-config"}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: plimsoll
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: plimsoll
      nodeSelector:
        kubernetes.io/os: linux
