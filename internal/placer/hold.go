package placer

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/metrics"
	"plimsoll.dev/plimsoll/internal/nodecache"
)

// heldByLine begins the message of a pod that the line holds. A new scheduler process looks for it.
const heldByLine = "Plimsoll holds the pod at the line"

var reasonLabels = map[cshim.Verdict]string{
	cshim.OverMemory: "memory_line", cshim.OverCPU: "cpu_line", cshim.AtSplitMax: "split_max", cshim.NotFirstChoice: "wait",
}

// PostFilter notes a pod that found no node, and adds the figures to its message. It makes no room.
func (p *Placer) PostFilter(ctx context.Context, state fwk.CycleState, pod *v1.Pod, statuses fwk.NodeToStatusReader) (*fwk.PostFilterResult, *fwk.Status) {
	silent := fwk.NewStatus(fwk.Unschedulable)
	v := viewOf(state)
	if v == nil || v.cycle != p.latest || p.args.Observe {
		return nil, silent
	}
	hold, err := p.diagnose(v.cycle, statuses)
	if err != nil {
		klog.FromContext(ctx).Error(err, "Cannot tell what holds a pod", "pod", klog.KObj(pod))
	}
	if hold.Reason() == 0 && hold.WaitUntilMs == 0 {
		p.held.release(pod.UID)
		return nil, silent
	}
	p.held.keep(p.heldPod(v.cycle, hold))
	if hold.Reason() == 0 {
		return nil, silent
	}
	metrics.Refusals.WithLabelValues(p.profile(), reasonLabels[hold.Reason()]).Inc()
	return nil, fwk.NewStatus(fwk.Unschedulable, p.holdMessage(v.cycle, hold))
}

// diagnose first drops the refusals that came from preemption's trials. Plimsoll filters last, so
// what is left are the nodes that nothing else stands against.
func (p *Placer) diagnose(c *cycle, statuses fwk.NodeToStatusReader) (hold cshim.Hold, err error) {
	for slot, verdict := range c.refusals {
		if verdict == 0 {
			continue
		}
		if status := statuses.Get(p.fleet.Info(int32(slot)).Node().Name); status == nil || status.Plugin() != Name {
			c.refusals[slot] = 0
		}
	}
	hold = cshim.Hold{WaitUntilMs: p.sheet.WaitUntilMs, LineSinceMs: p.held.lineSinceMs(c.pod)}
	p.fleet.Use(func(t *nodecache.Table) { err = t.Board().Diagnose(&c.demand, c.refusals, &hold) })
	return hold, err
}

func (p *Placer) heldPod(c *cycle, hold cshim.Hold) *Held {
	now := p.now()
	h := &Held{
		Pod: c.pod, Rules: c.rules, Workload: c.workload, Reason: hold.Reason(), Demand: c.demand,
		Choice: p.sheet.Choice, WaitUntilMs: hold.WaitUntilMs, AwaitedTerms: p.awaitedTerms(c.pod), Since: now, Tried: now,
		figures: c.figures, lineSinceMs: hold.LineSinceMs, retryMs: hold.RetryMs,
	}
	for slot, verdict := range c.refusals {
		if verdict != 0 {
			h.refused.add(slot)
		}
		if verdict != 0 && verdict&^cshim.OverLine == 0 {
			h.overLine.add(slot)
		}
	}
	return h
}

func (p *Placer) holdMessage(c *cycle, hold cshim.Hold) string {
	switch hold.Reason() {
	case cshim.AtSplitMax:
		return "Plimsoll holds the pod: each pool that has room has reached its split-max."
	case cshim.NotFirstChoice:
		awaited, until := "a node that meets its heaviest node affinity term", "for as long as it takes"
		if p.sheet.AwaitedWeight == 0 {
			awaited = fmt.Sprintf("room in the pool %q", c.rules.Pools()[p.sheet.Choice.First].Name())
		}
		if hold.WaitUntilMs != cshim.Forever {
			until = "until " + moment(hold.WaitUntilMs)
		}
		return fmt.Sprintf("Plimsoll holds the pod: it waits for %s, %s.", awaited, until)
	}
	return fmt.Sprintf("%s: the coolest node, %s, %s.", heldByLine, p.fleet.Info(hold.Coolest).Node().Name,
		p.overLine(c, hold.Coolest, c.refusals[hold.Coolest]))
}
