package kubectl

import (
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/test/cluster"
	"plimsoll.dev/plimsoll/test/demo/problems"
)

// The true cause of each problem, as explain must put it once the stock scheduler has made the mess.
// The first phrase must appear for no other.
var causes = map[string]map[string][]string{
	problems.HotNode.Name: {"deployment/report": {
		"default/leaky uses 51.2Gi and requests 4Gi", "Plimsoll would choose cool", "over its line of 85%", "The stock scheduler scores hot",
	}},
	problems.PreferredPool.Name: {"deployment/worker": {
		"has pool=small (weight 100)", "has pool=large (weight 90)", "for room by requests", "against 20 for node affinity",
	}},
	problems.SpotSplit.Name: {"deployment/web": {
		"weights of 90 and 10 are not shares", "on-demand has 0 of the", "Plimsoll did not place them",
	}},
	problems.AntiAffinity.Name: {"deployment/indexer": {
		"pods with app=db that it avoids", "for room by requests", "against 34 for pod affinity and anti-affinity",
	}},
	problems.UnevenSpread.Name: {
		"deployment/shop": {"It has had a rollout, in which the stock scheduler counts the old replicas too", "against a maxSkew of 1"},
		"deployment/cart": {"selects app=shopping-cart, which matches no pod", "against a maxSkew of 1", "Select labels that its pods have: app=cart"},
	},
	problems.IdleRequests.Name: {"deployment/catalog": {"Its memory request is 12Gi, for a peak of 2Gi", "4 bound, 4 Pending"}},
	problems.GrowingNode.Name:  {"node/node-0": {"default/billing uses 30Gi and requests 2Gi", "over its line of 85%"}},
}

func TestExplainNamesTheCauseOfEachProblem(t *testing.T) {
	for _, problem := range problems.All() {
		t.Run(problem.Name, func(t *testing.T) {
			c := cluster.Shared(t)
			if outcome := problem.Run(c, cluster.SchedulerOptions{Stock: true}); outcome.Solved || len(causes[problem.Name]) == 0 {
				t.Fatalf("nothing to explain: %s", outcome.Summary)
			}
			u := user{t, c.Kubeconfig}
			for target, phrases := range causes[problem.Name] {
				var text string
				c.Eventually("the pods' figures, which may trail their node's, to show "+phrases[0], func() bool {
					text = u.run("explain", target)
					return strings.Contains(unbroken(text), phrases[0])
				})
				u.says(text, phrases...)
				for _, targets := range causes {
					for other, foreign := range targets {
						if other != target && strings.Contains(unbroken(text), foreign[0]) {
							t.Errorf("%s is given the cause of %s", target, other)
						}
					}
				}
			}
		})
	}
}

func TestAHeldPodIsFreedByWhatExplainSays(t *testing.T) {
	c := cluster.Shared(t)
	c.Metrics.SetAppMemory("leaky", "52Gi")
	c.Create(cluster.Node("node-a", "16", "64Gi"), cluster.Pod("leaky", cluster.On("node-a"), cluster.Requests("1", "4Gi")),
		cluster.Node("node-b", "16", "64Gi"), cluster.Pod("billing", cluster.On("node-b"), cluster.Requests("4", "60Gi")))
	c.Settle("leaky", 1)
	c.Settle("billing", 1)
	scheduler := c.StartScheduler(cluster.SchedulerOptions{})
	c.Create(cluster.Pod("report", cluster.Requests("1", "6Gi")))
	c.Decided("report", 1)

	u := user{t, c.Kubeconfig}
	// 52Gi and 6Gi, against 85% of 64Gi, which is 54.4Gi.
	u.says(u.run("explain", "report"), "node-a would be at 90.6% of its memory, over its line of 85%", "when maxHold ends", "3687Mi less in use on node-a")
	c.Metrics.SetAppMemory("leaky", "48.5Gi")
	scheduler.AwaitSample()
	u.says(u.run("explain", "report"), "103Mi less in use on node-a")
	if slices.ContainsFunc(c.Pods("report"), cluster.IsBound) {
		t.Fatal("it was freed too soon")
	}
	c.Metrics.SetAppMemory("leaky", "49561Mi") // 48.5Gi less 103Mi
	c.Settle("report", 1)
}

func TestEventsTellOfAPodThatIsGone(t *testing.T) {
	c := stage(t)
	for reason, message := range map[string]string{"Rebalanced": "Evicted to empty node b.", "Unhealthy": "hunter2"} {
		event := &v1.Event{Reason: reason, Message: message, InvolvedObject: v1.ObjectReference{Kind: "Pod", Namespace: "default", Name: "old"}}
		event.Name = strings.ToLower(reason)
		c.Create(event)
	}
	u := user{t, c.Kubeconfig}
	saved := u.run("snapshot")
	if strings.Contains(saved, "hunter2") {
		t.Error("the snapshot holds a probe's words")
	}
	u.says(u.run("explain", "old"), "no longer exists", "Evicted to empty node b")
	u.says(u.try(saved, "explain", "old", "--from", "-").stdout, "no longer exists", "Evicted to empty node b")
}
