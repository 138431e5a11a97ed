package plugin

import (
	"context"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/internal/controller/seats"
	"plimsoll.dev/plimsoll/internal/cycle"
	"plimsoll.dev/plimsoll/internal/upstream"
)

const seatKey fwk.StateKey = Name + "/Seat"

// seat is the claim of a pod that is on its way to a node.
type seat struct{ *seats.Claim }

func (s seat) Clone() fwk.StateData { return s }

func claimOf(state fwk.CycleState) *seats.Claim {
	data, _ := state.Read(seatKey)
	s, _ := data.(seat)
	return s.Claim
}

// endStandIn keeps an autoscaler from seeing the pod on its node while the stand-in still asks for one.
func (p *plimsoll) endStandIn(ctx context.Context, state fwk.CycleState, pod *v1.Pod) {
	if p.StandIns == nil || !p.StandIns.Has(pod) {
		return
	}
	gone := p.StandIns.StartRelease(ctx, pod)
	if p.Loop == nil { // without Attach, this is the last hook that may wait before the pod is nominated
		<-gone
		return
	}
	upstream.HoldBinding(state, gone)
}

// Reserve gives the pod its seat, ends its stand-in, and works out what is to be said of the choice.
func (p *plimsoll) Reserve(ctx context.Context, state fwk.CycleState, pod *v1.Pod, nodeName string) *fwk.Status {
	p.endStandIn(ctx, state, pod)
	c := cycle.Of(state)
	if c == nil {
		return nil
	}
	c.Chosen(ctx, nodeName)
	if node := p.Nodes.Figures(nodeName).Object; node != nil && p.Seats != nil && seats.Wanted(c.Pod, c.Rules) {
		state.Write(seatKey, seat{p.Seats.Take(c.Pod, c.Rules, node)})
	}
	if !state.IsPodGroupSchedulingCycle() { // which reserves its pods a second time
		c.Release()
	}
	return nil
}

// Unreserve frees the seat.
func (p *plimsoll) Unreserve(_ context.Context, state fwk.CycleState, _ *v1.Pod, _ string) {
	if claim := claimOf(state); claim != nil {
		p.Seats.Release(claim)
		state.Delete(seatKey)
	}
}

// PreBindPreFlight skips a pod with nothing to write.
func (p *plimsoll) PreBindPreFlight(_ context.Context, state fwk.CycleState, pod *v1.Pod, _ string) (*fwk.PreBindPreFlightResult, *fwk.Status) {
	// Even a plugin that skips keeps its neighbours from running together, unless it allows that.
	parallel, claim := &fwk.PreBindPreFlightResult{AllowParallel: true}, claimOf(state)
	if claim != nil && p.Seats.NeedsWrite(claim, pod) {
		return parallel, nil
	}
	return parallel, fwk.NewStatus(fwk.Skip)
}

// PreBind writes the pod's seat. It never fails the binding.
func (p *plimsoll) PreBind(ctx context.Context, state fwk.CycleState, _ *v1.Pod, _ string) *fwk.Status {
	if claim := claimOf(state); claim != nil {
		p.Seats.Write(ctx, claim)
	}
	return nil
}

// PostBind sends the reports, now that they are true.
func (*plimsoll) PostBind(_ context.Context, state fwk.CycleState, _ *v1.Pod, _ string) {
	if c := cycle.Of(state); c != nil {
		c.Bound()
	}
}
