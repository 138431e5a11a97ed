package e2e

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	. "plimsoll.dev/plimsoll/test/cluster"
)

func TestWarmNodesDoNotGatherAWorkloadOfKnownSize(t *testing.T) {
	b := newBed(t, node("cool-1", zone("a")), node("cool-2", zone("a")), node("warm", zone("b")))
	b.Metrics.SetNodeMemory("warm", "78Gi")
	b.start("")
	if got := b.deploy(4, "known", Rule("expected-memory", "1Gi")); got["warm"] != 1 {
		t.Errorf("known: %v, want one pod in the other zone", got)
	}
	b.deploy(4, "unknown").Expect(t, Counts{"cool-1": 2, "cool-2": 2})
}

func TestAStatefulSetStaysApartHalfwayThroughARollout(t *testing.T) {
	b := newBed(t, node("full"), node("other"), busy("full"), Pod("tenant", On("other")))
	b.start("capacityRatio: {strategy: Pack}")
	b.Create(StatefulSet(2, Template("db")))
	b.Settle("db", 2)
	old := b.Pod("db-1").UID
	b.Patch("statefulset", "db", "spec: {updateStrategy: {rollingUpdate: {partition: 1}}, template: {metadata: {annotations: {revision: next}}}}")
	b.Eventually("db-1 to be replaced", func() bool { pod := b.Pod("db-1"); return pod != nil && pod.UID != old && IsBound(pod) })
	b.Placed("db").Expect(t, Counts{"full": 1, "other": 1})
}

func TestAScaleDownBySeatsKeepsAWorkloadApart(t *testing.T) {
	b := newBed(t, spot("a", zone("a")))
	b.start("")
	b.deploy(3, "web", Rule("split", "spot=1"))
	b.Create(spot("b", zone("b")))
	b.Scale("web", 5)
	b.Settle("web", 5)
	b.Eventually("one of the first two seats to be on b", func() bool {
		pods := b.Pods("web")
		return FillSeats(pods) && Count(pods, func(pod *v1.Pod) bool { return pod.Spec.NodeName == "b" && Seat(pod) <= 2 }) == 1
	})
	b.Scale("web", 2)
	b.Settle("web", 2)
	b.Placed("web").Expect(t, Counts{"a": 1, "b": 1})
}

func TestAStatefulSetSpreadsByOrdinalInWhateverOrderItsPodsCome(t *testing.T) {
	b := newBed(t, node("a", zone("a")), node("b", zone("b")), busy("b"))
	b.start("")
	gated := func(p *v1.PodTemplateSpec) {
		p.Spec.SchedulingGates = []v1.PodSchedulingGate{{Name: "example.com/turn"}}
	}
	set := StatefulSet(4, Template("db", gated, Spread("db", v1.LabelTopologyZone, v1.ScheduleAnyway)))
	set.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
	b.Create(set)
	b.Eventually("the pods to be made", func() bool { return len(b.Pods("db")) == 4 })
	for _, ordinal := range []int{0, 2, 3, 1} {
		name := fmt.Sprint("db-", ordinal)
		b.Patch("pod", name, "spec: {schedulingGates: null}")
		b.Eventually(name+" to be bound", func() bool { return IsBound(b.Pod(name)) })
	}
	for _, pair := range [][2]string{{"db-0", "db-1"}, {"db-2", "db-3"}} {
		if b.Pod(pair[0]).Spec.NodeName == b.Pod(pair[1]).Spec.NodeName {
			t.Errorf("%v share a zone", pair)
		}
	}
}

func TestPackOpensNoNodeToSpreadAndFillsGPUs(t *testing.T) {
	const gpu = "nvidia.com/gpu"
	withGPUs := func(n *v1.Node) {
		n.Status.Capacity[gpu], n.Status.Allocatable[gpu] = resource.MustParse("4"), resource.MustParse("4")
	}
	oneGPU := func(p *v1.PodTemplateSpec) {
		p.Spec.Containers[0].Resources.Limits = v1.ResourceList{gpu: resource.MustParse("1")}
	}
	b := newBed(t, node("full", withGPUs), node("used", withGPUs), node("empty", withGPUs), busy("full"), Pod("tenant", On("used"), oneGPU))
	b.start("capacityRatio: {strategy: Pack}")
	b.deploy(5, "web").Expect(t, Counts{"full": 4, "used": 1})
	b.expectOn("used", "train", oneGPU)
}

func TestBusyCPUsAndANodeWithNoFigureDrawNoPods(t *testing.T) {
	b := newBed(t, node("spinning"), node("dark"), node("half-1"), node("half-2"))
	b.Metrics.SetNodeCPU("spinning", "90")
	b.Metrics.SetNodeMemory("half-1", "50Gi")
	b.Metrics.SetNodeMemory("half-2", "60Gi")
	b.Metrics.SetUnmeasured("dark")
	b.start("")
	b.Metrics.Freeze()
	b.Create(Pods(4, "job", Requests("1", "10Gi"))...)
	b.Settle("job", 4)
	if got := b.Placed("job"); got["spinning"] > 0 || got["dark"] > 2 {
		t.Errorf("%v", got)
	}
}
