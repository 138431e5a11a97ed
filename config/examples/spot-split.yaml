# Runs 90% of the replicas on spot nodes and 10% on on-demand nodes, at every size.
# See docs/problems/spot-split.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 10
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
      annotations:
        plimsoll.dev/split: spot=90,on-demand=10
    spec:
      schedulerName: plimsoll
      # The nearest that the stock scheduler offers. The split outranks it, so it may stay or go.
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 90
              preference:
                matchExpressions: [{key: karpenter.sh/capacity-type, operator: In, values: [spot]}]
            - weight: 10
              preference:
                matchExpressions: [{key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}]
      containers:
        - name: web
          image: nginx:1.28
          resources:
            requests: {cpu: 100m, memory: 256Mi}
