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
