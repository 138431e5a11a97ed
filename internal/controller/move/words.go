package move

import (
	"fmt"
	"strconv"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// causeNames are label values of a metric, and are stored on pods.
var causeNames = map[cshim.Cause]string{
	cshim.CauseSplit:      "split",
	cshim.CausePreference: "preference",
	cshim.CauseSpread:     "spread",
	cshim.CauseApart:      "apart",
	cshim.CauseHotNode:    "hot_node",
	cshim.CauseEmptyNode:  "empty_node",
}

func causeNamed(name string) cshim.Cause {
	for cause := range causeNames {
		if causeNames[cause] == name {
			return cause
		}
	}
	return cshim.CauseUnknown
}

var disappointments = map[cshim.Cause]string{
	cshim.CauseSplit:      "The last eviction brought this workload no nearer to its split",
	cshim.CausePreference: "The last evictions brought this workload no nearer to its preferences",
	cshim.CauseSpread:     "The last evictions brought this workload no nearer to its spread",
	cshim.CauseApart:      "The last evictions left this workload no further apart",
	cshim.CauseHotNode:    "The last pod evicted from a hot node was not replaced on another",
	cshim.CauseEmptyNode:  "The last pod evicted to empty a node was not replaced on another",
}

var resourceNames = [cshim.Measured]string{cshim.Memory: "memory", cshim.CPU: "CPU"}

func amount(r cshim.Resource, value int64) string {
	switch {
	case r == cshim.CPU:
		return fmt.Sprintf("%dm", value)
	case value >= 1<<30:
		return fmt.Sprintf("%.2fGi", float64(value)/(1<<30))
	}
	return fmt.Sprintf("%dMi", value>>20)
}

func (p *pass) resourceOver(node int32) cshim.Resource { return max(p.Nodes[node].Over, cshim.Memory) }

// load continues a sentence about a node that is over its line.
func (p *pass) load(node int32) string {
	n, r := &p.Nodes[node], p.resourceOver(node)
	return fmt.Sprintf("uses %.1f percent of its %s (%s of %s), over its line of %s percent",
		100*float64(n.Used[r])/float64(max(n.Allocatable[r], 1)), resourceNames[r], amount(r, n.Used[r]), amount(r, n.Allocatable[r]),
		strconv.FormatFloat(float64(n.CeilingBp[r])/100, 'f', -1, 64))
}

// aim continues "to ...".
func (p *pass) aim(pod int32, cause cshim.Cause) string {
	source := p.Pods[pod].Node
	switch cause {
	case cshim.CauseHotNode:
		return fmt.Sprintf("relieve node %s, which %s", p.nodes[source].Name, p.load(source))
	case cshim.CauseEmptyNode:
		if !p.Nodes[source].Spare.On() {
			return "finish emptying node " + p.nodes[source].Name
		}
		return fmt.Sprintf("free node %s, whose pods would all fit on other nodes", p.nodes[source].Name)
	case cshim.CauseSplit:
		return "bring the split back"
	case cshim.CauseSpread:
		return "restore its spread"
	case cshim.CauseApart:
		return "keep its workload on two nodes, and in two zones"
	}
	return "meet its preferences"
}

// purpose is the aim of a move, and what it gains.
func (p *pass) purpose(move cshim.Move) string {
	aim, pod, target := p.aim(move.Pod, move.Cause), &p.Pods[move.Pod], p.nodes[move.Target]
	switch move.Cause {
	case cshim.CauseHotNode:
		r := p.resourceOver(pod.Node)
		return fmt.Sprintf("%s: this frees %s", aim, amount(r, pod.Used[r]))
	case cshim.CauseSplit:
		w := p.workloads[pod.Workload]
		return fmt.Sprintf("%s: pool %s has room again, and the split is short of %d replicas",
			aim, podinfo.Quote(podinfo.PoolLabel(target, w.split.SplitBy())), p.Workloads[w.index].Counts.Owed)
	case cshim.CauseSpread:
		return fmt.Sprintf("%s: node %s has too many of its replicas in its domain, and node %s too few", aim, p.nodes[pod.Node].Name, target.Name)
	case cshim.CausePreference:
		return fmt.Sprintf("%s: node %s meets them better than node %s", aim, target.Name, p.nodes[pod.Node].Name)
	}
	return aim
}
