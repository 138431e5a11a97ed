---
apiVersion: v1
kind: Pod
metadata: {name: plain, namespace: shop}
spec: {containers: [{name: c, image: c}]}
---
apiVersion: v1
kind: Pod
metadata: {name: defaulted, namespace: shop}
spec: {schedulerName: default-scheduler, containers: [{name: c, image: c}]}
---
apiVersion: v1
kind: Pod
metadata: {name: packed, namespace: batch}
spec: {containers: [{name: c, image: c}]}
---
apiVersion: v1
kind: Pod
metadata: {name: no-label, namespace: plain}
spec: {containers: [{name: c, image: c}]}
---
apiVersion: v1
kind: Pod
metadata: {name: no-such-profile, namespace: typo}
spec: {containers: [{name: c, image: c}]}
---
apiVersion: v1
kind: Pod
metadata: {name: system, namespace: kube-system}
spec: {containers: [{name: c, image: c}]}
---
apiVersion: v1
kind: Pod
metadata: {name: own, namespace: plimsoll}
spec: {containers: [{name: c, image: c}]}
---
apiVersion: v1
kind: Pod
metadata: {name: opted-out, namespace: shop, labels: {plimsoll.dev/scheduler: default-scheduler}}
spec: {containers: [{name: c, image: c}]}
---
apiVersion: v1
kind: Pod
metadata: {name: stand-in, namespace: shop, labels: {plimsoll.dev/stand-in: "true"}}
spec: {containers: [{name: c, image: c}]}
---
apiVersion: v1
kind: Pod
metadata: {name: has-a-node, namespace: shop}
spec: {nodeName: a, containers: [{name: c, image: c}]}
---
apiVersion: v1
kind: Pod
metadata: {name: another-scheduler, namespace: shop}
spec: {schedulerName: other, containers: [{name: c, image: c}]}
---
apiVersion: v1
kind: Pod
metadata: {name: on-gke, namespace: shop}
spec: {schedulerName: gke.io/optimize-utilization-scheduler, containers: [{name: c, image: c}]}
---
apiVersion: v1
kind: Pod
metadata: {name: replica, namespace: shop, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: a, uid: a, controller: true}]}
spec: {containers: [{name: c, image: c}]}
---
apiVersion: v1
kind: Pod
metadata: {name: daemon, namespace: shop, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: a, uid: a, controller: true}]}
spec: {containers: [{name: c, image: c}]}
---
apiVersion: v1
kind: Pod
metadata: {name: cluster-critical, namespace: shop}
spec: {priorityClassName: system-cluster-critical, containers: [{name: c, image: c}]}
---
apiVersion: v1
kind: Pod
metadata: {name: node-critical, namespace: shop}
spec: {priorityClassName: system-node-critical, containers: [{name: c, image: c}]}
---
apiVersion: v1
kind: Pod
metadata: {name: claims-a-device, namespace: shop}
spec: {resourceClaims: [{name: gpu, resourceClaimName: gpu}], containers: [{name: c, image: c}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: template, namespace: shop}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: c}]}}
