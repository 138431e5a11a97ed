package placer

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/klog/v2"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/metrics"
)

// nodesAsked bounds the work of finding what stood in a pod's way.
const nodesAsked = 100

var missedRules = map[cshim.Rule]string{cshim.RuleSplit: "split", cshim.RulePreferences: "preferences"}

// reportChoice readies the warnings for a pod that went past the line or missed its first choice.
func (p *Placer) reportChoice(ctx context.Context, c *cycle, slot int32) {
	node := p.fleet.Info(slot).Node().Name
	if c.demand.Overdue.On() {
		note := fmt.Sprintf("The pod was held for headroom.maxHold, so it went to the coolest node that would take it. With it, %s is at %s.",
			node, p.load(c, slot, cshim.Memory))
		c.afterBind = append(c.afterBind, func() {
			metrics.OverTheLine.WithLabelValues(p.profile()).Inc()
			p.warn(c.pod, overTheLine, "", note)
		})
	}
	if c.trial == nil {
		return
	}
	rule, firstChoice, err := p.sheet.Missed(c.verdicts, slot)
	if err != nil {
		klog.FromContext(ctx).Error(err, "Cannot tell whether a pod got its first choice", "pod", klog.KObj(c.pod))
	}
	if rule == cshim.RuleNone {
		return
	}
	c.afterBind = append(c.afterBind, func() { metrics.UnmetPreferences.WithLabelValues(p.profile(), missedRules[rule]).Inc() })
	if !p.due(c.subject(), preferenceNotMet, "") {
		return
	}
	wanted := "the nodes that best meet its preferences"
	if rule == cshim.RuleSplit {
		wanted = fmt.Sprintf("the pool %q that its split asks for", c.rules.Pools()[p.sheet.Choice.First].Name())
	}
	note := fmt.Sprintf("The pod went to %s, outside %s: %s.", node, wanted, p.obstacles(ctx, c, firstChoice))
	c.afterBind = append(c.afterBind, func() { p.warn(c.pod, preferenceNotMet, "", note) })
}

func (p *Placer) obstacles(ctx context.Context, c *cycle, slots []int32) string {
	if len(slots) == 0 {
		return "it has no nodes"
	}
	asked := slots[:min(len(slots), nodesAsked)]
	counts := map[string]int{}
	for _, slot := range asked {
		status := c.trial.filter(ctx, slot)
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
