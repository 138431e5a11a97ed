package cycle

import (
	"context"

	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/pending"
	"plimsoll.dev/plimsoll/internal/report"
)

// Hold notes a pod that found no node, and returns its message if Plimsoll is what holds it.
// The statuses are nil where the profile has left PostFilter out.
func (c *Cycle) Hold(ctx context.Context, statuses fwk.NodeToStatusReader) (message string, err error) {
	hold, err := c.diagnose(ctx, statuses)
	if err != nil || hold.Reason() == 0 && hold.WaitUntilMs == 0 {
		c.env.Pending.Release(c.Pod.UID)
		return "", err
	}
	now := c.env.Now()
	h := &pending.Held{
		Pod: c.Pod, Rules: c.Rules, Workload: c.Workload, Likes: c.likes, Figures: c.Placement.Pod,
		Demand: c.Demand, Choice: c.Choice, Hold: hold, AwaitedTerms: c.awaitedTerms(), Since: now, Tried: now,
		Numbering: c.nodes.Numbering, OverLine: c.refusedByLine(),
	}
	for slot, verdict := range c.refusals {
		if verdict != 0 {
			h.Refused.Add(slot)
		}
	}
	if hold.Reason() != 0 {
		c.reporter.CountRefusal(hold.Reason())
		h.Message, h.Cause = c.holdMessage(hold)
	}
	// A new message is a write to the pod, and figures drift with every sample.
	if old := c.env.Pending.Get(c.Pod.UID); old != nil && old.Cause == h.Cause {
		h.Message = old.Message
	}
	c.env.Pending.Keep(h, c.samples)
	return h.Message, nil
}

func (c *Cycle) refusedByLine() (slots pending.Slots) {
	for slot, verdict := range c.refusals {
		if verdict != 0 && verdict&^cshim.Curable == 0 {
			slots.Add(slot)
		}
	}
	return slots
}

// FoundNoNode is true if C looked for a feasible node in vain.
func (c *Cycle) FoundNoNode() bool { return c.filters != nil && c.Placement.Best < 0 }

// diagnose first narrows the refusals to the nodes that nothing else stands against.
func (c *Cycle) diagnose(ctx context.Context, statuses fwk.NodeToStatusReader) (hold cshim.Hold, err error) {
	var refused []int32
	for slot := range int32(len(c.refusals)) {
		if statuses == nil && c.nodes.Info(slot) != nil {
			c.refusals[slot] = c.Verdicts[slot] & c.Placement.Refusing()
		} else if c.refusals[slot] != 0 && !refusedByPlimsoll(statuses.Get(c.nodes.Name(slot))) {
			c.refusals[slot] = 0 // it came from one of preemption's tries
		}
		if c.refusals[slot] != 0 {
			refused = append(refused, slot)
		}
	}
	if len(refused) > 0 && (statuses == nil || !c.filtersLast()) {
		c.dropRefusedByStock(ctx, refused)
	}
	err = c.withTable(func() (err error) {
		hold, err = c.Diagnose(c.refusals)
		return err
	})
	return hold, err
}

// filtersLast says whether a node that Plimsoll refused has passed all the other filters.
func (c *Cycle) filtersLast() bool {
	enabled := c.env.Framework.Plugins().Filter.Enabled
	return len(enabled) > 0 && enabled[len(enabled)-1].Name == args.PluginName
}

func (c *Cycle) dropRefusedByStock(ctx context.Context, refused []int32) {
	if c.filters == nil {
		c.runPreFilters(ctx, framework.NewCycleState())
	}
	if c.filters != nil {
		c.filters.try(ctx, refused)
	}
	for _, slot := range refused {
		if c.filters == nil || !c.filters.allowedByStock(slot) {
			c.refusals[slot] = 0
		}
	}
}

func (c *Cycle) holdMessage(hold cshim.Hold) (message, cause string) {
	switch {
	case hold.Reason() == cshim.AtSplitMax:
		message = report.HeldAtSplitMax
	case hold.Reason() == cshim.NotFirstChoice && c.AwaitedWeight > 0:
		message = report.Waits("", hold.WaitUntilMs)
	case hold.Reason() == cshim.NotFirstChoice:
		message = report.Waits(c.Rules.Pools()[c.Choice.First].Name(), hold.WaitUntilMs)
	default:
		return c.load(hold.Coolest, c.refusals[hold.Coolest]).Held(hold.LineSinceMs, c.Demand.NowMs)
	}
	return message, message
}

// load describes a node with the pod on it, in the resource that a verdict is about.
func (c *Cycle) load(slot int32, verdict cshim.Verdict) report.Load {
	r := cshim.Memory
	if (verdict & cshim.Curable).Reason() == cshim.OverCPU {
		r = cshim.CPU
	}
	return report.Load{
		Node: c.env.Nodes.Figures(c.nodes.Name(slot)), Resource: r, Size: c.Placement.Sizes[r], Like: c.likes.Like.By, Fallback: c.likes.Fallback.By,
		Overdue: c.Demand.Overdue.On(), ByNominated: c.Verdicts[slot]&cshim.Curable == 0,
	}
}

func refusedByPlimsoll(status *fwk.Status) bool {
	return status != nil && status.Plugin() == args.PluginName
}
