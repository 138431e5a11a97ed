package placer

import (
	"context"
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/nodecache"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// tick is how late a pod may be woken after its wait or its maxHold ends.
const tick = 200 * time.Millisecond

// EventsToRegister names the changes to objects that can free a held pod. Run sees to samples and time.
func (*Placer) EventsToRegister(context.Context) ([]fwk.ClusterEventWithHint, error) {
	on := func(resource fwk.EventResource, action fwk.ActionType, hint fwk.QueueingHintFn) fwk.ClusterEventWithHint {
		return fwk.ClusterEventWithHint{Event: fwk.ClusterEvent{Resource: resource, ActionType: action}, QueueingHintFn: hint}
	}
	return []fwk.ClusterEventWithHint{
		on(fwk.Node, fwk.Add|fwk.Delete|fwk.UpdateNodeAllocatable|fwk.UpdateNodeLabel|fwk.UpdateNodeTaint|fwk.UpdateNodeCondition, nil),
		on(fwk.Node, fwk.UpdateNodeAnnotation, queueIf(func(_ *v1.Pod, old, node *v1.Node) bool {
			return old.Annotations[podinfo.MemoryCeiling] != node.Annotations[podinfo.MemoryCeiling]
		})),
		on(fwk.AssignedPod, fwk.Delete|fwk.UpdatePodScaleDown, nil),
		on(fwk.AssignedPod, fwk.Update, queueIf(func(held, old, other *v1.Pod) bool {
			return podinfo.IsLive(old) && !podinfo.IsLive(other) && sameWorkload(held, other)
		})),
		on(fwk.TargetPod, fwk.Update, queueIf(func(_, old, pod *v1.Pod) bool {
			return !maps.Equal(old.Annotations, pod.Annotations) || old.Generation != pod.Generation
		})),
	}, nil
}

func queueIf[T comparable](frees func(held *v1.Pod, old, now T) bool) fwk.QueueingHintFn {
	return func(_ klog.Logger, held *v1.Pod, oldObject, newObject any) (fwk.QueueingHint, error) {
		var none T
		old, now, err := schedutil.As[T](oldObject, newObject)
		if err != nil || old == none || now == none || frees(held, old, now) {
			return fwk.Queue, err
		}
		return fwk.QueueSkip, nil
	}
}

func sameWorkload(a, b *v1.Pod) bool {
	of := func(pod *v1.Pod) podinfo.Workload {
		rules, _ := podinfo.Rules(pod, nil)
		return podinfo.WorkloadOf(pod, rules)
	}
	return a.Namespace == b.Namespace && of(a) == of(b)
}

// Run wakes held pods until the context ends. Only the leader calls it.
func (p *Placer) Run(ctx context.Context) {
	ticks := time.NewTicker(tick)
	defer ticks.Stop()
	// Samples also grow stale, and then none comes to say so.
	intervals := time.NewTicker(p.args.Usage.Interval)
	defer intervals.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks.C:
			nowMs := p.now().UnixMilli()
			p.wake(ctx, func(h *Held) bool { return h.retryMs <= nowMs && !h.timedOut.Swap(true) })
			p.publishHeld()
		case <-p.sampled:
			intervals.Reset(p.args.Usage.Interval + tick)
			p.wake(ctx, p.roomCheck())
		case <-intervals.C:
			p.wake(ctx, p.roomCheck())
		}
	}
}

// wake skips the backoff, so it needs a cause for each pod.
func (p *Placer) wake(ctx context.Context, hasCause func(*Held) bool) {
	pods := map[string]*v1.Pod{}
	for _, h := range p.held.all() {
		if hasCause(h) {
			pods[string(h.Pod.UID)] = h.Pod
		}
	}
	if len(pods) > 0 {
		p.framework.Activate(klog.FromContext(ctx), pods)
	}
}

// roomCheck asks C whether one of the nodes that only the line refused would now admit a pod.
func (p *Placer) roomCheck() func(*Held) bool {
	var verdicts []cshim.Verdict
	return func(h *Held) bool {
		if len(h.overLine) == 0 {
			return false
		}
		figures, demand := h.figures, h.Demand
		demand.NowMs, demand.HeldSinceMs = p.now().UnixMilli(), h.lineSinceMs
		var err error
		p.fleet.Use(func(t *nodecache.Table) {
			t.Teach(h.Workload, &figures)
			p.args.Settings.Estimate(&figures, &demand)
			verdicts = slices.Grow(verdicts[:0], t.Board().Slots())[:t.Board().Slots()]
			err = t.Board().Admit(&demand, verdicts)
		})
		for slot := range h.overLine.all() {
			if err == nil && verdicts[slot]&(cshim.OverLine|cshim.Empty) == 0 {
				return true
			}
		}
		return false
	}
}
