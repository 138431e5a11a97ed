package real

import (
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/test/cluster"
)

// As for resizing, this scheduler runs outside the guests.
const (
	replacingProfile = "plimsoll-replaces"
	replacingConfig  = `
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: ` + replacingProfile + `
    plugins: {multiPoint: {enabled: [{name: Plimsoll}]}}
    pluginConfig:
      - name: Plimsoll
        args: {usage: {interval: 2s}, scaleUp: {autoscaler: None}}
`
)

// Move shows a lone replica go to another node, under a budget that a drain could never meet, while its
// Service keeps a ready endpoint throughout.
func (b *Bed) Move(t *testing.T) {
	c := b.plane.For(t).In("move")
	defer c.Delete("namespace", c.Namespace)
	c.StartEndpointsAndQuotas()
	c.Patch("node", cool, "spec: {unschedulable: true}")
	defer c.Patch("node", cool, "spec: {unschedulable: false}")
	c.StartScheduler(cluster.SchedulerOptions{Config: replacingConfig})

	deployment := cluster.Deployment(1, eaterTemplate("web", uses(50), cluster.Requests("10m", "64Mi"),
		cluster.Rule("rebalance", "true"), cluster.Rule("split-by", v1.LabelHostname), cluster.Rule("split", cool+"=1")))
	deployment.Spec.Template.Spec.SchedulerName, deployment.Spec.MinReadySeconds = replacingProfile, 10
	c.Create(deployment)
	c.Apply("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}}")
	b.await(t, "the replica to be ready", func() bool { return slices.ContainsFunc(c.Pods("web"), isReady) })
	old, endpoints := c.Pods("web")[0], c.Serve("web", 1)
	if old.Spec.NodeName != hot {
		t.Fatalf("the replica began on %s\n%s", old.Spec.NodeName, b.describe())
	}

	c.Patch("node", cool, "spec: {unschedulable: false}")
	b.await(t, "both pods to be ready", func() bool { ready, _ := endpoints.Ready(); return ready == 2 })
	if now := c.Pod(old.Name); now == nil || now.Status.ContainerStatuses[0].ContainerID != old.Status.ContainerStatuses[0].ContainerID {
		t.Errorf("the old pod did not run on undisturbed\n%s", b.describe())
	}
	b.await(t, "the old pod to go", func() bool { return c.Pod(old.Name) == nil })
	c.Placed("web").Expect(t, cluster.Counts{cool: 1})
	if ready, fewest := endpoints.Ready(); ready != 1 || fewest != 1 {
		t.Errorf("%d endpoints are ready, and at worst %d were, want 1 and 1\n%s", ready, fewest, b.describe())
	}
	for _, reason := range []string{"Replacing", "Rebalanced"} {
		t.Log(reason+":", c.AwaitEvent(reason, old.Name).Message)
	}
}
