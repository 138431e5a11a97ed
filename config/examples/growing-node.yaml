# Replicas that Plimsoll may move off a node that grows hot. The scheduler needs moves.hotNodes.
# See docs/problems/growing-node.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cache
spec:
  replicas: 4
  selector:
    matchLabels: {app: cache}
  template:
    metadata:
      labels: {app: cache}
    spec:
      schedulerName: plimsoll # only the pods of Plimsoll's profiles are moved
      containers:
        - name: cache
          image: nginx:1.28
          resources:
            requests: {cpu: 100m, memory: 2Gi} # in the demo, each replica grows to 15Gi
