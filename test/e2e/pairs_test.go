package e2e

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"

	. "plimsoll.dev/plimsoll/test/cluster"
)

var twoToOne = Rule("split", "spot=2,on-demand=1")

// zoneRules are the two ways to keep an app's replicas in different zones.
func zoneRules(app string) map[string]PodOption {
	return map[string]PodOption{
		"spread": Spread(app, v1.LabelTopologyZone, v1.ScheduleAnyway),
		"anti-affinity": func(p *v1.PodTemplateSpec) {
			PreferAway(100, app)(p)
			p.Spec.Affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution[0].PodAffinityTerm.TopologyKey = v1.LabelTopologyZone
		},
	}
}

// addZones gives each zone a node of each capacity type.
func (b *bed) addZones(names ...string) {
	b.t.Helper()
	for _, name := range names {
		b.Create(spot("spot-"+name, zone(name)), onDemand("on-demand-"+name, zone(name)))
	}
}

// awaitOrder waits until the labels of an app's nodes, in the order of the pods' seats, pass a test.
func (b *bed) awaitOrder(app, label string, passes func(values []string) bool) {
	b.t.Helper()
	b.Eventually("the seats of "+app+" to be renumbered", func() bool {
		pods := b.Pods(app)
		slices.SortFunc(pods, func(a, b *v1.Pod) int { return cmp.Compare(Seat(a), Seat(b)) })
		var values []string
		for _, pod := range pods {
			values = append(values, b.Node(pod.Spec.NodeName).Labels[label])
		}
		return FillSeats(pods) && passes(values)
	})
}

// inRunsOf says whether each run of this many values has this many different ones.
func inRunsOf(length, different int) func([]string) bool {
	return func(values []string) bool {
		for run := range slices.Chunk(values, length) {
			if slices.Sort(run); len(slices.Compact(run)) != different {
				return false
			}
		}
		return true
	}
}

// The zone that came last has all the highest seats, until they are renumbered.
func TestScaleDownKeepsASplitAndTheZones(t *testing.T) {
	for name, rule := range zoneRules("web") {
		t.Run(name, func(t *testing.T) {
			b := newBed(t)
			b.addZones("a", "b")
			b.start("")
			b.deploy(6, "web", twoToOne, rule)
			b.addZones("c")
			b.expectOn("spot-c", "scout", pinnedTo("spot-c"))
			b.Scale("web", 9)
			b.awaitOrder("web", v1.LabelTopologyZone, inRunsOf(3, 3))
			for _, each := range []int{3, 2, 1} {
				b.Scale("web", 3*each)
				b.PlacedBy("web", v1.LabelTopologyZone).Expect(t, Counts{"a": each, "b": each, "c": each})
				b.PlacedBy("web", CapacityType).Expect(t, Counts{"spot": 2 * each, "on-demand": each})
			}
		})
	}
}

func TestWaitHoldsASplitWithoutLosingTheZones(t *testing.T) {
	for name, rule := range zoneRules("web") {
		t.Run(name, func(t *testing.T) {
			pressed := Taint(v1.TaintNodeDiskPressure, v1.TaintEffectNoSchedule)
			b := newBed(t, onDemand("on-demand-a", zone("a")), onDemand("on-demand-b", zone("b")), spot("spot-a", zone("a"), pressed))
			b.start("")
			b.Create(Deployment(4, Template("web", Rule("split", "spot=50%"), Rule("wait", "forever"), rule)))
			for _, pod := range b.Decided("web", 4) {
				b.expectHeld(pod, "waits", "spot")
			}
			b.Placed("web").Expect(t, Counts{"on-demand-a": 1, "on-demand-b": 1})
			b.Patch("node", "spot-a", "spec: {taints: null}")
			b.Settle("web", 4)
			b.Placed("web").Expect(t, Counts{"on-demand-a": 1, "on-demand-b": 1, "spot-a": 2})
		})
	}
}

func TestTheRestOfASplitGoesToTheOtherNodesIfThereAreAny(t *testing.T) {
	b := newBed(t, node("a", zone("a")), node("b", zone("b")))
	b.start("")
	byZone, waits := Rule("split-by", v1.LabelTopologyZone), Rule("wait", "forever")
	b.deploy(4, "rest", byZone, waits, Rule("split", "a=75%")).Expect(t, Counts{"a": 3, "b": 1})
	b.deploy(4, "floor", byZone, waits, Rule("split", "a=50%"), Rule("split-min", "b=1")).Expect(t, Counts{"a": 2, "b": 2})
	b.deploy(6, "none", byZone, waits, Rule("split", "a=40%,b=20%")).Expect(t, Counts{"a": 4, "b": 2})
	b.expectNoEvent("PreferenceNotMet", "")
}

func TestStatefulSetKeepsItsSplitAsItsFirstOrdinalMoves(t *testing.T) {
	for _, policy := range []appsv1.PodManagementPolicyType{appsv1.OrderedReadyPodManagement, appsv1.ParallelPodManagement} {
		t.Run(string(policy), func(t *testing.T) {
			b := twoPools(t)
			set := StatefulSet(4, Template("db", threeToOne))
			set.Spec.PodManagementPolicy = policy
			b.Create(set)
			b.Settle("db", 4)
			for _, start := range []int{1, 3} {
				b.Patch("statefulset", "db", fmt.Sprintf("spec: {ordinals: {start: %d}}", start))
				b.Eventually("the set to move", func() bool { return b.Pod(fmt.Sprint("db-", start+3)) != nil })
				b.Settle("db", 4)
				b.Placed("db").Expect(t, Counts{"spot": 3, "on-demand": 1})
			}
		})
	}
}

func TestScaleDownUnderPackFreesWholeNodes(t *testing.T) {
	b := newBed(t, node("a"), node("b"), node("c"))
	b.start("capacityRatio: {strategy: Pack}")
	b.deploy(9, "web", Requests("30", "1Gi"))
	b.awaitOrder("web", v1.LabelHostname, func(nodes []string) bool { return nodes[0] != nodes[1] && inRunsOf(3, 1)(nodes[6:]) })
	for _, replicas := range []int{6, 2} { // the last two stay apart
		b.Scale("web", replicas)
		if placed := b.Placed("web"); len(placed) != 2 {
			t.Errorf("%d replicas are on %v, want 2 nodes", replicas, placed)
		}
	}
}
