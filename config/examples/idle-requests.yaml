# Replicas whose requests Plimsoll lowers to what they use. See docs/problems/idle-requests.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: catalog
spec:
  replicas: 8
  selector:
    matchLabels: {app: catalog}
  template:
    metadata:
      labels: {app: catalog}
      annotations:
        plimsoll.dev/resize: "true"
    spec:
      schedulerName: plimsoll
      containers:
        - name: catalog
          image: nginx:1.28
          resources:
            requests: {cpu: 500m, memory: 12Gi} # in the demo, each replica uses 2Gi
            limits: {memory: 12Gi}
