# Rendered from config/chart by `make manifests`.
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: plimsoll
  labels:
    app.kubernetes.io/name: plimsoll
spec:
  failurePolicy: Ignore # at worst, the stock scheduler places the pod
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    namespaceSelector:
      matchExpressions:
        # Only real profiles: with a mistyped name, pods would be Pending for ever.
        - {key: plimsoll.dev/scheduler, operator: In, values: ["plimsoll","plimsoll-pack"]}
        # Neither Plimsoll nor the cluster's own parts may need Plimsoll in order to start.
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["kube-system","plimsoll"]}
    objectSelector:
      matchExpressions:
        - {key: plimsoll.dev/scheduler, operator: NotIn, values: [default-scheduler]}
        - {key: plimsoll.dev/stand-in, operator: DoesNotExist}
  matchConditions:
    - name: names-no-other-scheduler
      expression: object.spec.?schedulerName.orValue("default-scheduler") == "default-scheduler"
    - name: has-no-node
      expression: object.spec.?nodeName.orValue("") == ""
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          [JSONPatch{op: "add", path: "/spec/schedulerName",
          value: namespaceObject.metadata.labels["plimsoll.dev/scheduler"]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: plimsoll
  labels:
    app.kubernetes.io/name: plimsoll
spec:
  policyName: plimsoll
