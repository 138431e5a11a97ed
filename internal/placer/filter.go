package placer

import (
	"context"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/nodecache"
)

// Filter holds the hard parts: the line, split-max and wait. For the snapshot's own nodes it is a look-up.
func (p *Placer) Filter(ctx context.Context, state fwk.CycleState, _ *v1.Pod, info fwk.NodeInfo) *fwk.Status {
	v := viewOf(state)
	if v == nil || (p.args.Observe && !v.trying) {
		return nil
	}
	if v.allClear && v.cycle == p.latest && p.fleet.Unchanged(info) {
		return nil
	}
	slot, exact, found := p.fleet.Slot(info)
	if !found || int(slot) >= len(v.verdicts) {
		return nil
	}
	verdict := v.verdicts[slot]
	if !exact || v.cycle != p.latest {
		line, err := p.fleet.AdmitOn(nodecache.Clone{Slot: slot, Info: info, Idle: v.idle}, &v.demand)
		if err != nil {
			klog.FromContext(ctx).Error(err, "Cannot hold the line", "node", klog.KObj(info.Node()))
		}
		verdict = verdict&^cshim.OverLine | line&cshim.OverLine
		if v.sparesVictims && !v.trying {
			verdict |= cshim.NotFirstChoice // so that preemption finds nothing to gain
		}
	}
	if v.trying {
		return refusal(verdict & refusing &^ cshim.NotFirstChoice) // the search bars those itself, or means to try them
	}
	if verdict &= v.refusing; verdict != 0 && v.refusals[slot] == 0 {
		v.refusals[slot] = verdict
	}
	return refusal(verdict)
}

// refusal is worded alike for every node, since the scheduler counts equal messages together.
// Only the line can be helped by preemption.
func refusal(verdict cshim.Verdict) *fwk.Status {
	switch {
	case verdict&cshim.AtSplitMax != 0:
		return fwk.NewStatus(fwk.UnschedulableAndUnresolvable, "node(s) were in a pool that has reached the pod's split-max")
	case verdict&cshim.NotFirstChoice != 0:
		return fwk.NewStatus(fwk.UnschedulableAndUnresolvable, "node(s) were passed over while the pod waits for its first choice")
	case verdict&cshim.OverMemory != 0:
		return fwk.NewStatus(fwk.Unschedulable, "node(s) would be over the memory line")
	case verdict&cshim.OverCPU != 0:
		return fwk.NewStatus(fwk.Unschedulable, "node(s) would be over the CPU line")
	}
	return nil
}
