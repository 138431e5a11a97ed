package chart

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/test/cluster"
)

// openShop fills the namespace of docs/walkthrough.md, by the stock scheduler.
func openShop(c *cluster.Cluster) {
	c.StartScheduler(cluster.SchedulerOptions{Config: stockConfig})
	template := func(app, request, uses string) v1.PodTemplateSpec {
		c.Metrics.SetAppMemory(app, uses)
		c.Metrics.SetAppCPU(app, "200m")
		return cluster.Template(app, ordinary, cluster.Requests("500m", request), cluster.Age(time.Hour))
	}
	c.Create(
		cluster.Deployment(12, template("checkout", "12Gi", "2500Mi")),
		cluster.Deployment(4, template("catalog", "1Gi", "800Mi")),
		cluster.StatefulSet(3, template("search", "1Gi", "7Gi")),
	)
	shopRuns(c)
}

func shopRuns(c *cluster.Cluster) {
	for app, replicas := range map[string]int{"checkout": 12, "catalog": 4, "search": 3} {
		c.Settle(app, replicas)
	}
}

// growTo and shrinkTo play the autoscaler.
func growTo(c *cluster.Cluster, prefix string, nodes int) {
	c.Create(cluster.Nodes(nodes-len(c.Nodes()), prefix, "8", "32Gi")...)
}

func shrinkTo(c *cluster.Cluster, nodes int) {
	c.Eventually("the spare nodes to be empty", func() bool {
		pods := c.AllPods()
		for _, node := range c.Nodes() {
			if !slices.ContainsFunc(pods, func(pod *v1.Pod) bool { return pod.Spec.NodeName == node.Name }) {
				c.Delete("nodes", node.Name)
			}
		}
		return len(c.Nodes()) <= nodes
	})
	shopRuns(c)
}

func TestWalkThrough(t *testing.T) {
	c := cluster.New(t, cluster.Options{}).In("shop")
	skipWithoutPolicies(t, c)
	growTo(c, "node", 12)
	openShop(c)
	r := newReader(t, c)
	says := func(output, want string) {
		t.Helper()
		if !strings.Contains(output, want) {
			t.Errorf("%q is missing from:\n%s", want, output)
		}
	}

	r.follow("Report")
	var first struct {
		Nodes struct{ Now, Needed, NeededIfResized int }
	}
	c.Must(json.Unmarshal([]byte(r.run("kubectl plimsoll report -o json")), &first))

	r.follow("Observe")
	shopRuns(c)
	for _, pod := range c.AllPods() {
		if pod.Namespace == c.Namespace && pod.DeletionTimestamp == nil && pod.Spec.SchedulerName != home {
			t.Fatalf("%s was not sent to Plimsoll", pod.Name)
		}
	}
	r.follow("Enforce")

	r.follow("Pack")
	shrinkTo(c, first.Nodes.Needed)
	says(r.follow("Pack"), "Rebalanced")

	r.follow("Resize")
	shrinkTo(c, first.Nodes.NeededIfResized)
	says(r.follow("Resize"), "Resized")
	if now := len(c.Nodes()); now != first.Nodes.NeededIfResized {
		t.Errorf("%d nodes are left, and the first report said %+v", now, first.Nodes)
	}

	back := r.page["Resize"][0].commands
	listResized := back[len(back)-1]
	says(r.run(listResized), "checkout-")
	growTo(c, "new", first.Nodes.Now)
	r.follow("Resize")
	c.Eventually("no pod to be listed as resized", func() bool { return r.run(listResized) == "" })
	shrinkTo(c, first.Nodes.Needed)
	for _, step := range []string{"Pack", "Enforce", "Observe"} {
		r.follow(step)
	}
	for step, blocks := range r.page {
		if len(blocks) > 0 {
			t.Errorf("%s has commands that were not run: %q", step, blocks[0].commands)
		}
	}

	// The cluster is the stock scheduler's again, with the requests that were written.
	shopRuns(c)
	awaitRedirect(c, v1.DefaultSchedulerName)
	for _, pod := range c.Pods("checkout") {
		if request := pod.Spec.Containers[0].Resources.Requests.Memory().String(); request != "12Gi" {
			t.Errorf("%s requests %s", pod.Name, request)
		}
	}
	c.Scale("catalog", 5)
}
