# The chart's defaults, without Helm. Name your image below, then: kubectl apply -k config/manifests
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - rendered.yaml
  # - namespace-label # Kubernetes 1.36 or later
  # - kyverno # the same for older clusters that have Kyverno 1.17 or later
  # - monitoring # the Prometheus operator; see its kustomization.yaml
configMapGenerator:
  # Its name gets a hash, so a change starts a rollout and leaves the old replicas their own.
  # Under the name plimsoll, kustomize would add the hash to the lease in the Role as well.
  - name: plimsoll-config
    namespace: plimsoll
    files: [scheduler.yaml]
    options:
      labels: {app.kubernetes.io/name: plimsoll}
images:
  - name: registry.invalid/plimsoll
    newName: registry.invalid/plimsoll
    newTag: unset
