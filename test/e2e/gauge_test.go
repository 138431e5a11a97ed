package e2e

import (
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	. "plimsoll.dev/plimsoll/test/cluster"
)

// The scheduler's figures are measured from outside, by what it admits and refuses.

const (
	line       = 85.0 // the default, in Gi of a 100Gi node
	precision  = 0.02 // in Gi
	memoryLine = "memory line"
)

func gi(amount float64) string { return fmt.Sprintf("%.0fMi", amount*1024) }

// needs makes a pod that requests next to nothing and is expected to use this many Gi.
func needs(amount float64) PodOption {
	return func(p *v1.PodTemplateSpec) {
		Requests("1m", "1Mi")(p)
		Rule("expected-memory", gi(amount))(p)
	}
}

// resident adds a warmed-up pod that requests next to nothing and uses this many Gi.
func (b *bed) resident(app, node string, uses float64, options ...PodOption) {
	b.t.Helper()
	b.Metrics.SetAppMemory(app, gi(uses))
	b.Create(Pod(app, append([]PodOption{On(node), Requests("1m", "1Mi")}, options...)...))
	b.Settle(app, 1)
}

// admits tells whether the line lets such a pod onto a node. It leaves no pod behind.
func (b *bed) admits(node string, options ...PodOption) bool {
	b.t.Helper()
	noGrace := func(p *v1.PodTemplateSpec) { p.Spec.TerminationGracePeriodSeconds = new(int64(0)) }
	pod := b.try(uniqueName("probe"), append(options, pinnedTo(node), noGrace)...)
	if !IsBound(pod) {
		b.expectHeld(pod, memoryLine)
	}
	b.remove(pod)
	return IsBound(pod)
}

// expectRoom checks that a node has this many Gi left under its line, no more and no less.
func (b *bed) expectRoom(node string, room float64) {
	b.t.Helper()
	if b.admits(node, needs(room+precision)) {
		b.t.Errorf("%s has more than %vGi of room", node, room)
	} else if !b.admits(node, needs(room-precision)) {
		b.t.Errorf("%s has less than %vGi of room", node, room)
	}
}

// gauges are two nodes, one just too tight for a pod of the size in question and one just not.
func gauges() []runtime.Object {
	return []runtime.Object{node("tight", pool("gauges")), node("loose", pool("gauges"))}
}

func (b *bed) setGauges(size float64) {
	b.t.Helper()
	b.Metrics.SetNodeMemory("tight", gi(line-size+precision))
	b.Metrics.SetNodeMemory("loose", gi(line-size-precision))
	b.scheduler.AwaitSample()
}

// expectEstimate checks that such a pod is taken to need this many Gi. The cluster needs gauges.
func (b *bed) expectEstimate(size float64, options ...PodOption) {
	b.t.Helper()
	b.setGauges(size)
	if b.admits("tight", options...) {
		b.t.Errorf("the estimate is under %vGi", size)
	} else if !b.admits("loose", options...) {
		b.t.Errorf("the estimate is over %vGi", size)
	}
}

// nextSecond lets timestamps, which are in whole seconds, tell before from after.
func nextSecond() { time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second))) }
