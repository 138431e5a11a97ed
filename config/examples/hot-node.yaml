# Keeps pods off a node that uses far more memory than its pods request.
# See docs/problems/hot-node.md.
apiVersion: batch/v1
kind: Job
metadata:
  name: report
spec:
  parallelism: 4
  completions: 4
  template:
    metadata:
      labels: {app: report}
    spec:
      schedulerName: plimsoll # the whole fix: the line and the score need no annotation
      restartPolicy: Never
      containers:
        - name: report
          image: nginx:1.28
          resources:
            requests: {cpu: 100m, memory: 3Gi}
