package cycle_test

import (
	"fmt"
	"reflect"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"plimsoll.dev/plimsoll/test/fixture"
	"plimsoll.dev/plimsoll/test/harness"
)

// hardCounts is what upstream's PreFilter found: for each hard rule, the pods in each domain.
func hardCounts(t *testing.T, s *harness.Scheduler, pod *v1.Pod) []map[string]int {
	decision, err := s.Decide(t.Context(), pod)
	check(t, err)
	state, err := decision.State.Read("PreFilter" + names.PodTopologySpread)
	check(t, err)
	return reflect.ValueOf(state).Elem().FieldByName("TpValueToMatchNum").Interface().([]map[string]int)
}

func TestAHardSpreadRuleCountsWhatItDoesUnderStock(t *testing.T) {
	counted := 0
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			b := newTwins(t, newWorld(seed, 3+seed*7%60), "")
			for step := range 60 {
				pod := b.voter()
				b.spreadRule(b.appOf(pod), fixture.Pick(b.Dice, zone, host))(pod)
				for i := range pod.Spec.TopologySpreadConstraints {
					if rule := &pod.Spec.TopologySpreadConstraints[i]; i == 0 || b.OneIn(2) {
						rule.WhenUnsatisfiable = v1.DoNotSchedule
					}
				}
				got, want := hardCounts(t, b.ours, pod), hardCounts(t, b.stock, pod)
				if !reflect.DeepEqual(got, want) {
					t.Fatalf("pod %d: the counts are %v, and under stock %v", step, got, want)
				}
				for _, pods := range want[0] {
					counted += pods
				}
				b.pods = append(b.pods, fixture.With(pod, fixture.On(fixture.Pick(b.Dice, b.nodes...).Name)))
				b.add(b.pods[len(b.pods)-1])
				b.drift(step)
			}
		})
	}
	if counted == 0 {
		t.Error("the clusters had no pod for a rule to count")
	}
}
