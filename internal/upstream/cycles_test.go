package upstream

import (
	"context"
	"sync/atomic"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"plimsoll.dev/plimsoll/test/fixture"
)

func (*probe) PreFilterExtensions() fwk.PreFilterExtensions { return nil }

func (p *probe) PreFilter(_ context.Context, state fwk.CycleState, _ *v1.Pod, _ []fwk.NodeInfo) (*fwk.PreFilterResult, *fwk.Status) {
	if p.preFilter != nil {
		p.preFilter(state)
	}
	return nil, nil
}

func TestAJoinedCycleRunsPreFiltersOnceAndThenNarrows(t *testing.T) {
	p, pod := newProbe(t, "a", "b", "c"), fixture.Pod("new")
	nodes, runs := p.nodes(t), 0
	JoinCycles(p.sched, p.Name())
	p.preFilter = func(state fwk.CycleState) {
		runs++
		AfterPreFilters(state, func(others PreFiltered) Narrowing {
			if status := p.RunFilterPlugins(t.Context(), state.Clone(), pod, nodes[0]); !others.Status.IsSuccess() || !status.IsSuccess() {
				t.Errorf("PreFilter gave %v, and on a clone of its state the filters %v", others.Status, status)
			}
			return Narrowing{Shortlist: &fwk.PreFilterResult{NodeNames: sets.New("b", "c")}, Quick: true}
		})
	}
	state := framework.NewCycleState()
	result, err := p.sched.SchedulePod(t.Context(), p.whole, state, &framework.QueuedPodInfo{PodInfo: &framework.PodInfo{Pod: pod}})
	if must(t, err); runs != 1 || result.FeasibleNodes != 2 || result.SuggestedHost == "a" {
		t.Errorf("PreFilter ran %d times, and the result is %+v", runs, result)
	}
	if AfterPreFilters(state, nil) {
		t.Error("a state that has left its cycle still takes a call")
	}
}

func TestTheSchedulersOwnFiltersHaveTheLastWordOnAShortlist(t *testing.T) {
	p, pod := newProbe(t, "a", "b", "c"), fixture.Pod("new", fixture.Requests(1, fixture.Gi))
	must(t, p.sched.Cache.AddPod(klog.Background(), fixture.Pod("old", fixture.Requests(1, fixture.Gi), fixture.On("a"))))
	p.nodes(t)
	JoinCycles(p.sched, p.Name())
	p.preFilter = func(state fwk.CycleState) {
		AfterPreFilters(state, func(PreFiltered) Narrowing {
			return Narrowing{Shortlist: &fwk.PreFilterResult{NodeNames: sets.New("a", "b")}, Quick: true}
		})
	}
	result, err := p.sched.SchedulePod(t.Context(), p.whole, framework.NewCycleState(), &framework.QueuedPodInfo{PodInfo: &framework.PodInfo{Pod: pod}})
	if must(t, err); result.FeasibleNodes != 1 || result.SuggestedHost != "b" {
		t.Errorf("node a is full, and the result is %+v", result)
	}
}

// counting stands in for upstream's parallelizer.
type counting struct {
	fwk.Parallelizer
	calls *atomic.Int32
}

func (c counting) Until(ctx context.Context, pieces int, work workqueue.DoWorkPieceFunc, operation string) {
	c.calls.Add(1)
	c.Parallelizer.Until(ctx, pieces, work, operation)
}

func TestOnlyAQuickCycleStaysOnItsOwnGoroutine(t *testing.T) {
	for _, quick := range []bool{true, false} {
		p, calls := newProbe(t, "a", "b"), &atomic.Int32{}
		p.nodes(t)
		field := parallelizerField.in(p.whole)
		if field == nil {
			t.Fatal("the framework has no field for its parallelizer")
		}
		*field = counting{*field, calls}
		JoinCycles(p.sched, p.Name())
		p.preFilter = func(state fwk.CycleState) {
			AfterPreFilters(state, func(PreFiltered) Narrowing {
				return Narrowing{Shortlist: &fwk.PreFilterResult{NodeNames: sets.New("a", "b")}, Quick: quick}
			})
		}
		result, err := p.sched.SchedulePod(t.Context(), p.whole, framework.NewCycleState(), &framework.QueuedPodInfo{PodInfo: &framework.PodInfo{Pod: fixture.Pod("new")}})
		if must(t, err); result.FeasibleNodes != 2 || (calls.Load() == 0) != quick {
			t.Errorf("quick is %t: %d steps ran in parallel, and the result is %+v", quick, calls.Load(), result)
		}
	}
}

func TestTheStockPluginsShowTheirArguments(t *testing.T) {
	// internal/cycle tests arguments other than these defaults, by their effect.
	a := newProbe(t).StockArgs()
	if len(a.DefaultSpread) != 2 || !a.SystemDefaulted || a.Affinity.HardPodAffinityWeight != 1 || a.AddsPreferences {
		t.Errorf("read %+v", a)
	}
}
