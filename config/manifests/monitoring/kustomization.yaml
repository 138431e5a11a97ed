apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - rendered.yaml
labels:
  - pairs:
      release: kube-prometheus-stack # the name of your release of that chart, which selects on it
