{{- if include "plimsoll.enabled" . }}
{{- with $version := include "plimsoll.policyVersion" . }}
apiVersion: {{ $version }}
kind: MutatingAdmissionPolicy
metadata:
  name: plimsoll
  labels:
    {{- include "plimsoll.labels" $ | nindent 4 }}
spec:
  failurePolicy: Ignore # at worst, the stock scheduler places the pod
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    namespaceSelector:
      matchExpressions:
        # Only real profiles: with a mistyped name, pods would be Pending for ever.
        - {key: plimsoll.dev/scheduler, operator: In, values: {{ keys $.Values.profiles | sortAlpha | toJson }}}
        # Neither Plimsoll nor the cluster's own parts may need Plimsoll in order to start.
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ list "kube-system" $.Release.Namespace | uniq | toJson }}}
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
apiVersion: {{ $version }}
kind: MutatingAdmissionPolicyBinding
metadata:
  name: plimsoll
  labels:
    {{- include "plimsoll.labels" $ | nindent 4 }}
spec:
  policyName: plimsoll
{{- end }}
{{- end }}
