package capacity

import (
	"context"
	"fmt"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/simulate/offline"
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

func forRandomPlans(t *testing.T, check func(*testing.T, *cluster, *plan)) {
	for seed := range 40 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			c := randomCluster(f.NewDice(seed))
			world := c.world(t)
			in, err := takeInventory(t.Context(), world, "")
			must(t, err)
			in.sizeRequests()
			p, err := makePlan(t.Context(), in, &filterSet{world: world, byName: map[string]*filters{}}, seed%2 == 0, func(string) {})
			must(t, err)
			check(t, c, p)
		})
	}
}

func boundAt(it *item) *v1.Pod { return f.With(it.info.Pod, f.On(it.at.info.Node().Name)) }

// wholeScheduler is the stock scheduler with every node and pod that a plan ends with.
func wholeScheduler(ctx context.Context, p *plan) (*offline.Scheduler, error) {
	var objects []runtime.Object
	for _, h := range p.needed() {
		objects = append(objects, h.info.Node())
		for _, it := range h.items {
			objects = append(objects, boundAt(it))
		}
	}
	profile, err := offline.StockProfile()
	if err != nil {
		return nil, err
	}
	return offline.New(ctx, offline.Options{Profile: profile, Repeatable: true}, objects...)
}

func TestFiltersOverRelatedPodsAgreeWithTheWholeScheduler(t *testing.T) {
	refusedBy := map[string]bool{}
	forRandomPlans(t, func(t *testing.T, _ *cluster, p *plan) {
		whole, err := wholeScheduler(t.Context(), p)
		must(t, err)
		for _, it := range p.items {
			if it.at == nil {
				continue
			}
			h, bound := it.at, boundAt(it)
			p.take(it)
			must(t, whole.Remove(bound))
			survey, err := whole.Survey(t.Context(), it.info.Pod)
			must(t, err)
			state := p.prepare(t.Context(), it)
			for _, other := range p.needed() {
				name := other.info.Node().Name
				want := slices.ContainsFunc(survey.Feasible, func(info fwk.NodeInfo) bool { return info.Node().Name == name })
				if got := it.filters.admit(t.Context(), state, it.info.Pod, other.info); got != want {
					t.Errorf("%s on %s: admitted is %t, and the whole scheduler says %v", it.Name, name, got, survey.Refused[name])
				}
				if !want {
					refusedBy[survey.Refused[name].Plugin()] = true
				}
			}
			p.put(it, h)
			must(t, whole.Add(bound))
		}
	})
	for _, plugin := range []string{"InterPodAffinity", "PodTopologySpread", "NodePorts", "NodeAffinity"} {
		if !refusedBy[plugin] {
			t.Errorf("no case was refused by %s", plugin)
		}
	}
}

// The sums are made anew from what the test gave each pod.
func TestAPlanLosesNoPodAndOverfillsNoNode(t *testing.T) {
	var spare, added int
	forRandomPlans(t, func(t *testing.T, c *cluster, p *plan) {
		o := p.outcome()
		spare, added = spare+len(o.SpareNodes), added+o.AddedNodes
		for _, it := range p.items {
			if it.home != nil && !it.perNode && (it.at == nil || p.loads[it.at.index].Fate == cshim.FateGivenUp) {
				t.Errorf("%s has no node", it.Name)
			}
		}
		for _, h := range p.needed() {
			var requested, used int64
			var newcomers []*item
			for _, it := range h.items {
				requested += it.info.Pod.Spec.Containers[0].Resources.Requests.Memory().Value()
				if it.home != nil {
					used += c.uses[it.Name]
				}
				if !it.perNode && (h.added || it.home != h.node) {
					newcomers = append(newcomers, it)
				}
			}
			const size = 16 * gi
			if over := requested > size || used > size || used > size*85/100 && used > requested+size*5/100; over && len(newcomers) > 0 {
				t.Errorf("%s took %s, and has %dMi requested and %dMi used", h.Name, newcomers[0].Name, requested/mi, used/mi)
			}
		}
	})
	if spare == 0 || added == 0 {
		t.Errorf("the plans freed %d nodes and added %d", spare, added)
	}
}
