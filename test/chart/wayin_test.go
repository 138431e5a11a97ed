package chart

import (
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"plimsoll.dev/plimsoll/test/cluster"
)

const gkeScheduler = "gke.io/optimize-utilization-scheduler"

var ordinary = scheduledBy("")

func ownedBy(kind string) cluster.PodOption {
	return func(pod *v1.PodTemplateSpec) {
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: kind, Name: "owner", UID: "owner", Controller: new(true)}}
	}
}

func priorityClass(name string) cluster.PodOption {
	return func(pod *v1.PodTemplateSpec) { pod.Spec.PriorityClassName = name }
}

func servesPolicies(c *cluster.Cluster, version string) bool {
	list, err := c.Client.Discovery().ServerResourcesForGroupVersion("admissionregistration.k8s.io/" + version)
	return err == nil && slices.ContainsFunc(list.APIResources, func(resource metav1.APIResource) bool {
		return resource.Kind == "MutatingAdmissionPolicy"
	})
}

func labelled(c *cluster.Cluster, namespace, profile string) *cluster.Cluster {
	within := c.In(namespace)
	c.Patch("namespaces", namespace, "metadata: {labels: {plimsoll.dev/scheduler: "+profile+"}}")
	return within
}

// admittedFor returns the scheduler that a new pod would get.
func admittedFor(c *cluster.Cluster, pod *v1.Pod) string {
	admitted, err := c.Client.CoreV1().Pods(c.Namespace).Create(c.Context(), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	c.Must(err)
	return admitted.Spec.SchedulerName
}

func awaitRedirect(c *cluster.Cluster, scheduler string) {
	c.Eventually("new pods to go to "+scheduler, func() bool { return admittedFor(c, cluster.Pod("probe", ordinary)) == scheduler })
}

func skipWithoutPolicies(t *testing.T, c *cluster.Cluster) {
	if !servesPolicies(c, "v1") && !servesPolicies(c, "v1beta1") {
		t.Skip("this API server has no MutatingAdmissionPolicy")
	}
}

func TestNamespaceLabelRedirectsNewPods(t *testing.T) {
	c := install(t, "")
	skipWithoutPolicies(t, c)
	typo, system, own := labelled(c, "typo", "plimsol"), labelled(c, "kube-system", "plimsoll"), labelled(c, home, "plimsoll")
	c.Patch("namespaces", home, "metadata: {labels: {pod-security.kubernetes.io/enforce: null}}")
	shop := labelled(c, "shop", "plimsoll")
	awaitRedirect(shop, "plimsoll")
	awaitRedirect(labelled(c, "batch", "plimsoll-pack"), "plimsoll-pack")
	replica := rendered[appsv1.Deployment](t, "", "deployment.yaml").Spec.Template

	for name, test := range map[string]struct {
		in     *cluster.Cluster
		option cluster.PodOption
		want   string
	}{
		"no label":           {c, ordinary, v1.DefaultSchedulerName},
		"no such profile":    {typo, ordinary, v1.DefaultSchedulerName},
		"kube-system":        {system, ordinary, v1.DefaultSchedulerName},
		"Plimsoll's own":     {own, ordinary, v1.DefaultSchedulerName},
		"opted out":          {shop, cluster.Label("plimsoll.dev/scheduler", v1.DefaultSchedulerName), v1.DefaultSchedulerName},
		"a stand-in":         {shop, cluster.Label("plimsoll.dev/stand-in", "true"), v1.DefaultSchedulerName},
		"already has a node": {shop, cluster.On("a"), v1.DefaultSchedulerName},
		"another scheduler":  {shop, scheduledBy("other"), "other"},
		"GKE's default":      {shop, scheduledBy(gkeScheduler), "plimsoll"},
		"a DaemonSet's":      {shop, ownedBy("DaemonSet"), v1.DefaultSchedulerName},
		"a ReplicaSet's":     {shop, ownedBy("ReplicaSet"), "plimsoll"},
		"cluster-critical":   {shop, priorityClass("system-cluster-critical"), v1.DefaultSchedulerName},
		"node-critical":      {shop, priorityClass("system-node-critical"), v1.DefaultSchedulerName},
		"a high priority":    {shop, priorityClass(home), "plimsoll"},
		"a replica, moved":   {shop, func(pod *v1.PodTemplateSpec) { pod.Labels = replica.Labels }, v1.DefaultSchedulerName},
	} {
		if got := admittedFor(test.in, cluster.Pod("probe", ordinary, test.option)); got != test.want {
			t.Errorf("%s: the pod goes to %s, want %s", name, got, test.want)
		}
	}
}

// The steps of "The way out" in docs/operations.md.
func TestWayInAndOut(t *testing.T) {
	c := install(t, "{usage: {interval: 1s}, headroom: {maxHold: forever}}")
	skipWithoutPolicies(t, c)
	shop := labelled(c, "shop", "plimsoll")
	awaitRedirect(shop, "plimsoll")
	c.Create(cluster.Node("hot", "8", "16Gi"))
	c.Metrics.SetNodeMemory("hot", "15Gi")
	c.StartScheduler(cluster.SchedulerOptions{Config: stockConfig})
	enforcing := startReplica(t, c, c.KubeconfigFor(home, home))
	enforcing.AwaitSample()
	shop.Create(cluster.Deployment(2, cluster.Template("web", ordinary)))
	if held := shop.Decided("web", 2); len(held) != 2 {
		t.Fatalf("%d pods are held, want both", len(held))
	}

	upgrade(c, "mode: Observe")
	observing := startReplica(t, c, c.KubeconfigFor(home, home))
	stop(enforcing)
	shop.Settle("web", 2)

	stop(observing)
	shop.Patch("deployments.apps", "web", "spec: {replicas: 3}")
	shop.Eventually("a pod for the scheduler that is gone", func() bool { return len(shop.Pods("web")) == 3 })
	c.Patch("namespaces", "shop", "metadata: {labels: {plimsoll.dev/scheduler: null}}")
	awaitRedirect(shop, v1.DefaultSchedulerName)
	uninstall(c)
	c.Must(c.Client.CoreV1().Pods("shop").DeleteCollection(c.Context(), metav1.DeleteOptions{},
		metav1.ListOptions{FieldSelector: "spec.schedulerName=plimsoll,spec.nodeName="}))
	shop.Settle("web", 3)
	if kept := cluster.Count(shop.Pods("web"), func(pod *v1.Pod) bool { return pod.Spec.SchedulerName == "plimsoll" }); kept != 2 {
		t.Errorf("%d of the pods that Plimsoll placed still run, want both", kept)
	}
}

// By requests the hot node is by far the emptiest, so the stock scores choose it every time.
func TestObservePlacesAsStockDoes(t *testing.T) {
	c := install(t, "{mode: Observe, usage: {interval: 1s}}")
	c.Create(cluster.Node("hot", "256", "1024Gi"))
	c.Create(cluster.Nodes(3, "cool", "2", "4Gi")...)
	c.Metrics.SetNodeMemory("hot", "1000Gi")
	replica := startReplica(t, c, c.KubeconfigFor(home, home))
	replica.AwaitSample()
	c.StartScheduler(cluster.SchedulerOptions{Config: stockConfig})

	for app, scheduler := range map[string]string{"stock": v1.DefaultSchedulerName, "observed": "plimsoll"} {
		c.Create(cluster.Pods(8, app, scheduledBy(scheduler), cluster.Requests("500m", "1Gi"))...)
		c.Settle(app, 8)
		c.Placed(app).Expect(t, cluster.Counts{"hot": 8})
	}
	c.AwaitEvent("WouldDiffer", "observed")
	c.Eventually("the outcomes to be counted", func() bool { return replica.Metric("plimsoll_observed_pods_total", "outcome=refused") == 8 })
}
