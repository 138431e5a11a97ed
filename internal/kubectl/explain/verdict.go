package explain

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
)

// The rules by which a node wins or loses. A stock filter goes by its plugin's name.
const (
	chosen      = "Chosen"
	tied        = "Tied"
	score       = "Score"
	shortlist   = "Shortlist"
	warmth      = "WarmNode"
	gpus        = "GPUs"
	apart       = "Apart"
	poolSpread  = "PoolSpread"
	spread      = "Spread"
	taints      = "SoftTaints"
	preferences = "Preferences"
	split       = "Split"
	memoryLine  = "MemoryLine"
	cpuLine     = "CPULine"
	wait        = "Wait"
	splitMax    = "SplitMax"
)

// rulesByRank lists them from the winner outwards. The stock filters come after.
var rulesByRank = []string{chosen, tied, score, shortlist, warmth, gpus, apart, poolSpread, spread, taints, preferences, split, memoryLine, cpuLine, wait, splitMax}

// verdict returns the rule that settled a node's outcome under Plimsoll, and its figures in a few words.
func (c *comparison) verdict(node string) (rule, words string) {
	if status := c.plimsoll.refused[node]; status != nil {
		if status.Plugin() == args.PluginName {
			return c.refusal(node)
		}
		if status.Plugin() == names.TaintToleration { // whose own message keeps the key to itself
			return status.Plugin(), "has the taint " + workload.BarringTaint(c.pod, c.cluster.Node(node))
		}
		return status.Plugin(), stockWords.Replace(strings.Join(slices.Sorted(slices.Values(status.Reasons())), ", "))
	}
	best := c.plimsoll.Node
	own, top := c.plimsoll.scores[node], c.plimsoll.scores[best]
	if node == best && top != nil {
		return chosen, fmt.Sprintf("chosen: score %d", top.TotalScore)
	}
	if node == best {
		return chosen, "chosen"
	}
	if rule, words, loses := c.outranking(node, best); loses {
		return rule, words
	}
	switch {
	case best == c.pod.Status.NominatedNodeName:
		return shortlist, "not the nominated node"
	case c.details != nil && c.details.Demand.Overdue.On():
		return shortlist, "not the coolest"
	case own == nil || top == nil:
		return shortlist, "off the shortlist of the best scores"
	case own.TotalScore == top.TotalScore:
		return tied, fmt.Sprintf("as good: score %d", own.TotalScore)
	}
	return score, fmt.Sprintf("score %d against %d", own.TotalScore, top.TotalScore)
}

// shortfall gives the figures for a node that lacks only unrequested memory or CPU.
func (c *comparison) shortfall(node string) string {
	status := c.plimsoll.refused[node]
	if status == nil || c.details == nil {
		return ""
	}
	var parts []string
	for _, reason := range status.Reasons() {
		r, measured := map[string]cshim.Resource{"Insufficient memory": cshim.Memory, "Insufficient cpu": cshim.CPU}[reason]
		if !measured {
			return ""
		}
		f := c.figures[node]
		parts = append(parts, fmt.Sprintf("%s unrequested, needs %s", amounts[r](max(f.Allocatable[r]-f.Requested[r], 0)), amounts[r](c.details.Demand.Request[r])))
	}
	return strings.Join(parts, "; ")
}

// Upstream words its reasons for a count of nodes.
var stockWords = strings.NewReplacer("node(s) were ", "is ", "node(s) had ", "has ", "node(s) didn't ", "doesn't ", "node(s) ", "",
	"Insufficient ", "too little unrequested ", "Too many pods", "has too many pods", "Pod's", "the pod's")

func (c *comparison) refusal(node string) (rule, words string) {
	switch verdict := c.details.Refusal(node); {
	case verdict&cshim.AtSplitMax != 0:
		pool := c.details.Pool(node)
		return splitMax, fmt.Sprintf("%s is at its split-max of %d", c.poolName(pool), c.details.Rules.Pools()[pool].Max)
	case verdict&cshim.NotFirstChoice != 0:
		return wait, "passed over while it waits"
	case verdict&cshim.OverMemory != 0:
		return memoryLine, "over the memory line of " + screen.Line(c.figures[node].CeilingBp[cshim.Memory])
	}
	return cpuLine, fmt.Sprintf("CPU at %s, over the line of %s", c.projectedPercent(node, cshim.CPU), screen.Line(c.figures[node].CeilingBp[cshim.CPU]))
}

func (c *comparison) outranking(node, rival string) (rule, words string, loses bool) {
	if c.details == nil {
		return "", "", false
	}
	by, loses := c.details.Outranked(node, rival)
	if !loses {
		return "", "", false
	}
	own, other := c.details.Value(by.Column, node), c.details.Value(by.Column, rival)
	switch by.Rule {
	case cshim.RuleSplit:
		return split, "split: the next seat is in " + c.poolName(c.details.Pool(rival)), true
	case cshim.RulePreferences:
		return preferences, fmt.Sprintf("preferences: %d against %d", -own, -other), true
	case cshim.RuleTaints:
		return taints, fmt.Sprintf("PreferNoSchedule taints: %d against %d", own, other), true
	case cshim.RuleApart:
		return apart, "apart: one failure could take all of its replicas", true
	case cshim.RuleGPUs:
		return gpus, "GPUs: another node's are fuller", true
	case cshim.RuleWarmth:
		return warmth, c.warmthOf(node), true
	case cshim.RuleSpread:
		if own, counts := c.details.Matches(by.Term, node); counts {
			other, _ := c.details.Matches(by.Term, rival)
			return spread, fmt.Sprintf("spread: %s in its domain against %d", screen.Count(int(own), "pod"), other), true
		}
		return spread, "spread: in no domain of the rule", true
	}
	return poolSpread, fmt.Sprintf("spread within its pool: %s against %d", screen.Count(int(own), "pod"), other), true
}

// warmthOf speaks of the resource in which the node is fuller.
func (c *comparison) warmthOf(node string) string {
	f := c.figures[node]
	full := func(r cshim.Resource) float64 {
		return float64(f.Peak[r]+c.details.Demand.Estimate[r]) / float64(max(f.Allocatable[r], 1))
	}
	switch {
	case f.Usage.AtMs == 0:
		return "warm: with no figure, it counts as the median node"
	case full(cshim.CPU) > full(cshim.Memory):
		return fmt.Sprintf("warm: its peak is %s of its CPU", screen.Percent(f.Peak[cshim.CPU], f.Allocatable[cshim.CPU]))
	}
	return fmt.Sprintf("warm: its peak is %s, against a line of %s", screen.Percent(f.Peak[cshim.Memory], f.Allocatable[cshim.Memory]), screen.Line(f.CeilingBp[cshim.Memory]))
}

func (c *comparison) poolName(pool int32) string { return poolName(c.details.Rules, pool) }

func poolName(rules *cshim.Rules, pool int32) string {
	if pools := rules.Pools(); int(pool) < len(pools) {
		return pools[pool].Name()
	}
	return "<no pool>"
}
