apiVersion: apps/v1
kind: Deployment
metadata:
  name: front
  annotations: {plimsoll.dev/wait: 5m}
spec:
  selector: {matchLabels: {app: front}}
  template:
    metadata:
      labels: {app: front}
      annotations: {plimsoll.dev/split: "spot=9,on-demnad=1", plimsoll.dev/spilt-min: on-demand=1}
    spec:
      schedulerName: plimsoll
      nodeSelector: {eks.amazonaws.com/capacityType: on-demand}
      topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: front}}}
        - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app: back}}}
      containers: [{name: front, image: front}]
---
# Every rule of this one is right.
apiVersion: apps/v1
kind: Deployment
metadata: {name: back}
spec:
  selector: {matchLabels: {app: back}}
  template:
    metadata:
      labels: {app: back}
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions: [{key: eks.amazonaws.com/capacityType, operator: In, values: [spot, SPOT, ON_DEMAND]}]
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: DoNotSchedule
          labelSelector: {matchLabels: {app: back}}
          matchLabelKeys: [pod-template-hash]
          nodeTaintsPolicy: Honor
      containers: [{name: back, image: back}]
---
apiVersion: v1
kind: Pod
metadata:
  name: lone
  annotations: {plimsoll.dev/split: spot=1, plimsoll.dev/expected-memory: "\e[2Jlots"}
spec:
  schedulerName: plimsoll
  nodeSelector: {pool: Small}
  topologySpreadConstraints: [{maxSkew: 1, topologyKey: "zone", whenUnsatisfiable: DoNotSchedule}]
  containers: [{name: lone, image: lone}]
