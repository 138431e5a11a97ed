package placer

import (
	"fmt"
	"strconv"
	"time"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/nodecache"
)

// The scheduler uses a status message as a format string, so nothing here has a percent sign.

var resourceWords = [cshim.Measured]string{cshim.Memory: "memory", cshim.CPU: "CPU"}

func (p *Placer) figures(slot int32) (node cshim.Node, figures cshim.Figures) {
	p.fleet.Use(func(t *nodecache.Table) { node, figures = t.Figures(slot) })
	return node, figures
}

// load gives a node's figures with the pod on it.
func (p *Placer) load(c *cycle, slot int32, r cshim.Resource) string {
	node, figures := p.figures(slot)
	percent := 100 * float64(figures.Projected[r]+c.demand.Estimate[r]) / float64(max(node.Allocatable[r], 1))
	return fmt.Sprintf("%.1f percent of its %s (used %s, projected %s, this pod %s, requested %s, allocatable %s)",
		percent, resourceWords[r], amount(r, figures.Used[r]), amount(r, figures.Projected[r]),
		amount(r, c.demand.Estimate[r]), amount(r, node.Requested[r]), amount(r, node.Allocatable[r]))
}

// overLine continues a sentence about a node that the line refuses.
func (p *Placer) overLine(c *cycle, slot int32, verdict cshim.Verdict) string {
	r := cshim.Memory
	if verdict&cshim.OverMemory == 0 {
		r = cshim.CPU
	}
	_, figures := p.figures(slot)
	line := fmt.Sprintf("over the %s line of %s percent", resourceWords[r], strconv.FormatFloat(float64(figures.CeilingBp[r])/100, 'f', -1, 64))
	switch {
	case c.verdicts[slot]&cshim.OverLine == 0:
		line += " once the pods nominated to it arrive"
	case c.demand.Overdue.On():
		line += " and over the looser one that follows maxHold"
	}
	return fmt.Sprintf("would be at %s, %s", p.load(c, slot, r), line)
}

func amount(r cshim.Resource, value int64) string {
	switch {
	case r == cshim.CPU:
		return fmt.Sprintf("%dm", value)
	case value >= 1<<30:
		return fmt.Sprintf("%.1fGi", float64(value)/(1<<30))
	}
	return fmt.Sprintf("%dMi", value>>20)
}

func moment(ms int64) string { return time.UnixMilli(ms).UTC().Format(time.RFC3339) }
