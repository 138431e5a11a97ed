# Fills the small pool first, and uses the large one only for what does not fit.
# See docs/problems/preferred-pool.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  replicas: 9
  selector:
    matchLabels: {app: worker}
  template:
    metadata:
      labels: {app: worker}
      annotations:
        # Optional. When the small pool is full, hold out this long for a new small node.
        plimsoll.dev/wait: 5m
    spec:
      schedulerName: plimsoll
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              preference:
                matchExpressions: [{key: pool, operator: In, values: [small]}]
            - weight: 90
              preference:
                matchExpressions: [{key: pool, operator: In, values: [large]}]
      containers:
        - name: worker
          image: nginx:1.28
          resources:
            requests: {cpu: "1", memory: 2Gi}
