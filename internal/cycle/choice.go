package cycle

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/klog/v2"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/report"
)

// nodesAsked bounds the work of finding what stood in a pod's way.
const nodesAsked = 100

// Chosen works out what is to be said of the pod's node. Bound says it.
func (c *Cycle) Chosen(ctx context.Context, node string) {
	c.env.Pending.Release(c.Pod.UID)
	slot, found := c.nodes.SlotOf(node)
	// A pod group reserves its pods a second time, when the snapshot has moved on.
	if !found || !c.nodes.Current() {
		return
	}
	if c.env.Args.Observe {
		observation := c.observe(slot)
		c.afterBind = append(c.afterBind, func() { c.reporter.Observed(c.Pod, observation) })
		return
	}
	if c.Demand.Overdue.On() {
		flags := cshim.PodWasOverdue
		note := fmt.Sprintf("The pod was held for headroom.maxHold, so it went to the coolest node that would take it. With it, %s is at %s.",
			node, c.load(slot, 0))
		if c.Placement.OnTrial.On() {
			flags |= cshim.PodWasOnTrial
			note += " Other pods have used more, but this one may not. The next like it waits until it has been measured."
			c.env.History.BeginTrial(c.Pod, c.nodes.Info(slot).Node())
		}
		c.env.Nodes.MarkOverdue(c.Pod.UID, flags)
		c.afterBind = append(c.afterBind, c.reporter.CountOverTheLine, func() { c.reporter.Warn(c.Pod, report.OverTheLine, note) })
	}
	if c.filters != nil {
		c.noteMiss(ctx, slot)
	}
}

// Bound sends the reports, now that they are true.
func (c *Cycle) Bound() {
	for _, send := range c.afterBind {
		send()
	}
}

func (c *Cycle) observe(slot int32) report.Observation {
	verdict := c.Verdicts[slot] & c.Placement.Refusing() &^ cshim.RuledOut
	if verdict&cshim.Curable != 0 {
		return report.OverLine(c.load(slot, verdict))
	}
	if verdict != 0 {
		return report.Refused(c.nodes.Name(slot), verdict)
	}
	switch by, loses := c.Outranked(slot, c.Placement.Best); {
	case loses && by.Rule == cshim.RuleGPUs:
		return report.OtherStrategy()
	case loses:
		return report.Outranked(c.nodes.Name(slot), c.nodes.Name(c.Placement.Best), by.Rule)
	}
	better, found := c.outscored(slot)
	switch {
	case !found:
		return report.Same()
	case c.env.Args.Settings.Strategy != cshim.Spread:
		return report.OtherStrategy()
	}
	return report.Outscored(c.nodes.Name(slot), c.nodes.Name(better))
}

func (c *Cycle) noteMiss(ctx context.Context, slot int32) {
	rule, firstChoice, err := c.Missed(c.Verdicts, slot)
	if err != nil {
		klog.FromContext(ctx).Error(err, "Cannot tell whether a pod got its first choice", "pod", klog.KObj(c.Pod))
	}
	if rule == cshim.RuleNone {
		return
	}
	c.afterBind = append(c.afterBind, func() { c.reporter.CountMiss(rule) })
	if !c.due(report.PreferenceNotMet, "") {
		return
	}
	wanted := "the nodes that best meet its preferences"
	if rule == cshim.RuleSplit {
		wanted = fmt.Sprintf("the pool %q that its split asks for", c.Rules.Pools()[c.Choice.First].Name())
	}
	note := fmt.Sprintf("The pod went to %s, outside %s: %s.", c.nodes.Name(slot), wanted, c.obstacles(ctx, firstChoice))
	c.afterBind = append(c.afterBind, func() { c.reporter.Warn(c.Pod, report.PreferenceNotMet, note) })
}

func (c *Cycle) obstacles(ctx context.Context, slots []int32) string {
	if len(slots) == 0 {
		return "it has no nodes"
	}
	asked := slots[:min(len(slots), nodesAsked)]
	counts := map[string]int{}
	for _, slot := range asked {
		status := c.filters.run(ctx, slot)
		if status.IsSuccess() {
			status = report.Refusal(c.Verdicts[slot] & (cshim.Curable | cshim.AtSplitMax))
		}
		if status.IsSuccess() {
			counts["node(s) had room, but a nomination, an extender or maxHold decided otherwise"]++
			continue
		}
		for _, reason := range status.Reasons() {
			counts[reason]++
		}
	}
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[reason], reason))
	}
	if len(asked) < len(slots) {
		return fmt.Sprintf("of the first %d of %d, %s", len(asked), len(slots), strings.Join(parts, ", "))
	}
	return fmt.Sprintf("of %d, %s", len(slots), strings.Join(parts, ", "))
}
