package autoscalers

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"

	. "plimsoll.dev/plimsoll/test/cluster"
)

// withRealAutoscalers has them remove only empty nodes, and quickly.
func withRealAutoscalers(t *testing.T, test func(b *bed, autoscaler string)) {
	underEachAutoscaler(t, onlyEmptyNodes, test)
}

// underEachAutoscaler gives a test a cluster of its own with no nodes, under each autoscaler in turn.
func underEachAutoscaler(t *testing.T, removes policy, test func(b *bed, autoscaler string)) {
	if os.Getenv(envClusterAutoscaler)+os.Getenv(envKarpenter) == "" {
		t.Skipf("set %s or %s to run a real autoscaler", envClusterAutoscaler, envKarpenter)
	}
	forBothAutoscalers(t, func(t *testing.T, autoscaler string) {
		launch := map[string]func(*testing.T, policy) *bed{clusterAutoscaler: underClusterAutoscaler, karpenter: underKarpenter}
		test(launch[autoscaler](t, removes), autoscaler)
	})
}

func (b *bed) poolSizes() Counts {
	sizes := Counts{}
	for _, node := range b.Nodes() {
		sizes[node.Labels["pool"]]++
	}
	return sizes
}

// seed has the autoscaler add a pool's first node, for a pod that it can see has none.
func (b *bed) seed(app, pool string) {
	b.t.Helper()
	b.Create(Deployment(1, Template(app, OnlyOn("pool", pool))))
	b.Settle(app, 1)
}

// expectStable lets the autoscaler add a spare node and take it away, in which time it must leave the app alone.
func (b *bed) expectStable(app string, pools Counts) {
	b.t.Helper()
	before := b.Pods(app)
	b.seed("witness", "spare")
	b.Delete("deployment", "witness")
	b.Eventually(fmt.Sprintf("the pools to be %v", pools), func() bool { return maps.Equal(b.poolSizes(), pools) })
	if !slices.EqualFunc(before, b.Pods(app), func(a, b *v1.Pod) bool { return a.UID == b.UID }) {
		b.t.Errorf("the autoscaler moved pods of %s\n%s", app, b.Describe())
	}
	b.awaitStandIns(0)
}

func TestRealAutoscalerGrowsAHotCluster(t *testing.T) {
	withRealAutoscalers(t, func(b *bed, autoscaler string) {
		b.start("{headroom: {maxHold: forever}, scaleUp: {autoscaler: None}}")
		b.seed("leak", "large")
		b.Metrics.SetAppMemory("leak", "52Gi")
		b.Metrics.SetAppMemory("web", "20Gi")
		b.scheduler.AwaitSample()
		b.Create(Deployment(3, Template("web", OnlyOn("pool", "large"), Rule("expected-memory", "20Gi"))))
		b.Decided("web", 3)
		b.expectStable("web", Counts{"large": 1}) // without stand-ins no node comes
		b.Placed("web").Expect(b.t, Counts{})

		b.scheduler.Kill()
		b.startFor(autoscaler)
		b.Settle("web", 3)
		b.t.Logf("pools when the last pod landed: %v", b.poolSizes())
		b.expectStable("web", Counts{"large": 3}) // two replicas fit under the line of 64Gi
	})
}

func TestRealAutoscalerGrowsThePreferredPoolFromZero(t *testing.T) {
	withRealAutoscalers(t, func(b *bed, autoscaler string) {
		b.startFor(autoscaler)
		b.seed("base", "large")
		b.Create(Deployment(4, Template("worker", Requests("1", "3Gi"), Rule("wait", "forever"),
			PreferNodes(100, "pool", "small"), PreferNodes(90, "pool", "large"))))
		for _, workers := range []int{4, 6} { // and then from full
			b.Scale("worker", workers)
			b.PlacedBy("worker", "pool").Expect(b.t, Counts{"small": workers})
			b.poolSizes().Expect(b.t, Counts{"large": 1, "small": workers / 2})
		}
		b.expectStable("worker", Counts{"large": 1, "small": 3})
	})
}

func TestRealAutoscalerGrowsThePoolThatASplitWaitsFor(t *testing.T) {
	expectASpotNode(t, Rule("split", "spot=3,on-demand=1"), Rule("wait", "forever"))
}

func TestRealAutoscalerGrowsThePoolThatSplitMaxLeaves(t *testing.T) {
	expectASpotNode(t, Rule("split-max", "on-demand=1"))
}

func expectASpotNode(t *testing.T, rules ...PodOption) {
	withRealAutoscalers(t, func(b *bed, autoscaler string) {
		b.startFor(autoscaler)
		b.seed("base", "large")
		b.Create(Deployment(4, Template("web", rules...)))
		b.awaitSplit("web", Counts{"spot": 3, "on-demand": 1})
		b.poolSizes().Expect(b.t, Counts{"large": 1, "spot": 1})
		b.expectStable("web", Counts{"large": 1, "spot": 1})
	})
}

func TestRealAutoscalerHelpsASplitComeBack(t *testing.T) {
	withRealAutoscalers(t, func(b *bed, autoscaler string) {
		b.grantEviction()
		b.startFor(autoscaler)
		b.seed("base", "large")
		b.seed("scout", "spot")
		b.Create(Deployment(10, rebalanced("web", "spot=90,on-demand=10")))
		b.budget("web", 1)
		b.awaitSplit("web", Counts{"spot": 9, "on-demand": 1})
		b.Delete("deployment", "scout")

		for _, node := range b.Nodes() {
			if node.Labels["pool"] == "spot" {
				b.reclaim(node)
			}
		}
		b.awaitSplit("web", Counts{"on-demand": 10})
		fewestReady := b.watchReady("web")
		b.awaitSplit("web", Counts{"spot": 9, "on-demand": 1})
		if fewest := fewestReady(); fewest != 10 {
			b.t.Errorf("at worst %d replicas were ready, want 10", fewest)
		}
		b.expectStable("web", Counts{"large": 1, "spot": 1})
	})
}
