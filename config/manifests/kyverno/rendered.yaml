# Rendered from config/chart by `make manifests`.
---
# namespace-label.yaml for a cluster that has Kyverno and no MutatingAdmissionPolicy.
apiVersion: policies.kyverno.io/v1
kind: MutatingPolicy
metadata:
  name: plimsoll
  labels:
    app.kubernetes.io/name: plimsoll
spec:
  autogen:
    # Pods only: a changed template would roll its workload, and would outlast the label.
    podControllers: {controllers: []}
  evaluation:
    background: {enabled: false}
  failurePolicy: Ignore # at worst, the stock scheduler places the pod
  reinvocationPolicy: IfNeeded # GKE's webhook may write its scheduler's name after this has run
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    namespaceSelector:
      matchExpressions:
        # Only real profiles: with a mistyped name, pods would be Pending for ever.
        - {key: plimsoll.dev/scheduler, operator: In, values: ["plimsoll","plimsoll-pack"]}
        # Neither Plimsoll nor the cluster's own parts may need Plimsoll in order to start.
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["kube-system","plimsoll"]}
  matchConditions:
    # Not an objectSelector: with NotIn or DoesNotExist, Kyverno lets every new pod through one.
    - name: has-not-opted-out
      expression: object.metadata.?labels[?"plimsoll.dev/scheduler"].orValue("") != "default-scheduler"
    - name: is-no-stand-in
      expression: >-
        !object.metadata.?labels[?"plimsoll.dev/stand-in"].hasValue()
    # Under GKE's optimize-utilization profile, every ordinary pod is given the second name.
    - name: names-no-other-scheduler
      expression: >-
        object.spec.?schedulerName.orValue("default-scheduler") in
        ["default-scheduler", "gke.io/optimize-utilization-scheduler"]
    - name: has-no-node
      expression: object.spec.?nodeName.orValue("") == ""
    # A node runs nothing, not even Plimsoll, until its network and storage agents have started.
    - name: is-no-daemon
      expression: >-
        !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == "DaemonSet")
    - name: is-not-system-critical
      expression: >-
        !(object.spec.?priorityClassName.orValue("") in ["system-cluster-critical", "system-node-critical"])
    # Before Kubernetes 1.34, only the cluster's own scheduler can allocate devices.
    - name: claims-no-device
      expression: size(object.spec.?resourceClaims.orValue([])) == 0
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          [JSONPatch{op: "add", path: "/spec/schedulerName",
          value: namespaceObject.metadata.labels["plimsoll.dev/scheduler"]}]
