---
apiVersion: v1
kind: Pod
metadata: {name: plain, namespace: shop}
spec: {schedulerName: plimsoll, containers: [{name: c, image: c}]}
---
apiVersion: v1
kind: Pod
metadata: {name: defaulted, namespace: shop}
spec: {schedulerName: plimsoll, containers: [{name: c, image: c}]}
---
apiVersion: v1
kind: Pod
metadata: {name: packed, namespace: batch}
spec: {schedulerName: plimsoll-pack, containers: [{name: c, image: c}]}
---
apiVersion: v1
kind: Pod
metadata: {name: on-gke, namespace: shop}
spec: {schedulerName: plimsoll, containers: [{name: c, image: c}]}
---
apiVersion: v1
kind: Pod
metadata: {name: replica, namespace: shop, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: a, uid: a, controller: true}]}
spec: {schedulerName: plimsoll, containers: [{name: c, image: c}]}
