package placer

import (
	"context"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/internal/nodecache"
)

// PreScore has C score all the feasible nodes in one call.
func (p *Placer) PreScore(ctx context.Context, state fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo) *fwk.Status {
	if p.args.Observe {
		return p.preScoreAsStock(ctx, state, pod, nodes)
	}
	v := viewOf(state)
	if v == nil || v.cycle != p.latest {
		return fwk.NewStatus(fwk.Skip)
	}
	p.slots = p.slots[:0]
	for _, info := range nodes {
		if slot, _, found := p.fleet.Slot(info); found {
			p.slots = append(p.slots, slot)
		}
	}
	var scores []int32
	var err error
	p.fleet.Use(func(*nodecache.Table) { scores, err = p.sheet.Score(p.slots) })
	if err != nil {
		klog.FromContext(ctx).Error(err, "Cannot score nodes", "pod", klog.KObj(pod))
		return fwk.NewStatus(fwk.Skip)
	}
	if len(p.scores) < len(v.verdicts) {
		p.scores = make([]int32, len(v.verdicts))
	}
	for i, slot := range p.slots {
		p.scores[slot] = scores[i]
	}
	return nil
}

// Score is a look-up.
func (p *Placer) Score(ctx context.Context, state fwk.CycleState, pod *v1.Pod, info fwk.NodeInfo) (int64, *fwk.Status) {
	if p.args.Observe {
		return p.scoreAsStock(ctx, state, pod, info)
	}
	if slot, _, found := p.fleet.Slot(info); found && int(slot) < len(p.scores) {
		return int64(p.scores[slot]), nil
	}
	return 0, nil
}

// ScoreExtensions implements fwk.ScorePlugin.
func (*Placer) ScoreExtensions() fwk.ScoreExtensions { return nil }
