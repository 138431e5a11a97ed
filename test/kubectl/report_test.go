package kubectl

import (
	"path/filepath"
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"plimsoll.dev/plimsoll/test/cluster"
)

type capacityReport struct {
	Nodes struct{ Now, Needed, NeededIfResized int }
	Plan  struct{ SpareNodes []string }
	Steps []struct {
		Name, Values string
		Nodes        int
	}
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

// The report is asked again under the configuration that the chart makes of its steps, and must have nothing left to add.
func TestTheChartTakesTheValuesOfEachStep(t *testing.T) {
	c := cluster.Shared(t)
	c.Create(cluster.Nodes(4, "n", "8", "32Gi")...)
	c.StartScheduler(cluster.SchedulerOptions{Stock: true})
	scratch := func(pod *v1.PodTemplateSpec) {
		pod.Spec.Volumes = []v1.Volume{{Name: "scratch", VolumeSource: v1.VolumeSource{EmptyDir: &v1.EmptyDirVolumeSource{}}}}
	}
	c.Metrics.SetAppMemory("cache", "1Gi")
	c.Create(cluster.Deployment(4, cluster.Template("cache", cluster.Requests("1", "20Gi"), cluster.Age(time.Hour), scratch)))
	c.Settle("cache", 4)

	u, folder := user{t, c.Kubeconfig}, t.TempDir()
	files := []string{"--values", "own.yaml"}
	u.save(folder, "own.yaml", "{image: registry.invalid/plimsoll, mode: Observe}")
	ask := func() capacityReport {
		var rendered v1.ConfigMap
		c.Must(yaml.Unmarshal([]byte(u.tool(folder, "helm", append([]string{"template", cluster.RepoPath("config/chart"), "--show-only", "templates/configmap.yaml"}, files...)...)), &rendered))
		u.save(folder, "config.yaml", rendered.Data["scheduler.yaml"])
		return decode[capacityReport](u, u.run("report", "-o", "json", "--config", filepath.Join(folder, "config.yaml")))
	}
	first := ask()
	var names []string
	for _, step := range first.Steps {
		u.save(folder, step.Name+".yaml", step.Values)
		files, names = append(files, "--values", step.Name+".yaml"), append(names, step.Name)
	}
	if want := []string{"pack", "resize", "moves.deleteEmptyDirData"}; !slices.Equal(names, want) || first.Steps[2].Nodes != 2 {
		t.Fatalf("the steps are %+v, want %q and 2 nodes", first.Steps, want)
	}
	second := ask()
	for _, step := range second.Steps {
		if step.Values != "" {
			t.Errorf("there is still %+v", step)
		}
	}
	if second.Nodes.NeededIfResized != 2 {
		t.Errorf("with the values, the counts are %+v", second.Nodes)
	}
}
