package kubectl

import (
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/test/cluster"
)

type capacityReport struct {
	Nodes struct{ Now, Needed, NeededIfResized int }
	Plan  struct{ SpareNodes []string }
}

// The stock scheduler places the pods, since the report is for a cluster that has nothing installed.
func TestTheNodesThatTheReportCallsSpareCanGo(t *testing.T) {
	c := cluster.Shared(t)
	c.Create(cluster.Nodes(8, "spot", "8", "32Gi", cluster.NodeLabel(cluster.CapacityType, "spot"))...)
	c.Create(cluster.Nodes(4, "on-demand", "8", "32Gi", cluster.NodeLabel(cluster.CapacityType, "on-demand"))...)
	c.StartScheduler(cluster.SchedulerOptions{Stock: true})
	apps := []struct {
		name, request, uses string
		replicas            int
		rule                cluster.PodOption
	}{
		{"checkout", "12Gi", "2500Mi", 12, func(*v1.PodTemplateSpec) {}},
		{"catalog", "1Gi", "800Mi", 4, cluster.OnlyOn(cluster.CapacityType, "on-demand")},
		{"search", "1Gi", "9Gi", 3, cluster.PreferAway(100, "search")},
	}
	for _, app := range apps {
		c.Metrics.SetAppMemory(app.name, app.uses)
		c.Create(cluster.Deployment(int32(app.replicas), cluster.Template(app.name, cluster.Requests("500m", app.request), cluster.Age(time.Hour), app.rule)))
		c.Settle(app.name, app.replicas)
	}

	u := user{t, c.Kubeconfig}
	u.says(u.run("report", "--price", "spot=95", "--price", "on-demand=280"), "deployment/checkout", "deployment/search", "saves")
	live := decode[capacityReport](u, u.run("report", "-o", "json"))
	if n := live.Nodes; n.Now != 12 || n.Needed >= n.Now || n.NeededIfResized >= n.Needed {
		t.Fatalf("each count should be less than the one before: %+v", n)
	}
	if saved := decode[capacityReport](u, u.try(u.run("snapshot"), "report", "--from", "-", "-o", "json").stdout); saved.Nodes != live.Nodes {
		t.Errorf("a snapshot gives %+v, and the cluster %+v", saved.Nodes, live.Nodes)
	}

	c.Delete("nodes", live.Plan.SpareNodes...)
	for _, pod := range c.AllPods() {
		if slices.Contains(live.Plan.SpareNodes, pod.Spec.NodeName) {
			c.Delete("pods", pod.Name)
		}
	}
	for _, app := range apps {
		c.Eventually(app.name+" to run on the nodes that are left", func() bool {
			return cluster.Count(c.Pods(app.name), func(pod *v1.Pod) bool {
				return cluster.IsRunning(pod) && !slices.Contains(live.Plan.SpareNodes, pod.Spec.NodeName)
			}) == app.replicas
		})
	}
}
