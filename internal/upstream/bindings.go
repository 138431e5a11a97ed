package upstream

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// binder is a profile's framework, with the changes that JoinBindings makes.
type binder struct {
	framework.Framework
	otherPreBind []config.Plugin
}

// JoinBindings changes how every profile binds its pods, in three ways that no hook allows:
//
//   - A binding can be held back before it has written anything: see HoldBinding.
//   - A pod is not nominated for the sake of the plugin's PreBind alone.
//   - A binding does not fail until it is known not to have been stored.
//
// Call it before the scheduler runs, and after JoinCycles, which needs the frameworks themselves.
func JoinBindings(sched *scheduler.Scheduler, plugin string) {
	for name, profile := range sched.Profiles {
		others := slices.DeleteFunc(profile.ListPlugins().PreBind.Enabled, func(p config.Plugin) bool { return p.Name == plugin })
		sched.Profiles[name] = &binder{Framework: profile, otherPreBind: others}
	}
}

const holdKey fwk.StateKey = "Plimsoll/Hold"

type hold <-chan struct{}

func (h hold) Clone() fwk.StateData { return h }

// HoldBinding keeps a reserved pod from being nominated or bound until the channel is closed.
// Permit cannot do that, since the scheduler nominates a pod before it waits for Permit.
func HoldBinding(state fwk.CycleState, until <-chan struct{}) { state.Write(holdKey, hold(until)) }

func awaitHold(state fwk.CycleState) (held bool) {
	data, err := state.Read(holdKey)
	if err == nil {
		<-data.(hold)
	}
	return err == nil
}

// RunPreBindPreFlights is the first step of a binding. The scheduler nominates the pod unless this
// returns Skip, and then runs the PreBind of each plugin that did not itself say Skip.
//
// A nomination outlasts a scheduler that dies before the binding. The next one takes it for a
// preemption's, and gives the pod that node whatever the pod's rules and the line say by then.
// Writing a seat is too quick to be worth that. A pod that was held for its stand-in is nominated
// all the same, which shows the autoscaler that the node it was asked for is in use.
func (b *binder) RunPreBindPreFlights(ctx context.Context, state fwk.CycleState, pod *v1.Pod, node string) *fwk.Status {
	held := awaitHold(state)
	status := b.Framework.RunPreBindPreFlights(ctx, state, pod, node)
	hasWork := func(p config.Plugin) bool { return !state.GetSkipPreBindPlugins().Has(p.Name) }
	if status.IsSuccess() && !slices.ContainsFunc(b.otherPreBind, hasWork) && !held {
		return fwk.NewStatus(fwk.Skip)
	}
	return status
}

// RunPreBindPlugins is the first step that writes, where a feature gate turns nominations off.
func (b *binder) RunPreBindPlugins(ctx context.Context, state fwk.CycleState, pod *v1.Pod, node string) *fwk.Status {
	awaitHold(state)
	return b.Framework.RunPreBindPlugins(ctx, state, pod, node)
}

func (b *binder) RunBindPlugins(ctx context.Context, state fwk.CycleState, pod *v1.Pod, node string) *fwk.Status {
	bind := func() *fwk.Status { return b.Framework.RunBindPlugins(ctx, state, pod, node) }
	return bindUntilKnown(ctx, b.ClientSet().CoreV1(), pod, node, bind)
}
