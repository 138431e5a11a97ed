apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata: {name: namespace-label}
policies: [../../../../config/manifests/kyverno/rendered.yaml]
resources: [pods.yaml]
variables: namespaces.yaml
results:
  - {policy: plimsoll, rule: plimsoll, kind: Pod, resources: [shop/plain, shop/defaulted], patchedResources: sent.yaml, result: pass}
  - {policy: plimsoll, rule: plimsoll-pack, kind: Pod, resources: [batch/packed], patchedResources: sent.yaml, result: pass}
  - policy: plimsoll
    rule: plimsoll
    kind: Pod
    result: skip
    resources:
      - plain/no-label
      - typo/no-such-profile
      - kube-system/system
      - plimsoll/own
      - shop/opted-out
      - shop/stand-in
      - shop/has-a-node
      - shop/another-scheduler
