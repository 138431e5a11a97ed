apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata: {name: namespace-label}
policies: [../../../../config/manifests/kyverno/rendered.yaml]
resources: [pods.yaml]
variables: namespaces.yaml
results:
  - policy: plimsoll
    isMutatingPolicy: true
    kind: Pod
    result: pass
    resources: [shop/plain, shop/defaulted, shop/on-gke, shop/replica, batch/packed]
    patchedResources: sent.yaml
  - policy: plimsoll
    isMutatingPolicy: true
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
      - shop/daemon
      - shop/cluster-critical
      - shop/node-critical
      - shop/claims-a-device
  - {policy: plimsoll, isMutatingPolicy: true, kind: Deployment, result: skip, resources: [shop/template]}
