package e2e

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	. "plimsoll.dev/plimsoll/test/cluster"
)

// overZones is a soft spread of an app's pods, with changes.
func overZones(app string, edits ...func(*v1.TopologySpreadConstraint)) PodOption {
	return func(p *v1.PodTemplateSpec) {
		Spread(app, v1.LabelTopologyZone, v1.ScheduleAnyway)(p)
		for _, edit := range edits {
			edit(&p.Spec.TopologySpreadConstraints[len(p.Spec.TopologySpreadConstraints)-1])
		}
	}
}

func hard(rule *v1.TopologySpreadConstraint) { rule.WhenUnsatisfiable = v1.DoNotSchedule }

// twoZones has a node in each. The score favours a.
func twoZones(t *testing.T) *bed {
	t.Helper()
	return newBed(t, node("a", zone("a")), node("b", zone("b")), busy("b"))
}

// With every old pod in zone a, counting them would send the whole new revision to zone b.
func TestRulesThatMatchThePodItselfCountOnlyItsRevision(t *testing.T) {
	b := twoZones(t)
	b.start("")
	for app, rule := range map[string]PodOption{"spread": overZones("spread"), "away": PreferAway(100, "away")} {
		deployment := Deployment(4, Template(app, rule, pinnedTo("a")))
		deployment.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{
			MaxSurge: new(intstr.FromString("100%")), MaxUnavailable: new(intstr.FromInt32(0)),
		}
		b.Create(deployment)
		b.Settle(app, 4)
		b.Kubelets.Pause() // the old pods stay until the new ones are ready
		b.Patch("deployment", app, "spec: {template: {spec: {nodeSelector: null}}}")
		b.Decided(app, 8)
		b.Placed(app).Expect(t, Counts{"a": 4 + 2, "b": 2})
		b.Kubelets.Resume()
		b.Settle(app, 4)
	}
}

func TestStatefulSetStaysEvenThroughARollout(t *testing.T) {
	b := twoZones(t)
	b.start("")
	b.Create(StatefulSet(4, Template("db", overZones("db"))))
	b.Settle("db", 4)
	b.rollStatefulSet("db", 4)
	b.Placed("db").Expect(t, Counts{"a": 2, "b": 2})
}

func TestSpreadCountsWhatItsSelectorMatches(t *testing.T) {
	b := twoZones(t)
	b.place(3, "web", "a", Label("track", "stable"))
	b.In("other-team").Create(Pods(6, "web", On("b"))...)
	b.start("")
	b.expectOn("b", "follower", overZones("web"))
	b.expectOn("a", "tolerant", overZones("web", func(rule *v1.TopologySpreadConstraint) { rule.MaxSkew = 4 }))

	// Another workload's pods count though the selector matches this one's too.
	b.Create(Deployment(3, Template("web", overZones("web"))))
	b.Settle("web", 6)
	b.Placed("web").Expect(t, Counts{"a": 3, "b": 3})
	b.expectNoEvent("SelectorMatchesNothing", "")
}

func TestMatchLabelKeysNarrowTheCount(t *testing.T) {
	b := twoZones(t)
	b.place(4, "web", "a", Label("track", "stable"))
	b.start("")
	byTrack := func(rule *v1.TopologySpreadConstraint) { rule.MatchLabelKeys = []string{"track"} }
	b.Create(Pods(4, "web", Label("track", "canary"), overZones("web", byTrack))...)
	b.Settle("web", 8)
	b.Placed("web").Expect(t, Counts{"a": 4 + 2, "b": 2})
}

func TestMinDomainsHolds(t *testing.T) {
	b := twoZones(t)
	b.start("")
	three := func(rule *v1.TopologySpreadConstraint) { rule.MinDomains = new(int32(3)) }
	b.Create(Deployment(6, Template("web", overZones("web", hard, three))))
	b.Decided("web", 6)
	b.Placed("web").Expect(t, Counts{"a": 1, "b": 1})
	b.Create(node("c", zone("c")))
	b.Settle("web", 6)
	b.Placed("web").Expect(t, Counts{"a": 2, "b": 2, "c": 2})
}

