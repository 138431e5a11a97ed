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
