package plugin

import (
	"context"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/cycle"
	"plimsoll.dev/plimsoll/internal/profile"
	"plimsoll.dev/plimsoll/internal/upstream"
)

// No hook returns an error: that would mark the pod SchedulerError, which no autoscaler acts on.

// PreFilter has C weigh every node, and narrows the cycle to the best feasible ones.
func (p *plimsoll) PreFilter(ctx context.Context, state fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo) (*fwk.PreFilterResult, *fwk.Status) {
	if refusal := p.refuseClaims(pod); refusal != nil {
		return nil, refusal
	}
	if cycle.IsTrial(state) {
		return nil, nil
	}
	narrow := func(others upstream.PreFiltered) upstream.Narrowing {
		return p.run(ctx, state, pod, nodes, &others, 0).Narrowing()
	}
	if upstream.AfterPreFilters(state, narrow) {
		return nil, nil
	}
	// Without Attach, the cycle runs the other PreFilter plugins a second time if it needs their filters.
	return p.run(ctx, state, pod, nodes, nil, 0).Narrowing().Shortlist, nil
}

// run returns nil for a pod that is left to the stock rules.
func (p *plimsoll) run(ctx context.Context, state fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo, others *upstream.PreFiltered, flags cshim.PlacementFlags) *cycle.Cycle {
	p.Lead()
	if pod.Spec.NodeName != "" || len(nodes) == 0 { // a bound pod comes here to be resized
		return nil
	}
	c, err := p.Run(ctx, state, pod, nodes, others, flags)
	if err != nil {
		klog.FromContext(ctx).Error(err, "Leaving a pod to the stock rules", "pod", klog.KObj(pod))
		return nil
	}
	p.markRise(state, pod)
	// With no PostFilter nothing would wake the pod, and maxHold would never begin.
	if c.FoundNoNode() && !profile.Has(p.Framework.Plugins().PostFilter) {
		p.hold(ctx, c, nil)
	}
	return c
}

// hookOf runs the cycle now if the profile has left PreFilter out. The first node's goroutine does it for all.
func (p *plimsoll) hookOf(ctx context.Context, state fwk.CycleState, pod *v1.Pod) cycle.Hook {
	if hook := cycle.HookOf(state); hook != nil || profile.Has(p.Framework.Plugins().PreFilter) {
		return hook
	}
	p.starting.Lock()
	defer p.starting.Unlock()
	if nodes, err := p.Framework.SnapshotSharedLister().NodeInfos().List(); err == nil && cycle.HookOf(state) == nil {
		p.run(ctx, state, pod, nodes, nil, cshim.CannotNarrow)
	}
	return cycle.HookOf(state)
}

// PreFilterExtensions implements fwk.PreFilterPlugin.
func (*plimsoll) PreFilterExtensions() fwk.PreFilterExtensions { return nil }

// Filter holds the line, split-max and wait, and keeps warm nodes out of the vote.
func (p *plimsoll) Filter(ctx context.Context, state fwk.CycleState, pod *v1.Pod, info fwk.NodeInfo) *fwk.Status {
	if refusal := p.refuseClaims(pod); refusal != nil { // the profile may have left PreFilter out
		return refusal
	}
	if riseOf(state, pod).cloned {
		return fwk.NewStatus(fwk.UnschedulableAndUnresolvable, "node(s) will be tried again with the pod's requests as written")
	}
	if hook := p.hookOf(ctx, state, pod); hook != nil {
		return hook.Filter(info)
	}
	return nil
}

// PostFilter notes a pod that found no node, and adds the figures to its message. It makes no room.
func (p *plimsoll) PostFilter(ctx context.Context, state fwk.CycleState, pod *v1.Pod, statuses fwk.NodeToStatusReader) (*fwk.PostFilterResult, *fwk.Status) {
	if riseOf(state, pod).made {
		p.Resizer.TakeBackRise(pod)
		return nil, fwk.NewStatus(fwk.Unschedulable, "Plimsoll will try it again with its requests as written")
	}
	if c := cycle.Of(state); c != nil {
		if message := p.hold(ctx, c, statuses); message != "" {
			return nil, fwk.NewStatus(fwk.Unschedulable, message)
		}
	}
	return nil, fwk.NewStatus(fwk.Unschedulable)
}

func (p *plimsoll) hold(ctx context.Context, c *cycle.Cycle, statuses fwk.NodeToStatusReader) (message string) {
	if p.Args.Observe {
		return ""
	}
	message, err := c.Hold(ctx, statuses)
	if err != nil {
		klog.FromContext(ctx).Error(err, "Cannot tell what holds a pod", "pod", klog.KObj(c.Pod))
	}
	return message
}

// PreScore has C score all the feasible nodes in one call.
func (p *plimsoll) PreScore(ctx context.Context, state fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo) *fwk.Status {
	c, _ := p.hookOf(ctx, state, pod).(*cycle.Cycle)
	if c == nil {
		return fwk.NewStatus(fwk.Skip)
	}
	if err := c.PreScore(nodes, p.StockScores.For(ctx, state, pod, nodes)); err != nil {
		klog.FromContext(ctx).Error(err, "Cannot score nodes", "pod", klog.KObj(pod))
		return fwk.NewStatus(fwk.Skip)
	}
	return nil
}

// Score is the capacity ratio, with the votes that Plimsoll casts for the stock plugins.
func (p *plimsoll) Score(ctx context.Context, state fwk.CycleState, pod *v1.Pod, info fwk.NodeInfo) (int64, *fwk.Status) {
	if p.Args.Observe && !profile.Has(p.Framework.Plugins().PreScore) {
		return 0, nil
	}
	if c, _ := p.hookOf(ctx, state, pod).(*cycle.Cycle); c != nil {
		return c.Score(info), nil
	}
	return 0, nil
}

// ScoreExtensions implements fwk.ScorePlugin.
func (*plimsoll) ScoreExtensions() fwk.ScoreExtensions { return nil }
