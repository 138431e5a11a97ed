package chart

import (
	"maps"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"plimsoll.dev/plimsoll/internal/kubectl/setup"
	"plimsoll.dev/plimsoll/test/cluster"
)

// awaitNewReplica waits for a wanted replica that is not among those known, and adds it to them.
func awaitNewReplica(c *cluster.Cluster, known map[string]*v1.Pod, wanted func(*v1.Pod) bool) (found *v1.Pod) {
	c.Eventually("another replica", func() bool {
		for _, pod := range c.AllPods() {
			if pod.Namespace == home && known[pod.Name] == nil && wanted(pod) {
				found, known[pod.Name] = pod, pod
				return true
			}
		}
		return false
	})
	return found
}

func TestABadUpgradeLeavesOldReplicasAbleToRestart(t *testing.T) {
	// The schema accepts this interval, and the scheduler does not.
	const bad = "{usage: {interval: 1ms}, headroom: {memoryCeilingPercent: 50}}"
	for name, first := range map[string]string{
		"from this chart":                "config/chart",
		"from the first release's chart": "test/chart/testdata/first-release",
	} {
		t.Run(name, func(t *testing.T) {
			c := cluster.Shared(t)
			restrictedHome(c)
			t.Cleanup(func() { uninstall(c) })
			_, err := helm(c.Kubeconfig, "", "install", home, cluster.RepoPath(first), "--set", "image="+image)
			c.Must(err)
			awaitReplicas(c)
			known := map[string]*v1.Pod{}
			awaitNewReplica(c, known, cluster.IsRunning)
			awaitNewReplica(c, known, cluster.IsRunning)
			old := known[slices.Sorted(maps.Keys(known))[0]]
			ofOldRevision := func(pod *v1.Pod) bool { return pod.Labels["pod-template-hash"] == old.Labels["pod-template-hash"] }

			c.Kubelets.Pause() // no new replica becomes ready
			defer c.Kubelets.Resume()
			_, err = helm(c.Kubeconfig, bad, chartArgs("upgrade", "--reuse-values")...)
			c.Must(err)
			newcomer := awaitNewReplica(c, known, func(pod *v1.Pod) bool { return !ofOldRevision(pod) })
			refused := c.LaunchScheduler(cluster.SchedulerOptions{Config: mountedConfig(t, c, &newcomer.ObjectMeta, &newcomer.Spec)})
			c.Eventually("the new replica to exit", refused.Exited)
			if !strings.Contains(refused.Log(), "usage.interval") {
				t.Errorf("the new replica did not name the argument:\n%s", refused.LogTail())
			}

			c.Must(c.Client.CoreV1().Pods(home).Delete(c.Context(), old.Name, *metav1.NewDeleteOptions(0)))
			successor := awaitNewReplica(c, known, ofOldRevision)
			config := mountedConfig(t, c, &successor.ObjectMeta, &successor.Spec)
			startWith(t, c, config, c.KubeconfigFor(home, home))
			c.Create(cluster.Pod("web"))
			c.Eventually("the restarted replica to place a pod", func() bool { return c.Placed("web").Total() == 1 })

			if inForce, err := setup.Installed(c.Context(), c.Client); err != nil || inForce.Profiles[0].Args.Usage.Interval.Seconds() != 15 {
				t.Errorf("kubectl-plimsoll finds %+v and %v, want the old configuration", inForce, err)
			}
		})
	}
}
