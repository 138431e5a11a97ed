package e2e

import (
	"fmt"
	"strings"
	"testing"
	"unicode"

	. "plimsoll.dev/plimsoll/test/cluster"
)

func TestBadArgumentStopsTheStartAndIsNamed(t *testing.T) {
	b := newBed(t)
	for args, field := range map[string]string{
		"headroom: {memoryCeiling: 80}":         "memoryCeiling",
		"shortList: 8":                          "shortList",
		"mode: Watch":                           "mode",
		"usage: {source: Datadog}":              "usage.source",
		"usage: {source: Prometheus}":           "prometheus.url",
		"usage: {interval: 0s}":                 "usage.interval",
		"usage: {maxAge: soon}":                 "maxAge",
		"usage: {warmUp: -1m}":                  "usage.warmUp",
		"headroom: {memoryCeilingPercent: 101}": "headroom.memoryCeilingPercent",
		"headroom: {cpuCeilingPercent: -1}":     "headroom.cpuCeilingPercent",
		"headroom: {maxHold: never}":            "maxHold",
		"capacityRatio: {strategy: Tight}":      "capacityRatio.strategy",
		"capacityRatio: {basis: Limits}":        "capacityRatio.basis",
		"preferences: Loose":                    "preferences",
		"shortlist: 0":                          "shortlist",
		"shortlist: 4294967328":                 "shortlist",
		"scaleUp: {autoscaler: Magic}":          "scaleUp.autoscaler",

		"capacityRatio: {resources: [{name: cpu, weight: 101}]}":                "resources[0].weight",
		"capacityRatio: {strategy: null, shape: [{utilization: 0, score: 11}]}": "shape[0].score",
	} {
		b.run(args, func(b *bed) {
			s := b.LaunchScheduler(SchedulerOptions{Args: args})
			b.Eventually("the scheduler to exit", s.Exited)
			if s.Err() == nil || strings.Contains(s.Log(), "panic") {
				b.t.Errorf("the scheduler ended with %v", s.Err())
			}
			b.expectWords(s.LogTail(), field)
		})
	}
}

func TestBadAnnotationIsQuotedAndOnlyItIsDropped(t *testing.T) {
	var manyPools strings.Builder
	for i := range 500 {
		fmt.Fprintf(&manyPools, "p%d=1,", i)
	}
	b := newBed(t, node("wanted", pool("wanted")), node("other"), busy("wanted"))
	b.start("")
	for _, c := range []struct{ key, value, quoted string }{
		{"splitt", "spot=1", "splitt"},
		{"memory-ceiling", "92", "memory-ceiling"},
		{"split", "spot", "spot"},
		{"split", "", "split"},
		{"split", "spot=-1,on-demand=2", "spot=-1"},
		{"split", "spot=0,on-demand=0", "spot=0"},
		{"split", "spot=1,SPOT=2", "spot=1,SPOT=2"},
		{"split", "spot=99999999999999999999", "spot=9999"},
		{"split", manyPools.String(), "p0=1,p1=1"},
		{"split", strings.Repeat("é", 100_000), "split"},
		{"split", "%s%d%n\x1b[2J\x00", "%s%d%n"},
		{"split-max", "on-demand=some", "on-demand=some"},
		{"split-by", "not a label", "not a label"},
		{"wait", "-5m", "-5m"},
		{"wait", "a while", "a while"},
		{"expected-memory", "6 gallons", "6 gallons"},
		{"expected-memory", "9999999Ei", "9999999Ei"},
		{"preferences", "maybe", "maybe"},
		{"rebalance", "sometimes", "sometimes"},
	} {
		b.run(fmt.Sprintf("%s: %.24s", c.key, c.value), func(b *bed) {
			app := uniqueName("bad")
			b.expectOn("wanted", app, Rule(c.key, c.value), PreferNodes(1, "pool", "wanted"))
			b.expectWarning("InvalidAnnotation", app, c.key, c.quoted)
			if message := b.AwaitEvent("InvalidAnnotation", app).Message; strings.ContainsFunc(message, unicode.IsControl) {
				b.t.Errorf("control characters in %q", message)
			}
		})
	}
}

func TestMinimumAboveItsMaximumLeavesTheSplit(t *testing.T) {
	b := twoPools(t)
	b.deploy(8, "web", threeToOne, Rule("split-min", "on-demand=5"), Rule("split-max", "on-demand=4")).
		Expect(t, Counts{"spot": 6, "on-demand": 2})
	b.expectWarning("InvalidAnnotation", "web", "split-min", "on-demand=5")
}

func TestPodWithTooManyRulesIsStillPlaced(t *testing.T) {
	b := twoPools(t)
	var rules []PodOption
	for i := range 300 {
		rules = append(rules, PreferAway(1, fmt.Sprint("app-", i)))
	}
	b.deploy(1, "fussy", rules...)
	b.expectWarning("TooManyRules", "fussy")
	b.deploy(4, "web", threeToOne).Expect(t, Counts{"spot": 3, "on-demand": 1})
}
