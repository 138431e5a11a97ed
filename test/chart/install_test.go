package chart

import (
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"plimsoll.dev/plimsoll/test/cluster"
)

// awaitReplicas waits for two pods that Pod Security admitted, on two nodes, under their budget.
func awaitReplicas(c *cluster.Cluster) {
	c.Create(cluster.Node("large", "64", "256Gi"), cluster.Node("small", "1", "1Gi"))
	c.StartScheduler(cluster.SchedulerOptions{Config: stockConfig})
	c.Eventually("a replica on each node", func() bool {
		var nodes []string
		for _, pod := range c.AllPods() {
			if pod.Namespace == home && cluster.IsRunning(pod) {
				nodes = append(nodes, pod.Spec.NodeName)
			}
		}
		slices.Sort(nodes)
		return slices.Equal(nodes, []string{"large", "small"})
	})
	c.Eventually("the budget to allow one disruption of two", func() bool {
		budget, err := c.Client.PolicyV1().PodDisruptionBudgets(home).Get(c.Context(), home, metav1.GetOptions{})
		return err == nil && budget.Status.CurrentHealthy == 2 && budget.Status.DisruptionsAllowed == 1
	})
}

func TestChartInstallsUnderRestrictedPodSecurity(t *testing.T) {
	c := install(t, "")
	awaitReplicas(c)
	_, err := c.Client.CoreV1().Pods(home).Create(c.Context(), cluster.Pod("lax"), metav1.CreateOptions{})
	if err == nil || !strings.Contains(err.Error(), "violates PodSecurity") {
		t.Errorf("the level is not enforced: an ordinary pod got %v", err)
	}
}

// kustomize is what `kubectl apply -k` sends.
func kustomize(c *cluster.Cluster, dir string) string {
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), cluster.RepoPath(dir))
	c.Must(err)
	text, err := resources.AsYaml()
	c.Must(err)
	return string(text)
}

// A cluster of its own, since Helm would not take over what this leaves behind.
func TestPlainManifestsApply(t *testing.T) {
	c := cluster.New(t, cluster.Options{})
	c.Apply(kustomize(c, "config/manifests"))
	awaitReplicas(c)
	startReplica(t, c, c.KubeconfigFor(home, home))
	c.Create(cluster.Pod("web"))
	c.Settle("web", 1)

	if !strings.Contains(kustomize(c, "config/manifests/monitoring"), "release: kube-prometheus-stack") {
		t.Error("kube-prometheus-stack would not select the monitoring objects")
	}
	if !strings.Contains(kustomize(c, "config/manifests/kyverno"), "kind: MutatingPolicy") {
		t.Error("the Kyverno policy is missing")
	}
	if servesPolicies(c, "v1") {
		c.Apply(kustomize(c, "config/manifests/namespace-label"))
		awaitRedirect(labelled(c, "shop", "plimsoll"), "plimsoll")
	}
}

func scheduledBy(name string) cluster.PodOption {
	return func(template *v1.PodTemplateSpec) { template.Spec.SchedulerName = name }
}

func TestProfilesSpreadAndPack(t *testing.T) {
	c := install(t, "usage: {interval: 1s}")
	c.Create(cluster.Node("cool", "8", "16Gi"), cluster.Node("warm", "8", "16Gi"))
	c.Metrics.SetNodeMemory("warm", "9Gi")
	startReplica(t, c, c.KubeconfigFor(home, home)).AwaitSample()
	for profile, node := range map[string]string{"plimsoll": "cool", "plimsoll-pack": "warm"} {
		c.Create(cluster.Pods(4, profile, scheduledBy(profile))...)
		c.Settle(profile, 4)
		c.Placed(profile).Expect(t, cluster.Counts{node: 4})
	}
}
