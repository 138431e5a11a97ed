package e2e

import (
	"fmt"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	. "plimsoll.dev/plimsoll/test/cluster"
)

func TestScore(t *testing.T) {
	for ratio, want := range map[string]string{
		"{}":                                     "uses-10",
		"{strategy: Pack}":                       "uses-70",
		"{basis: Requests}":                      "uses-70",
		"{basis: Requests, strategy: Pack}":      "uses-10",
		"{resources: [{name: cpu, weight: 1}]}":  "uses-40",
		"{strategy: null, shape: " + hump + " }": "uses-40",
	} {
		t.Run(ratio, func(t *testing.T) {
			b := newBed(t, node("uses-10"), node("uses-40"), node("uses-70"))
			b.resident("a", "uses-10", 10, Requests("30", "30Gi"))
			b.resident("b", "uses-40", 40, Requests("20", "20Gi"))
			b.resident("c", "uses-70", 70, Requests("30", "10Gi"))
			b.start("capacityRatio: " + ratio)
			b.expectOn(want, "job")
		})
	}
}

const hump = "[{utilization: 0, score: 0}, {utilization: 40, score: 10}, {utilization: 80, score: 0}]"

func TestExtendedResourcesAreScoredByRequests(t *testing.T) {
	const gpu = "example.com/gpu"
	has8 := func(n *v1.Node) {
		n.Status.Capacity[gpu], n.Status.Allocatable[gpu] = resource.MustParse("8"), resource.MustParse("8")
	}
	wants := func(count string) PodOption {
		return func(p *v1.PodTemplateSpec) {
			p.Spec.Containers[0].Resources.Limits = v1.ResourceList{gpu: resource.MustParse(count)}
		}
	}
	b := newBed(t, node("more-memory", has8), node("more-gpus", has8), busy("more-memory"), Pod("old", On("more-gpus"), wants("5")))
	b.start("capacityRatio: {strategy: Pack, resources: [{name: memory, weight: 1}, {name: " + gpu + ", weight: 5}]}")
	b.expectOn("more-gpus", "trainer", wants("1"))
}

func TestNodeNeverMeasuredIsScoredByRequests(t *testing.T) {
	b := newBed(t, node("requests-70"), node("uses-40"), node("requests-10"), busy("requests-70"))
	b.Metrics.SetUnmeasured("requests-70", "requests-10")
	b.resident("a", "uses-40", 40)
	b.resident("b", "requests-10", 99, Requests("1", "10Gi"))
	b.start("")
	b.expectOn("requests-10", "first", Requests("1", "60Gi"))
	b.expectOn("uses-40", "second")
	b.awaitMetric(2, "plimsoll_unmeasured_nodes")
}

// The nodes of zone a score best, and there are more of them than the shortlist holds.
func TestShortlistLeavesTheDefaultSpreadAChoiceOfZones(t *testing.T) {
	b := newBed(t, node("unwanted"))
	for _, name := range []string{"a", "b", "c"} {
		b.Create(Nodes(8, name, "100", "100Gi", zone(name), pool("wanted"))...)
		for i := 0; i < 8 && name != "a"; i++ {
			b.Metrics.SetNodeMemory(fmt.Sprint(name, "-", i), "3Gi")
		}
	}
	b.start("shortlist: 4")
	b.deploy(6, "web", PreferNodes(1, "pool", "wanted"))
	b.PlacedBy("web", v1.LabelTopologyZone).Expect(t, Counts{"a": 2, "b": 2, "c": 2})
}

func TestOtherPodsPreferencesActWithinTheBestClass(t *testing.T) {
	b := newBed(t, node("shy", pool("wanted")), node("fuller", pool("wanted")), node("unwanted"))
	b.resident("shy", "shy", 1, PreferAway(100, "web"))
	b.resident("other", "fuller", 10)
	b.start("")
	b.expectOn("fuller", "web", PreferNodes(1, "pool", "wanted"))
}
