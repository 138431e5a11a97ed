apiVersion: cli.kyverno.io/v1alpha1
kind: Values
metadata: {name: namespaces}
namespaceSelector:
  - {name: shop, labels: {plimsoll.dev/scheduler: plimsoll}}
  - {name: batch, labels: {plimsoll.dev/scheduler: plimsoll-pack}}
  - {name: typo, labels: {plimsoll.dev/scheduler: plimsol}}
  - {name: kube-system, labels: {plimsoll.dev/scheduler: plimsoll}}
  - {name: plimsoll, labels: {plimsoll.dev/scheduler: plimsoll}}
