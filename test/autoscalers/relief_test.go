package autoscalers

import (
	"maps"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"

	. "plimsoll.dev/plimsoll/test/cluster"
)

func (b *bed) moves(cause string) int {
	return int(b.scheduler.Metric("plimsoll_moves_total", "cause="+cause))
}

func (b *bed) awaitPlaced(app string, want Counts) {
	b.t.Helper()
	b.Eventually(app+" to run on "+want.String(), func() bool {
		return maps.Equal(b.Placed(app), want) && Count(b.Pods(app), IsRunning) == want.Total()
	})
}

// A StatefulSet's pod is replaced only once it has stopped, which leaves time for a rival to come.
func TestAHotNodeGetsANewNodeAndTheRoomThereIsKept(t *testing.T) {
	b := newBed(t, node("hot"))
	b.grantEviction()
	b.grantStandIns()
	b.start("{headroom: {maxHold: forever}, moves: {hotNodes: true, after: 1s}, scaleUp: {autoscaler: ClusterAutoscaler}}")
	db := StatefulSet(2, Template("db", Requests("40", "1Gi")))
	db.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
	b.Create(db)
	b.Settle("db", 2)
	b.Metrics.SetAppMemory("db", "47Gi")
	b.expectWords(b.AwaitEvent("NodeOverTheLine", "hot").Message, "94.0 percent of its memory", "line of 85 percent")
	b.expectWords(b.AwaitEvent("CannotMove", "db").Message, "relieve node hot", "no other node")
	b.expectAskFor(b.awaitStandIns(1), node("new"))

	b.Kubelets.SetShutdownTime(3 * time.Second)
	b.Create(node("new"))
	b.expectWords(b.AwaitEvent("Rebalanced", "db").Message, "frees 47.00Gi", "goes to node new")
	b.Create(Pod("rival", Requests("70", "1Gi")))
	b.awaitPlaced("db", Counts{"hot": 1, "new": 1})
	b.Eventually("the node to cool", func() bool { return b.scheduler.Metric("plimsoll_nodes_over_the_line") == 0 })
	b.awaitStandIns(0)
	if b.moves("hot_node") != 1 || IsBound(b.Pod("rival")) {
		t.Errorf("%d moves, want 1, and no room for the rival\n%s", b.moves("hot_node"), b.Describe())
	}
}

func TestEmptiedNodesStayEmpty(t *testing.T) {
	b := newBed(t, node("a"), node("b"), node("c"), node("d"))
	b.grantEviction()
	b.start("")
	b.Metrics.SetAppMemory("web", "10Gi")
	b.Create(Deployment(8, Template("web")))
	b.awaitPlaced("web", Counts{"a": 2, "b": 2, "c": 2, "d": 2})
	b.scheduler.Kill()
	b.start("{capacityRatio: {strategy: Pack}, moves: {emptyNodes: true, after: 1s}}")
	b.Eventually("two nodes to be left", func() bool { return len(b.Placed("web")) == 2 && Count(b.Pods("web"), IsRunning) == 8 })

	// The default spread of a Deployment would send these to the empty nodes.
	b.Scale("web", 12)
	if placed := b.Placed("web"); len(placed) != 2 || b.moves("empty_node") != 4 {
		t.Errorf("the pods are on %v after %d moves, want two nodes and 4", placed, b.moves("empty_node"))
	}
}

func TestAFullNodeMakesRoomForAResizedPodThatNeedsItsCPUAgain(t *testing.T) {
	b := newBed(t, node("a"), node("b"))
	b.grantEviction()
	b.Metrics.SetAppCPU("batch", "1")
	b.Metrics.SetAppCPU("web", "10")
	b.start("{usage: {warmUp: 0s}, resize: {after: 1s}, capacityRatio: {strategy: Pack}, moves: {hotNodes: true, emptyNodes: true, after: 1s}}")
	b.Create(Deployment(1, Template("batch", Rule("resize", "true"), Requests("90", "1Gi"), OnlyOn(v1.LabelHostname, "a"))))
	b.Create(Deployment(1, Template("anchor", OnlyOn(v1.LabelHostname, "b"))))
	b.awaitPlaced("anchor", Counts{"b": 1})
	b.awaitPlaced("batch", Counts{"a": 1})
	b.Eventually("the request to fall", func() bool { return b.Pods("batch")[0].Spec.Containers[0].Resources.Requests.Cpu().Value() <= 2 })
	b.Create(Deployment(2, Template("web", Requests("10", "1Gi"))))
	b.awaitPlaced("web", Counts{"a": 1, "b": 1})

	b.Metrics.SetAppCPU("batch", "91")
	b.expectWords(b.AwaitEvent("NodeOverTheLine", "a").Message, "of its CPU", "line of 95 percent")
	b.awaitPlaced("web", Counts{"b": 2})
}
