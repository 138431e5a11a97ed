package upstream

import (
	"context"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// PreFiltered is what all the other PreFilter plugins have said.
type PreFiltered struct {
	Named  *fwk.PreFilterResult
	Status *fwk.Status
}

// Narrowing is a plugin's answer to that.
type Narrowing struct {
	Shortlist *fwk.PreFilterResult // of nodes that have passed the filters, or nil
	// Quick says that the filters and scores are all upstream's own, and less work than it is to
	// hand them to other goroutines.
	Quick bool
}

const joinedKey fwk.StateKey = "Plimsoll/Joined"

// joined is a profile's framework for the length of one cycle.
type joined struct {
	framework.Framework
	plugin string
	narrow func(PreFiltered) Narrowing
	quick  bool
}

type joinedContextKey struct{}

// JoinCycles lets a plugin finish its PreFilter after all the others, and so use their work: until
// they have ended, a state does not say which filters to skip. Call it before the scheduler runs.
func JoinCycles(sched *scheduler.Scheduler, plugin string) {
	joining := sets.New[string]()
	for name, profile := range sched.Profiles {
		if !Enabled(profile.ListPlugins().PreFilter, plugin) {
			continue
		}
		joining.Insert(name)
		guideSearches(profile)
		if parallelizer := parallelizerField.in(profile); parallelizer != nil {
			*parallelizer = inTurn{*parallelizer}
		}
	}
	schedule := sched.SchedulePod
	sched.SchedulePod = func(ctx context.Context, profile framework.Framework, state fwk.CycleState, pod *framework.QueuedPodInfo) (scheduler.ScheduleResult, error) {
		if !joining.Has(profile.ProfileName()) {
			return schedule(ctx, profile, state, pod)
		}
		j := &joined{Framework: profile, plugin: plugin}
		return schedule(context.WithValue(ctx, joinedContextKey{}, j), j, state, pod)
	}
}

// AfterPreFilters is for the plugin's PreFilter. It returns false, and will not call narrow, in a
// cycle that JoinCycles has no part in.
func AfterPreFilters(state fwk.CycleState, narrow func(PreFiltered) Narrowing) bool {
	j := joinedTo(state)
	if j != nil {
		j.narrow = narrow
	}
	return j != nil
}

// RunGuidedPreFilters is RunPreFilters with the help that a PodFinder gives a real cycle.
func (f *Framework) RunGuidedPreFilters(ctx context.Context, state fwk.CycleState, pod *v1.Pod) PreFiltered {
	state.Write(joinedKey, &joined{})
	defer state.Delete(joinedKey)
	return f.RunPreFilters(ctx, state, pod)
}

// joinedTo returns nil unless the scheduler itself, or RunGuidedPreFilters, is running the PreFilter plugins on the state.
func joinedTo(state fwk.CycleState) *joined {
	data, _ := state.Read(joinedKey)
	j, _ := data.(*joined)
	return j
}

func (j *joined) Clone() fwk.StateData { return j }

func (j *joined) RunPreFilterPlugins(ctx context.Context, state fwk.CycleState, pod *v1.Pod) (*fwk.PreFilterResult, *fwk.Status, sets.Set[string]) {
	state.Write(joinedKey, j)
	named, status, narrowing := j.Framework.RunPreFilterPlugins(ctx, state, pod)
	state.Delete(joinedKey)
	if j.narrow == nil {
		return named, status, narrowing
	}
	answer := j.narrow(PreFiltered{named, status})
	if answer.Shortlist.AllNodes() || !status.IsSuccess() {
		return named, status, narrowing
	}
	j.quick = answer.Quick
	return named.Merge(answer.Shortlist), status, narrowing.Union(sets.New(j.plugin))
}

// inTurn does the work of a quick cycle on the cycle's own goroutine.
type inTurn struct{ fwk.Parallelizer }

func (p inTurn) Until(ctx context.Context, pieces int, work workqueue.DoWorkPieceFunc, operation string) {
	if j, _ := ctx.Value(joinedContextKey{}).(*joined); j == nil || !j.quick {
		p.Parallelizer.Until(ctx, pieces, work, operation)
		return
	}
	for piece := 0; piece < pieces && ctx.Err() == nil; piece++ {
		work(piece)
	}
}
