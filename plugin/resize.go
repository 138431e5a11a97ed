package plugin

import (
	"context"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/profile"
)

// PreEnqueue holds a new pod back while its requests are resized, for two seconds at most.
func (p *plimsoll) PreEnqueue(_ context.Context, pod *v1.Pod) *fwk.Status {
	if p.resizesNewPods() && p.Resizer.Holds(pod) {
		return fwk.NewStatus(fwk.UnschedulableAndUnresolvable, "waiting for Plimsoll to resize its requests")
	}
	return nil
}

// resizesNewPods needs PostFilter too, which takes back a rise that found no node.
func (p *plimsoll) resizesNewPods() bool {
	return p.Resizes() && profile.Has(p.Framework.Plugins().PostFilter)
}

const riseKey fwk.StateKey = Name + "/Rise"

// rise is in the state of a pod that requests more than was written, and can do without. No other pod may
// lose its place for that. Preemption and nominated pods both work on a cloned state, so Filter refuses those.
type rise struct{ made, cloned bool }

func (rise) Clone() fwk.StateData { return rise{made: true, cloned: true} }

func (p *plimsoll) markRise(state fwk.CycleState, pod *v1.Pod) {
	if _, resized := pod.Annotations[podinfo.WrittenRequests]; resized && p.resizesNewPods() && p.Resizer.MayTakeBackRise(pod) {
		state.Write(riseKey, rise{made: true})
	}
}

func riseOf(state fwk.CycleState, pod *v1.Pod) (found rise) {
	if _, resized := pod.Annotations[podinfo.WrittenRequests]; resized { // which costs less than a look at the state
		data, _ := state.Read(riseKey)
		found, _ = data.(rise)
	}
	return found
}
