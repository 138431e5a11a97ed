package chart

import (
	"maps"
	"os"
	"path/filepath"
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

// published copies the chart, and edits one of its files.
func published(t *testing.T, c *cluster.Cluster, file string, edit func(string) string) string {
	dir := t.TempDir()
	c.Must(os.CopyFS(dir, os.DirFS(cluster.RepoPath("config/chart"))))
	text, err := os.ReadFile(filepath.Join(dir, file))
	c.Must(err)
	c.Must(os.WriteFile(filepath.Join(dir, file), []byte(edit(string(text))), 0o600))
	return dir
}

func TestAnUpgradeThatReusesValuesGetsTheNewImage(t *testing.T) {
	c := cluster.Shared(t)
	restrictedHome(c)
	t.Cleanup(func() { uninstall(c) })
	imageOf := func(version string) string {
		return "registry.invalid:5000/team/plimsoll:" + version + "@sha256:" + strings.Repeat("a", 64)
	}
	release := func(version string) string { // as config/publish makes it
		return published(t, c, "Chart.yaml", func(text string) string {
			return text + "appVersion: " + version + "\nannotations: {plimsoll.dev/image: '" + imageOf(version) + "'}\n"
		})
	}
	withImageAsDefault := published(t, c, "values.yaml", func(text string) string {
		return strings.Replace(text, `image: ""`, "image: "+imageOf("v1.9.0"), 1)
	})
	for _, step := range []struct{ chart, values, want string }{
		{withImageAsDefault, "", imageOf("v1.9.0")},
		{release("v1.10.0-rc.1"), "", imageOf("v1.10.0-rc.1")},
		{release("v1.10.0"), "", imageOf("v1.10.0")},
		{release("v1.10.0"), "image: " + imageOf("v1.10.1"), imageOf("v1.10.1")},
		{release("v1.10.0"), "image: " + image, image},
		{release("v2.0.0"), "", image},
		{release("v2.0.0"), "image: ''", imageOf("v2.0.0")},
		{release("v2.1.0"), "", imageOf("v2.1.0")},
	} {
		_, err := helm(c.Kubeconfig, step.values, "upgrade", "--install", "--reuse-values", home, step.chart, "--values", "-")
		c.Must(err)
		deployment, err := c.Client.AppsV1().Deployments(home).Get(c.Context(), home, metav1.GetOptions{})
		c.Must(err)
		if got := deployment.Spec.Template.Spec.Containers[0].Image; got != step.want {
			t.Fatalf("with the values %q the image is %s, want %s", step.values, got, step.want)
		}
	}
}

func TestABadUpgradeLeavesOldReplicasAbleToRestart(t *testing.T) {
	// The schema accepts this interval, and the scheduler does not.
	const bad = "{usage: {interval: 1ms}, headroom: {memoryCeilingPercent: 50}}"
	c := cluster.Shared(t)
	restrictedHome(c)
	t.Cleanup(func() { uninstall(c) })
	_, err := helm(c.Kubeconfig, "", "install", home, cluster.RepoPath("config/chart"), "--set", "image="+image)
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
}
