package upstream

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"plimsoll.dev/plimsoll/test/fixture"
)

// preBinding is a framework in which some plugin has work to do in PreBind, and these have none.
type preBinding struct {
	framework.Framework
	idle  sets.Set[string]
	steps atomic.Int32
}

func (f *preBinding) RunPreBindPreFlights(_ context.Context, state fwk.CycleState, _ *v1.Pod, _ string) *fwk.Status {
	f.steps.Add(1)
	state.SetSkipPreBindPlugins(f.idle)
	return nil
}

func (f *preBinding) RunPreBindPlugins(context.Context, fwk.CycleState, *v1.Pod, string) *fwk.Status {
	f.steps.Add(1)
	return nil
}

// joinedBinder returns the default profile, with these hooks in place of its own.
func joinedBinder(t *testing.T, hooks *preBinding) framework.Framework {
	p := newProbe(t)
	hooks.Framework = p.whole
	p.sched.Profiles[p.ProfileName()] = hooks
	JoinBindings(p.sched, p.Name())
	return p.sched.Profiles[p.ProfileName()]
}

func TestOnlyAnotherPluginsPreBindBringsANomination(t *testing.T) {
	for _, c := range []struct {
		idle      sets.Set[string]
		nominated bool
	}{
		{sets.New(names.VolumeBinding, names.DynamicResources), false},
		{sets.New(names.DynamicResources), true},
	} {
		status := joinedBinder(t, &preBinding{idle: c.idle}).RunPreBindPreFlights(t.Context(), framework.NewCycleState(), fixture.Pod("web"), "a")
		if status.IsSuccess() != c.nominated || status.IsSkip() == c.nominated {
			t.Errorf("with %v idle, got %v", sets.List(c.idle), status)
		}
	}
}

func TestAHeldBindingTakesNoStepUntilItIsLetGo(t *testing.T) {
	hooks := &preBinding{}
	profile := joinedBinder(t, hooks)
	synctest.Test(t, func(t *testing.T) {
		state, gone := framework.NewCycleState(), make(chan struct{})
		HoldBinding(state, gone)
		go profile.RunPreBindPreFlights(t.Context(), state, fixture.Pod("web"), "a")
		go profile.RunPreBindPlugins(t.Context(), state, fixture.Pod("web"), "a")
		synctest.Wait()
		before := hooks.steps.Load()
		close(gone)
		synctest.Wait()
		if after := hooks.steps.Load(); before != 0 || after != 2 {
			t.Errorf("%d steps ran during the hold and %d in all, want 0 and 2", before, after)
		}
	})
}