// Zone a has five pods on a node that the new pod cannot use, and zone b has two.
func TestNodeInclusionPoliciesDecideWhichPodsCount(t *testing.T) {
	b := newBed(t, node("a", zone("a"), pool("open")), node("b", zone("b"), pool("open")),
		node("unselected", zone("a")), node("tainted", zone("a"), pool("open"), Taint("closed", v1.TaintEffectNoSchedule)))
	for _, app := range []string{"unselected", "tainted"} {
		b.place(5, app, app)
		b.place(2, app, "b")
	}
	b.start("")
	open := OnlyOn("pool", "open")
	ignoreAffinity := func(rule *v1.TopologySpreadConstraint) { rule.NodeAffinityPolicy = new(v1.NodeInclusionPolicyIgnore) }
	honourTaints := func(rule *v1.TopologySpreadConstraint) { rule.NodeTaintsPolicy = new(v1.NodeInclusionPolicyHonor) }
	b.expectOn("a", "affinity-honoured", open, overZones("unselected"))
	b.expectOn("b", "affinity-ignored", open, overZones("unselected", ignoreAffinity))
	b.expectOn("b", "taints-ignored", open, overZones("tainted"))
	b.expectOn("a", "taints-honoured", open, overZones("tainted", honourTaints))
}

func TestSpreadRulesApplyInTheOrderWritten(t *testing.T) {
	b := twoZones(t)
	b.place(2, "few", "a")
	b.place(6, "many", "b")
	b.start("")
	// Two rules may not share a topology key.
	overNodes := func(app string) PodOption { return Spread(app, v1.LabelHostname, v1.ScheduleAnyway) }
	b.expectOn("b", "few-first", overZones("few"), overNodes("many"))
	b.expectOn("a", "many-first", overNodes("many"), overZones("few"))
}

func TestNodeOutsideEveryDomainComesLast(t *testing.T) {
	b := newBed(t, node("zoned", zone("a")), node("zoneless"), busy("zoned"))
	b.start("")
	b.deploy(3, "web", overZones("web")).Expect(t, Counts{"zoned": 3})
	b.expectOn("zoneless", "pinned", overZones("pinned"), pinnedTo("zoneless"))
}

func TestEachPoolIsSpreadToo(t *testing.T) {
	b := newBed(t, spot("spot-a", zone("a")), spot("spot-b", zone("b")), onDemand("fixed-a", zone("a")), onDemand("fixed-b", zone("b")),
		busy("spot-b"), busy("fixed-a"))
	b.start("")
	b.deploy(8, "web", Rule("split", "spot=1,on-demand=1"), overZones("web")).
		Expect(t, Counts{"spot-a": 2, "spot-b": 2, "fixed-a": 2, "fixed-b": 2})
}

func TestSelectorThatMatchesNothingCountsTheWorkload(t *testing.T) {
	b := twoZones(t)
	b.start("")
	noSelector := func(rule *v1.TopologySpreadConstraint) { rule.LabelSelector = nil }
	for app, rule := range map[string]PodOption{"soft": overZones("typo"), "hard": overZones("typo", hard), "none": overZones("", noSelector)} {
		b.deploy(6, app, rule, Label("team", "payments")).Expect(t, Counts{"a": 3, "b": 3})
		b.expectWarning("SelectorMatchesNothing", app, "app="+app, "team=payments")
	}
}

// Left to itself, the ReplicaSet controller would empty the crowded node of zone a first.
func TestSpreadSurvivesScalingBothWays(t *testing.T) {
	b := newBed(t, append(Nodes(6, "b", "100", "100Gi", zone("b")), node("a", zone("a")))...)
	b.start("")
	b.deploy(12, "web", overZones("web"), Spread("web", v1.LabelHostname, v1.ScheduleAnyway))
	for _, size := range []int{6, 10, 4, 2} {
		b.Scale("web", size)
		b.PlacedBy("web", v1.LabelTopologyZone).Expect(t, Counts{"a": size / 2, "b": size / 2})
	}
}
