package autoscalers

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	. "plimsoll.dev/plimsoll/test/cluster"
)

// In this time either autoscaler, as it is run here, could drain a node twice over.
const restTime = 90 * time.Second

// atTheirDefaults runs the chart's configuration, with the chart's rights, beside each autoscaler's own policies.
func atTheirDefaults(t *testing.T, args string, test func(b *bed, autoscaler string)) {
	underEachAutoscaler(t, byDefault, func(b *bed, autoscaler string) {
		b.grantStandIns()
		b.startAsTheChartDoes(args)
		test(b, autoscaler)
	})
}

// awaitNodes has more patience than Eventually, since Karpenter removes one node at a time.
func (b *bed) awaitNodes(count int, app string, replicas int) {
	b.t.Helper()
	done := func() bool {
		return len(b.Nodes()) == count && len(b.Placed(app)) == count && Count(b.Pods(app), IsRunning) == replicas && len(b.standIns()) == 0
	}
	for deadline := time.Now().Add(2 * Patience); !done() && time.Now().Before(deadline); {
		time.Sleep(time.Second)
	}
	b.Eventually(fmt.Sprintf("%s to run on %d nodes, and no other to be left", app, count), done)
}

func (b *bed) uids(app string) sets.Set[types.UID] {
	uids := sets.New[types.UID]()
	for _, pod := range b.Pods(app) {
		uids.Insert(pod.UID)
	}
	return uids
}

// expectRest fails if a node comes or goes, or if the app's pods are not these.
func (b *bed) expectRest(app string, pods sets.Set[types.UID]) {
	b.t.Helper()
	placed := b.Placed(app)
	for end := time.Now().Add(restTime); time.Now().Before(end); time.Sleep(250 * time.Millisecond) {
		if !b.uids(app).Equal(pods) || len(b.Nodes()) != len(placed) {
			b.t.Fatalf("the fleet did not rest: it was %v, and the marks are %v\n%s", placed, b.markedNodes(), b.Describe())
		}
	}
	b.t.Logf("at rest on %v, with %d nodes marked", b.poolSizes(), len(b.markedNodes()))
}

func TestRealDefaultsBuyNodesForHeldPodsAndGiveThemBack(t *testing.T) {
	atTheirDefaults(t, "moves: {after: 20s}", func(b *bed, _ string) {
		b.Metrics.SetAppMemory("web", "20Gi")
		b.Create(Deployment(1, Template("web", OnlyOn("pool", "large"))))
		b.Settle("web", 1)
		b.scheduler.AwaitSample()
		b.Scale("web", 6)
		pods := b.uids("web")
		b.awaitNodes(3, "web", 6) // two replicas fit under the line of 64Gi
		b.expectRest("web", pods)

		b.Metrics.SetAppMemory("web", "12Gi")
		b.awaitNodes(2, "web", 6)
		b.expectRest("web", b.uids("web"))
	})
}

// The pod's request fits the cheapest node, for which Karpenter would swap the one that it needs.
func TestRealDefaultsKeepANodeThatLooksTooLarge(t *testing.T) {
	atTheirDefaults(t, "", func(b *bed, autoscaler string) {
		b.Metrics.SetAppMemory("db", "30Gi")
		b.Create(Deployment(1, Template("db", OnlyOn(CapacityType, "on-demand"), Requests("1", "2Gi"), Rule("expected-memory", "30Gi"))))
		b.Decided("db", 1)
		pods := b.uids("db")
		b.awaitNodes(1, "db", 1)
		b.expectRest("db", pods)
		if autoscaler != karpenter {
			return
		}

		old := b.Nodes()[0]
		b.Patch("nodepools.karpenter.sh", old.Labels["pool"], "spec: {template: {metadata: {labels: {release: next}}}}")
		b.Eventually("the drifted node to go", func() bool {
			return !slices.ContainsFunc(b.Nodes(), func(node *v1.Node) bool { return node.UID == old.UID })
		})
		b.awaitNodes(1, "db", 1)
		b.expectRest("db", b.uids("db"))
	})
}

func TestRealDefaultsKeepThePoolThatSplitMaxNeeds(t *testing.T) {
	atTheirDefaults(t, "", func(b *bed, _ string) {
		b.seed("base", "large")
		b.Create(Deployment(4, Template("web", Rule("split-max", "on-demand=1"))))
		b.Decided("web", 4)
		pods := b.uids("web")
		b.awaitNodes(2, "web", 4)
		b.expectRest("web", pods)
		if split := b.PlacedBy("web", CapacityType); !maps.Equal(split, Counts{"spot": 3, "on-demand": 1}) {
			b.t.Errorf("the split is %v", split)
		}
	})
}

// The budgets allow no drain, so whatever the autoscaler removes, Plimsoll has emptied. Of the three lone replicas at least one must move.
func TestRealDefaultsRemoveTheNodesThatMovesEmpty(t *testing.T) {
	const args = "{usage: {interval: 2s, warmUp: 5s}, capacityRatio: {strategy: Pack}, moves: {emptyNodes: true, after: 5s}}"
	atTheirDefaults(t, args, func(b *bed, _ string) {
		b.grantEviction()
		deploy := func(app string, replicas int, cpu string) {
			b.Metrics.SetAppCPU(app, "100m")
			b.Apply(fmt.Sprintf("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s}, spec: {minAvailable: %d, selector: {matchLabels: {app: %[1]s}}}}", app, replicas))
			b.Create(Deployment(int32(replicas), Template(app, OnlyOn("pool", "large"), Requests(cpu, "1Gi"))))
			b.Settle(app, replicas)
		}
		deploy("ballast", 5, "11") // which leaves room for one other pod on each node
		b.awaitNodes(5, "ballast", 5)
		apps, fewestReady := map[string]int{"web": 2, "lone-a": 1, "lone-b": 1, "lone-c": 1}, map[string]func() int{}
		for app, replicas := range apps {
			deploy(app, replicas, "4")
			fewestReady[app] = b.watchReady(app)
		}
		first := b.Nodes()
		b.Delete("deployment", "ballast")

		began := time.Now()
		for deadline := began.Add(2 * Patience); len(b.Nodes()) > 2 && time.Now().Before(deadline); time.Sleep(250 * time.Millisecond) {
			for _, node := range b.Nodes() {
				if !slices.ContainsFunc(first, func(old *v1.Node) bool { return old.UID == node.UID }) {
					b.t.Fatalf("node %s was bought\n%s", node.Name, b.Describe())
				}
			}
		}
		b.awaitNodes(2, "web", 2)
		b.t.Logf("%d nodes became 2 in %v, after %d moves", len(first), time.Since(began).Round(time.Second), b.moves("empty_node"))
		b.expectRest("web", b.uids("web"))
		for app, replicas := range apps {
			if fewest := fewestReady[app](); fewest != replicas {
				b.t.Errorf("at worst %d replicas of %s were ready, want %d", fewest, app, replicas)
			}
		}
		if moves := b.moves("empty_node"); moves != 3 {
			b.t.Errorf("%d moves, want one for each node that went", moves)
		}
	})
}
