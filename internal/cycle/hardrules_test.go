package cycle_test

import (
	"fmt"
	"reflect"
	"regexp"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"plimsoll.dev/plimsoll/test/fixture"
	"plimsoll.dev/plimsoll/test/harness"
)

// countsOf prints some fields of what a stock plugin's PreFilter found. Maps are printed in the order of their keys.
func countsOf(t *testing.T, s *harness.Scheduler, pod *v1.Pod, plugin string, fields []string) (counts []string) {
	decision, err := s.Decide(t.Context(), pod)
	check(t, err)
	state, err := decision.State.Read(fwk.StateKey("PreFilter" + plugin))
	check(t, err)
	for _, field := range fields {
		counts = append(counts, fmt.Sprint(reflect.ValueOf(state).Elem().FieldByName(field)))
	}
	return counts
}

var someCount = regexp.MustCompile(`:[1-9]`)

// compareCounts gives random pods a hard rule, and then binds each so that the later ones have it to count.
func compareCounts(t *testing.T, addRule func(twins, *v1.Pod), plugin string, fields ...string) {
	counted := sets.New[string]()
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			b := newTwins(t, newWorld(seed, 3+seed*7%60), "")
			for step := range 60 {
				pod := b.voter()
				addRule(b, pod)
				got, want := countsOf(t, b.ours, pod, plugin, fields), countsOf(t, b.stock, pod, plugin, fields)
				for i, field := range fields {
					if got[i] != want[i] {
						t.Fatalf("pod %d: %s is %s, and under stock %s", step, field, got[i], want[i])
					}
					if someCount.MatchString(want[i]) {
						counted.Insert(field)
					}
				}
				b.pods = append(b.pods, fixture.With(pod, fixture.On(fixture.Pick(b.Dice, b.nodes...).Name)))
				b.add(b.pods[len(b.pods)-1])
				b.drift(step)
			}
		})
	}
	if !counted.HasAll(fields...) {
		t.Errorf("of %q, only %q ever had a pod to count", fields, sets.List(counted))
	}
}

func TestAHardSpreadRuleCountsWhatItDoesUnderStock(t *testing.T) {
	compareCounts(t, func(b twins, pod *v1.Pod) {
		b.spreadRule(b.appOf(pod), fixture.Pick(b.Dice, zone, host))(pod)
		for i := range pod.Spec.TopologySpreadConstraints {
			if rule := &pod.Spec.TopologySpreadConstraints[i]; i == 0 || b.OneIn(2) {
				rule.WhenUnsatisfiable = v1.DoNotSchedule
			}
		}
	}, names.PodTopologySpread, "TpValueToMatchNum")
}

func TestARequiredPodAffinityCountsWhatItDoesUnderStock(t *testing.T) {
	compareCounts(t, func(b twins, pod *v1.Pod) {
		for range 1 + b.IntN(2) {
			term := b.podTerm(b.appOf(pod))
			if b.OneIn(4) {
				term.Namespaces = []string{"other", "default"}
			}
			fixture.Shuns(term)(pod)
		}
	}, names.InterPodAffinity, "clusterWideAffinityCounts", "clusterWideAntiAffinityCounts", "existingClusterWideAntiAffinityCounts")
}
