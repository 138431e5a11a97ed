package real

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"plimsoll.dev/plimsoll/test/cluster"
)

// This scheduler runs outside the guests, under a name of its own, since it needs shorter times than the chart's.
const (
	resizingProfile = "plimsoll-resizes"
	resizingConfig  = `
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: ` + resizingProfile + `
    plugins: {multiPoint: {enabled: [{name: Plimsoll}]}}
    pluginConfig:
      - name: Plimsoll
        args: {usage: {interval: 2s, warmUp: 10s}, resize: {after: 45s}, defaults: {resize: "true"}, scaleUp: {autoscaler: None}}
`
)

// Resize shows a fall and a rise in place, and the way back after a kernel's OOM kill.
func (b *Bed) Resize(t *testing.T) {
	c := b.plane.For(t).In("resize")
	defer c.Delete("namespace", c.Namespace)
	c.StartScheduler(cluster.SchedulerOptions{Config: resizingConfig})
	deploy := func(app string, options ...cluster.PodOption) {
		deployment := cluster.Deployment(1, eaterTemplate(app, options...))
		// A rollout's new pod is never available, so the old one stays.
		deployment.Spec.Template.Spec.SchedulerName, deployment.Spec.MinReadySeconds = resizingProfile, 300
		c.Create(deployment)
	}
	deploy("idle", uses(50), cluster.Requests("400m", "256Mi"), cluster.Limits("", "300Mi"))
	deploy("greedy", uses(100), cluster.Requests("10m", "32Mi"))
	b.await(t, "the pods to run", func() bool { return cluster.Count(b.pods(c.Namespace), isReady) == 2 })
	idle, greedy := c.Pods("idle")[0], c.Pods("greedy")[0]

	// The status has what the kubelet has applied, and not what was asked of it.
	applied := func(pod *v1.Pod) (millicores, mib int64) {
		if now := c.Pod(pod.Name); now != nil && now.Status.ContainerStatuses[0].Resources != nil {
			requests := now.Status.ContainerStatuses[0].Resources.Requests
			return requests.Cpu().MilliValue(), requests.Memory().Value() / mi
		}
		return 0, 0
	}
	weight := func() int64 { return max(b.guests[0].cpuWeight(idle.UID), b.guests[1].cpuWeight(idle.UID)) }
	show := func(when string, pod *v1.Pod) {
		millicores, mib := applied(pod)
		t.Logf("%s, %s has %dm and %dMi, and the idle pod's cgroup a cpu.weight of %d", when, pod.Name, millicores, mib, weight())
	}
	b.await(t, "the first CPU weight", func() bool { return weight() > 0 })
	written := weight()
	show("as written", idle)

	b.await(t, "the rise", func() bool { _, mib := applied(greedy); return mib >= 120 })
	show("after the rise", greedy)
	b.await(t, "the fall", func() bool {
		millicores, mib := applied(idle)
		return mib > 0 && mib <= 128 && millicores <= 200 && weight() < written
	})
	show("after the fall", idle)

	const badRelease = `{"spec": {"template": {"spec": {"containers": [{"name": "main", "args": ["use", "400"]}]}}}}`
	_, err := c.Client.AppsV1().Deployments(c.Namespace).Patch(t.Context(), "idle", types.StrategicMergePatchType, []byte(badRelease), metav1.PatchOptions{})
	c.Must(err)
	kills := func() int { return b.guests[0].oomKills() + b.guests[1].oomKills() }
	before := kills()
	b.await(t, "a kernel to kill the new release", func() bool { return kills() > before })
	b.await(t, "the way back", func() bool {
		millicores, mib := applied(idle)
		return mib >= 256 && millicores >= 400 && weight() >= written
	})
	show("after the kill", idle)

	for _, pod := range []*v1.Pod{idle, greedy} {
		if now := c.Pod(pod.Name); now == nil || now.Status.ContainerStatuses[0].ContainerID != pod.Status.ContainerStatuses[0].ContainerID {
			t.Errorf("%s was restarted\n%s", pod.Name, b.describe())
		}
	}
}
