apiVersion: cli.kyverno.io/v1alpha1
kind: Values
metadata: {name: namespaces}
namespaces:
  - metadata: {name: plain, labels: {kubernetes.io/metadata.name: plain}}
  - metadata: {name: shop, labels: {kubernetes.io/metadata.name: shop, plimsoll.dev/scheduler: plimsoll}}
  - metadata: {name: batch, labels: {kubernetes.io/metadata.name: batch, plimsoll.dev/scheduler: plimsoll-pack}}
  - metadata: {name: typo, labels: {kubernetes.io/metadata.name: typo, plimsoll.dev/scheduler: plimsol}}
  - metadata: {name: kube-system, labels: {kubernetes.io/metadata.name: kube-system, plimsoll.dev/scheduler: plimsoll}}
  - metadata: {name: plimsoll, labels: {kubernetes.io/metadata.name: plimsoll, plimsoll.dev/scheduler: plimsoll}}
