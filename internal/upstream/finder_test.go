package upstream

import (
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"plimsoll.dev/plimsoll/test/fixture"
)

func (p *probe) PodsToSearch(_ fwk.CycleState, _ *v1.Pod, nodes []fwk.NodeInfo, _ string) (search [][]fwk.PodInfo) {
	for _, info := range nodes {
		if slices.Contains(p.unsearched, info.Node().Name) {
			search = append(search, nil)
		} else {
			search = append(search, info.GetPods())
		}
	}
	return search
}

func TestAHardRuleSearchesOnlyTheNodesThatItIsShown(t *testing.T) {
	spread, shun := fixture.Spreads("web", fixture.Host, v1.DoNotSchedule), fixture.Shuns(fixture.Beside("web", fixture.Host))
	// The probe lies about a node that has a replica, so that the result shows where the plugin looked.
	for _, c := range []struct {
		rule       fixture.Change
		unsearched []string
		feasible   int
	}{
		{spread, nil, 2}, {spread, []string{"b", "c"}, 2}, {spread, []string{"a"}, 3},
		{shun, nil, 2}, {shun, []string{"b", "c"}, 2}, {shun, []string{"a"}, 3},
	} {
		p, pod := newProbe(t, "a", "b", "c"), fixture.Pod("new", fixture.Of("web", "1"), c.rule)
		must(t, p.sched.Cache.AddPod(klog.Background(), fixture.Pod("old", fixture.Of("web", "1"), fixture.On("a"))))
		p.unsearched = c.unsearched
		nodes := p.nodes(t)
		JoinCycles(p.sched, p.Name())
		result, err := p.sched.SchedulePod(t.Context(), p.whole, framework.NewCycleState(), &framework.QueuedPodInfo{PodInfo: &framework.PodInfo{Pod: pod}})
		if must(t, err); result.FeasibleNodes != c.feasible {
			t.Errorf("without searching %q, %d nodes are feasible, want %d", c.unsearched, result.FeasibleNodes, c.feasible)
		}

		trial := framework.NewCycleState()
		p.RunPreFilters(t.Context(), trial, pod)
		for _, info := range nodes {
			if status := p.RunFilterPlugins(t.Context(), trial, pod, info); status.IsSuccess() == (info.Node().Name == "a") {
				t.Errorf("a trial searches every node, yet on %s it gave %v", info.Node().Name, status)
			}
		}
	}
}
