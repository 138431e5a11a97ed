package plugin

import (
	"context"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/internal/controller/seats"
	"plimsoll.dev/plimsoll/internal/cycle"
)

const (
	seatKey    fwk.StateKey = Name + "/Seat"
	standInKey fwk.StateKey = Name + "/StandIn"
)

// seat is the claim of a pod that is on its way to a node.
type seat struct{ *seats.Claim }

func (s seat) Clone() fwk.StateData { return s }

func claimOf(state fwk.CycleState) *seats.Claim {
	data, _ := state.Read(seatKey)
	s, _ := data.(seat)
	return s.Claim
}

// standInGone is closed once the deletion of the pod's stand-in is over.
type standInGone <-chan struct{}

func (s standInGone) Clone() fwk.StateData { return s }

// awaitStandIn keeps an autoscaler from seeing the pod on its node while the stand-in still asks for one.
func awaitStandIn(state fwk.CycleState) {
	if data, err := state.Read(standInKey); err == nil {
		<-data.(standInGone)
	}
}

// Reserve gives the pod its seat, ends its stand-in, and works out what is to be said of the choice.
func (p *plimsoll) Reserve(ctx context.Context, state fwk.CycleState, pod *v1.Pod, nodeName string) *fwk.Status {
	if p.StandIns != nil && p.StandIns.Has(pod) {
		state.Write(standInKey, standInGone(p.StandIns.StartRelease(ctx, pod)))
	}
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

// PreBindPreFlight skips a pod with nothing to write, which spares it a write of nominatedNodeName too.
func (p *plimsoll) PreBindPreFlight(_ context.Context, state fwk.CycleState, pod *v1.Pod, _ string) (*fwk.PreBindPreFlightResult, *fwk.Status) {
	awaitStandIn(state) // that write comes next, and Cluster Autoscaler looks as soon as it sees it
	// Even a plugin that skips keeps its neighbours from running together, unless it allows that.
	parallel, claim := &fwk.PreBindPreFlightResult{AllowParallel: true}, claimOf(state)
	if claim != nil && p.Seats.NeedsWrite(claim, pod) {
		return parallel, nil
	}
	return parallel, fwk.NewStatus(fwk.Skip)
}

// PreBind writes the pod's seat. It never fails the binding.
func (p *plimsoll) PreBind(ctx context.Context, state fwk.CycleState, _ *v1.Pod, _ string) *fwk.Status {
	awaitStandIn(state) // a feature gate can turn PreBindPreFlight off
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
