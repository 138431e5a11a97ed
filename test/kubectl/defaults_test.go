package kubectl

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/test/cluster"
)

// block returns the first fenced block of a language in docs/defaults.md.
func block(c *cluster.Cluster, language string) string {
	page, err := os.ReadFile(cluster.RepoPath("docs/defaults.md"))
	c.Must(err)
	_, text, _ := strings.Cut(string(page), "```"+language+"\n")
	text, _, _ = strings.Cut(text, "```")
	return text
}

// plainNamespace clears the rules that an earlier test may have left in the shared cluster.
func plainNamespace(c *cluster.Cluster, name string) *cluster.Cluster {
	within := c.In(name)
	c.Patch("namespaces", name, "metadata: {annotations: null, labels: {plimsoll.dev/scheduler: null}}")
	return within
}

func twoPools(c *cluster.Cluster) {
	for _, pool := range []string{"spot", "on-demand"} {
		c.Create(cluster.Nodes(2, pool, "16", "64Gi", cluster.NodeLabel(cluster.CapacityType, pool))...)
	}
}

// The pods here name the scheduler themselves. test/chart shows that the label does it for them.
func TestThePageOnDefaultsLeadsToSeventyPercentSpot(t *testing.T) {
	c := plainNamespace(cluster.Shared(t), "shop")
	twoPools(c)
	c.StartScheduler(cluster.SchedulerOptions{})
	apps := map[string]int{"web": 10, "lone": 1}
	for app, replicas := range apps {
		c.Create(cluster.Deployment(int32(replicas), cluster.Template(app)))
		c.Settle(app, replicas)
	}

	u := user{t, c.Kubeconfig}
	for line := range strings.Lines(block(c, "sh")) {
		switch words := strings.Fields(line)[1:]; words[0] {
		case "annotate", "label":
			pairs := map[string]string{}
			for _, pair := range words[3:] {
				key, value, _ := strings.Cut(pair, "=")
				pairs[key] = value
			}
			patch, err := json.Marshal(pairs)
			c.Must(err)
			c.Patch(words[1], words[2], "metadata: {"+map[string]string{"annotate": "annotations", "label": "labels"}[words[0]]+": "+string(patch)+"}")
		case "plimsoll":
			u.says(u.run(words[1:]...), "Inherited by deployment/lone and deployment/web: split spot=70% and split-min on-demand=1, from namespace/shop.", "nothing found")
		case "rollout":
			for app, replicas := range apps {
				c.Roll(app, replicas)
			}
		default:
			t.Fatalf("this test cannot follow %q", line)
		}
	}
	c.PlacedBy("web", cluster.CapacityType).Expect(t, cluster.Counts{"spot": 7, "on-demand": 3})
	c.PlacedBy("lone", cluster.CapacityType).Expect(t, cluster.Counts{"on-demand": 1})
	c.Eventually("seats", func() bool {
		return cluster.Count(c.Pods("web"), func(pod *v1.Pod) bool { return cluster.Seat(pod) > 0 }) == 10
	})
	u.says(u.try(u.run("snapshot"), "explain", "deployment/web", "-n", "shop", "--from", "-").stdout, "from namespace/shop", "split on-demand=3 spot=7 on-demand=3 spot=7")
}

func TestANamespaceOverTheProfile(t *testing.T) {
	c := plainNamespace(cluster.Shared(t), "tenant")
	twoPools(c)
	c.Patch("namespaces", "tenant", "metadata: {annotations: {plimsoll.dev/split-max: 'spot=1,on-demand=1'}}")
	c.StartScheduler(cluster.SchedulerOptions{Args: block(c, "yaml")})
	c.Create(cluster.Deployment(3, cluster.Template("capped")))
	if pending := c.Decided("capped", 3); len(pending) != 1 {
		t.Fatalf("%d pods are held, want 1", len(pending))
	}

	// A wrong value is a warning, and frees the pod that the old one held.
	c.Patch("namespaces", "tenant", "metadata: {annotations: {plimsoll.dev/split-max: many}}")
	c.Settle("capped", 3)
	if event := c.AwaitEvent("InvalidAnnotation", "tenant"); event.InvolvedObject.Kind != "Namespace" || !strings.Contains(event.Message, `"many"`) {
		t.Errorf("got %+v", event)
	}

	elsewhere := c.In("default")
	elsewhere.Create(cluster.Deployment(10, cluster.Template("web")), cluster.Pod("bare"))
	elsewhere.Settle("web", 10)
	elsewhere.Settle("bare", 1)
	elsewhere.PlacedBy("web", cluster.CapacityType).Expect(t, cluster.Counts{"spot": 7, "on-demand": 3})
	if events := elsewhere.Events("SplitWithoutWorkload"); len(events) > 0 {
		t.Errorf("a pod is warned of a split that it did not write: %s", events[0].Message)
	}
}
