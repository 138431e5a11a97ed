# Keeps a new Deployment off a node that uses far more memory than its pods request.
# See docs/problems/hot-node.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: report
spec:
  replicas: 4
  selector:
    matchLabels: {app: report}
  template:
    metadata:
      labels: {app: report}
    spec:
      schedulerName: plimsoll # the whole fix: the line and the score need no annotation
      containers:
        - name: report
          image: nginx:1.28
          resources:
            requests: {cpu: 100m, memory: 1Gi} # in the demo, each replica goes on to use 7Gi
