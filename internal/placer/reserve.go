package placer

import (
	"context"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/internal/controller/seats"
	"plimsoll.dev/plimsoll/internal/nodecache"
)

// Reserve gives the pod its seat, and works out what is to be said of the choice.
func (p *Placer) Reserve(ctx context.Context, state fwk.CycleState, _ *v1.Pod, nodeName string) *fwk.Status {
	v := viewOf(state)
	slot, found := p.fleet.SlotOf(nodeName)
	if v == nil || !found {
		return nil
	}
	c := v.cycle
	// A pod group reserves its pods a second time, when the sheet has moved on.
	if c == p.latest && p.args.Observe {
		p.observe(c, slot)
	} else if c == p.latest {
		p.reportChoice(ctx, c, slot)
	}
	p.held.release(c.pod.UID)
	if p.seats != nil && seats.Wanted(c.pod, c.rules) {
		p.fleet.Use(func(t *nodecache.Table) {
			c.claim = p.seats.Take(c.pod, c.rules, t.Node(slot), func(yield func(seats.Sitter) bool) {
				for replica := range t.Replicas(c.workload) {
					if !yield(seats.Sitter{Pod: replica.Pod, Node: t.Node(replica.Slot), Seat: replica.Seat}) {
						return
					}
				}
			})
		})
	}
	if !state.IsPodGroupSchedulingCycle() {
		c.shed()
	}
	return nil
}

// Unreserve frees the seat.
func (p *Placer) Unreserve(_ context.Context, state fwk.CycleState, _ *v1.Pod, _ string) {
	if v := viewOf(state); v != nil && v.claim != nil {
		p.seats.Release(v.claim)
		v.claim = nil
	}
}

// PreBindPreFlight writes the seat itself. Were it to ask for PreBind, the scheduler would first
// write nominatedNodeName, which is a second write for every pod.
func (p *Placer) PreBindPreFlight(ctx context.Context, state fwk.CycleState, pod *v1.Pod, nodeName string) (*fwk.PreBindPreFlightResult, *fwk.Status) {
	p.PreBind(ctx, state, pod, nodeName)
	return nil, fwk.NewStatus(fwk.Skip)
}

// PreBind writes the seat before the binding, and never fails it. The framework calls it where pre-flight is off.
func (p *Placer) PreBind(ctx context.Context, state fwk.CycleState, _ *v1.Pod, _ string) *fwk.Status {
	if v := viewOf(state); v != nil && v.claim != nil {
		p.seats.Write(ctx, v.claim)
	}
	return nil
}

// PostBind sends the reports, now that they are true.
func (p *Placer) PostBind(_ context.Context, state fwk.CycleState, _ *v1.Pod, _ string) {
	if v := viewOf(state); v != nil {
		for _, report := range v.afterBind {
			report()
		}
	}
}
