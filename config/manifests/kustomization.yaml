# The chart's defaults, without Helm. Name your image below, then: kubectl apply -k config/manifests
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - rendered.yaml
  # - namespace-label # Kubernetes 1.36 or later
  # - monitoring # the Prometheus operator; see its kustomization.yaml
images:
  - name: registry.invalid/plimsoll
    newName: registry.invalid/plimsoll
    newTag: unset
