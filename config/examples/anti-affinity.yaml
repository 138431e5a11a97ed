# Keeps replicas off the nodes that run the database, for as long as another node has room.
# See docs/problems/anti-affinity.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: indexer
spec:
  replicas: 4
  selector:
    matchLabels: {app: indexer}
  template:
    metadata:
      labels: {app: indexer}
    spec:
      schedulerName: plimsoll # the whole fix: the rule below is an ordinary one
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {app: db}
      containers:
        - name: indexer
          image: nginx:1.28
          resources:
            requests: {cpu: 500m, memory: 1Gi}
