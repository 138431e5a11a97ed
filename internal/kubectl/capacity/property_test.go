package capacity

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/internal/kubectl/workload"
	"plimsoll.dev/plimsoll/internal/podinfo"
	f "plimsoll.dev/plimsoll/test/fixture"
)

func randomCluster(d f.Dice) *cluster {
	c := newCluster(4 + d.IntN(6))
	c.label(f.Zone, "a", "b", "c")
	c.label("team", "x", "y")
	f.Pick(d, c.Nodes...).Spec.Taints = []v1.Taint{{Key: "gpu", Effect: v1.TaintEffectNoSchedule}}
	delete(f.Pick(d, c.Nodes...).Labels, f.Zone)
	name := func(i int) string { return fmt.Sprint("app", i) }
	const apps = 8
	for i := range apps {
		key, other := f.Pick(d, f.Host, f.Zone), name(d.IntN(apps))
		rule := f.Pick(d, func(*v1.Pod) {}, hostPort, needing(other, key), f.Shuns(f.Beside(name(i), key)), f.Shuns(f.Beside(other, key)),
			f.Avoids(1, f.Beside(other, key)), f.Seeks(1, f.Beside(other, key)), f.Spreads(name(i), key, f.Pick(d, v1.DoNotSchedule, v1.ScheduleAnyway)))
		where := f.Pick(d, func(*v1.Pod) {}, func(*v1.Pod) {}, selecting("team", "x"))
		namespace, request, uses := f.Pick(d, "default", "default", "other"), d.Int64N(3*gi), d.Int64N(5*gi)
		for range 1 + d.IntN(4) {
			node := f.Pick(d, c.Nodes...).Name
			if d.OneIn(10) {
				node = ""
			}
			c.add(name(i), node, request, uses, rule, where, func(pod *v1.Pod) { pod.Namespace = namespace })
		}
	}
	c.onEach("agent", 100*mi, 100*mi, f.Owner("DaemonSet", "agent"))
	return c
}

// The sums are made anew from what the test gave each pod, and the rules are checked by the stock scheduler.
func TestAForecastLosesNoPodOverfillsNoNodeAndBreaksNoRule(t *testing.T) {
	var spare, added, moved int
	for seed := range 40 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			c := randomCluster(f.NewDice(seed))
			in, err := takeInventory(t.Context(), c.world(t), "")
			must(t, err)
			forecast, err := makeForecast(t.Context(), in, silently)
			must(t, err)
			for _, s := range []*stage{forecast.packed, forecast.last()} {
				spare, added, moved = spare+len(s.SpareNodes), added+s.AddedNodes, moved+s.MovedPods
				if len(s.needed) != len(c.Nodes)-len(s.SpareNodes)+s.AddedNodes {
					t.Errorf("%d nodes are needed of %d, with %+v", len(s.needed), len(c.Nodes), s.Outcome)
				}
				checkNewcomers(t, c, s)
			}
		})
	}
	if spare == 0 || added == 0 || moved == 0 {
		t.Errorf("the forecasts freed %d nodes, added %d and moved %d pods", spare, added, moved)
	}
}

func checkNewcomers(t *testing.T, c *cluster, s *stage) {
	stock, err := s.world.Stock(t.Context())
	must(t, err)
	for _, before := range c.Pods {
		pod := s.world.Pod(before.Namespace, before.Name)
		if pod == nil || before.Spec.NodeName != "" && pod.Spec.NodeName == "" || !podinfo.OnEveryNode(pod) && slices.Contains(s.SpareNodes, pod.Spec.NodeName) {
			t.Fatalf("%s has no node", before.Name)
		}
		node := pod.Spec.NodeName
		if node == before.Spec.NodeName {
			continue
		}
		var requested, used int64
		for _, other := range s.world.Pods {
			if other.Spec.NodeName == node {
				requested += workload.MemoryRequest(other)
				if was := slices.IndexFunc(c.Pods, func(p *v1.Pod) bool { return p.UID == other.UID }); was >= 0 && c.Pods[was].Spec.NodeName != "" {
					used += c.uses[other.Name]
				}
			}
		}
		const size = 16 * gi
		if requested > size || used > size || used > size*85/100 && used > requested+size*5/100 && s.step == stepPack {
			t.Errorf("%s took %s, and has %dMi requested and %dMi used", node, pod.Name, requested/mi, used/mi)
		}
		must(t, stock.Remove(pod))
		survey, err := stock.Survey(t.Context(), f.With(pod, f.On("")))
		must(t, err)
		// These two hold when a pod is placed, and other pods may have come or gone since.
		if refusal := survey.Refused[node]; refusal != nil && refusal.Plugin() != "PodTopologySpread" && !strings.Contains(refusal.Message(), "pod affinity") {
			t.Errorf("%s is on %s: %v", pod.Name, node, refusal)
		}
		must(t, stock.Add(pod))
	}
}
