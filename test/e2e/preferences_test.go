package e2e

import (
	"fmt"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "plimsoll.dev/plimsoll/test/cluster"
)

// place adds pods of an app to a node, as they would be after an hour.
func (b *bed) place(count int, app, node string, options ...PodOption) {
	b.t.Helper()
	for range count {
		pod := Pod(app, append(options, On(node))...)
		pod.Name = uniqueName(app)
		b.Create(pod)
	}
}

func TestPreferencesAddUpByTheirAuthorsWeights(t *testing.T) {
	b := newBed(t, node("a", pool("a"), NodeLabel("disk", "ssd")), node("b", pool("b")), busy("a"))
	b.place(1, "cache", "a")
	b.place(3, "queue", "b")
	b.place(1, "noisy", "a")
	b.place(3, "noisy", "b")
	b.start("")
	a, other := func(w int32) PodOption { return PreferNodes(w, "pool", "a") }, func(w int32) PodOption { return PreferNodes(w, "pool", "b") }
	b.expectOn("a", "one-point", a(100), other(99))
	b.expectOn("a", "terms-add-up", a(30), PreferNodes(30, "disk", "ssd"), other(59))
	b.expectOn("a", "affinity-counts-once", PreferNear(50, "cache"), PreferNear(49, "queue"))
	b.expectOn("a", "anti-affinity-counts-each-pod", PreferAway(10, "noisy"), other(19))
	b.expectOn("b", "and-no-more", PreferAway(10, "noisy"), other(21))
}

func TestAffinityTermsHaveTheirNamespacesAndDomains(t *testing.T) {
	b := newBed(t, node("a1", zone("a")), node("a2", zone("a")), node("b1", zone("b")), busy("b1"))
	b.In("data").Create(Pod("db", On("a1"), Requests("10", "10Gi")))
	b.Patch("namespace", "data", "metadata: {labels: {tier: storage}}")
	b.start("")
	awayFromDB := func(edit func(*v1.PodAffinityTerm)) PodOption {
		return func(p *v1.PodTemplateSpec) {
			PreferAway(100, "db")(p)
			term := &p.Spec.Affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution[0].PodAffinityTerm
			term.TopologyKey = v1.LabelTopologyZone
			edit(term)
		}
	}
	inTier := func(tier string) PodOption {
		return awayFromDB(func(term *v1.PodAffinityTerm) {
			term.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"tier": tier}}
		})
	}
	// The node affinity wins unless the term sees db.
	zoneA := PreferNodes(99, v1.LabelHostname, "a2")
	b.expectOn("a2", "own-namespace", zoneA, awayFromDB(func(*v1.PodAffinityTerm) {}))
	b.expectOn("b1", "listed", zoneA, awayFromDB(func(term *v1.PodAffinityTerm) { term.Namespaces = []string{"data"} }))
	b.expectOn("b1", "all", zoneA, awayFromDB(func(term *v1.PodAffinityTerm) { term.NamespaceSelector = &metav1.LabelSelector{} }))
	b.expectOn("b1", "selected", zoneA, inTier("storage"))
	b.expectOn("a2", "not-selected", zoneA, inTier("web"))
}

func TestLaterRulesOnlyBreakTies(t *testing.T) {
	soft := func(key string) NodeOption { return Taint(key, v1.TaintEffectPreferNoSchedule) }
	b := newBed(t, spot("three-taints", soft("x"), soft("y"), soft("z")), onDemand("two-taints", soft("x"), soft("y")),
		onDemand("one-taint", soft("x")), busy("one-taint"))
	b.place(3, "web", "one-taint")
	b.start("")
	prefers := PreferNodes(1, v1.LabelHostname, "two-taints")
	spreads := Spread("web", v1.LabelHostname, v1.ScheduleAnyway)
	b.deploy(1, "split", Rule("split", "spot=1"), prefers, spreads).Expect(t, Counts{"three-taints": 1})
	b.expectOn("two-taints", "preference", prefers, spreads)
	b.expectOn("one-taint", "taints", spreads)
	b.expectOn("two-taints", "tolerant", Tolerate("y"), spreads)
	b.expectNoEvent("PreferenceNotMet", "")
}

func TestMissedPreferenceSaysWhatStoodInTheWay(t *testing.T) {
	b := newBed(t, node("hot", pool("hot")), node("tainted", pool("tainted"), Taint("reserved", v1.TaintEffectNoSchedule)),
		Node("tiny", "50m", "100Gi", pool("tiny")), node("rest"))
	b.Metrics.SetNodeMemory("hot", "90Gi")
	b.start("")
	for name, obstacle := range map[string]string{"hot": memoryLine, "tainted": "taint", "tiny": "cpu"} {
		b.deploy(8, "wants-"+name, PreferNodes(100, "pool", name)).Expect(t, Counts{"rest": 8})
		b.expectWarning("PreferenceNotMet", "wants-"+name, obstacle)
		if events := b.eventsAbout("PreferenceNotMet", "wants-"+name); len(events) > 2 {
			t.Errorf("%d warnings for one workload of 8 pods", len(events))
		}
	}
	b.awaitMetric(24, "plimsoll_unmet_preferences_total", "rule=preferences")
	b.expectOn("rest", "fanciful", PreferNodes(100, "pool", "none"))
	b.expectNoEvent("PreferenceNotMet", "fanciful")
}

