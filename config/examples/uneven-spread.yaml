# Stays evenly spread over the nodes through rollouts and scale-downs.
# See docs/problems/uneven-spread.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  replicas: 6
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
    spec:
      schedulerName: plimsoll # the whole fix: the rule below is an ordinary one
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels: {app: shop}
      containers:
        - name: shop
          image: nginx:1.28
          resources:
            requests: {cpu: 100m, memory: 256Mi}