func TestSoftRulesNeitherPreemptNorHold(t *testing.T) {
	b := newBed(t, spot("wanted", zone("a")), onDemand("other", zone("b"), Taint("x", v1.TaintEffectPreferNoSchedule)),
		Pod("filler", On("wanted"), Requests("100", "1Gi")))
	urgent := b.highPriority()
	b.start("")
	for app, rule := range map[string]PodOption{
		"split":    Rule("split", "spot=100"),
		"affinity": PreferNodes(100, CapacityType, "spot"),
		"near":     PreferNear(100, "filler"),
		"away":     PreferAway(100, "away"),
		"spread":   Spread("spread", v1.LabelTopologyZone, v1.ScheduleAnyway),
	} {
		b.deploy(3, app, urgent, rule).Expect(t, Counts{"other": 3})
	}
	b.Placed("filler").Expect(t, Counts{"wanted": 1})
	if failures := b.scheduler.Metric("scheduler_schedule_attempts_total", "result=unschedulable"); failures > 0 {
		t.Errorf("%v attempts found no node", failures)
	}
}

func TestPreemptorTakesItsNominatedNodeWhateverItsClass(t *testing.T) {
	b := newBed(t, node("wanted", pool("wanted")), node("other"))
	urgent := b.highPriority()
	b.Create(Pod("peer", On("wanted"), Requests("100", "1Gi"), urgent), Pod("victim", On("other"), Requests("100", "1Gi")))
	b.start("")
	b.Create(Pod("urgent", urgent, PreferNodes(100, "pool", "wanted")))
	b.awaitOn("other", "urgent")
}

func TestOneFeasibleNodeOfTheBestClassIsFoundAmongMany(t *testing.T) {
	b := newBed(t, Nodes(120, "closed", "100", "100Gi", pool("wanted"), Taint("closed", v1.TaintEffectNoSchedule))...)
	b.Create(Nodes(120, "unwanted", "100", "100Gi")...)
	b.Create(node("open", pool("wanted")), busy("open"))
	b.start("shortlist: 1")
	b.deploy(5, "web", PreferNodes(1, "pool", "wanted")).Expect(t, Counts{"open": 5})
}

func TestWeightedLeavesSoftRulesToTheStockScores(t *testing.T) {
	for _, c := range []struct{ argument, plain string }{{"Strict", "small"}, {"Weighted", "large"}} {
		t.Run(c.argument, func(t *testing.T) {
			b := newBed(t, node("small", pool("small")), node("large", pool("large")), node("hot", pool("hot")), busy("small"))
			b.Metrics.SetNodeMemory("hot", "90Gi")
			b.start(fmt.Sprintf("preferences: %s", c.argument))
			small, large := PreferNodes(100, "pool", "small"), PreferNodes(90, "pool", "large")
			b.expectOn(c.plain, "plain", small, large)
			b.expectOn("small", "strict", small, large, Rule("preferences", "Strict"))
			b.expectOn("large", "weighted", small, large, Rule("preferences", "weighted"))
			b.expectHeld(b.try("line-holds", pinnedTo("hot"), Rule("preferences", "weighted")), memoryLine)
			b.deploy(4, "split-holds", Rule("split-by", "pool"), Rule("split", "small=3,large=1")).Expect(t, Counts{"small": 3, "large": 1})
		})
	}
}

// Whatever Plimsoll remembers of labels and taints from one pod to the next must follow them.
func TestChangedLabelsAndTaintsCountForTheNextPod(t *testing.T) {
	b := newBed(t, node("a", pool("wanted")), node("b"), Pod("db", On("a")))
	b.start("")
	wanted := PreferNodes(100, "pool", "wanted")
	b.expectOn("a", "before", wanted)
	b.expectOn("b", "away-before", PreferAway(100, "db"), PreferNodes(1, v1.LabelHostname, "a"))

	b.Patch("pod", "db", "metadata: {labels: {app: retired}}")
	b.expectOn("a", "away-after", PreferAway(100, "db"), PreferNodes(1, v1.LabelHostname, "a"))

	b.Patch("node", "a", "metadata: {labels: {pool: null}}")
	b.Patch("node", "b", "{metadata: {labels: {pool: wanted}}, spec: {taints: [{key: x, effect: PreferNoSchedule}]}}")
	b.Create(Pod("witness", func(p *v1.PodTemplateSpec) {
		p.Spec.NodeSelector = map[string]string{"pool": "wanted", v1.LabelHostname: "b"}
	}))
	b.awaitOn("b", "witness")
	b.expectOn("b", "after", wanted)
	b.Create(busy("a"))
	b.expectOn("a", "untainted")
}
