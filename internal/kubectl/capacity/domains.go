package capacity

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
)

// nodeKinds sorts nodes into those that a pod's spread rules cannot tell apart while they have none
// of its pods. All that such a node tells the filter is that its domains exist, and one of a kind can say that.
type nodeKinds struct {
	numbers map[string]int
	byHost  []int
}

type nodeKindsKey struct {
	reach *reach // which settles the nodes that count
	keys  string
}

// spreadNodes adds one node of each kind to those that have related pods. It is nil for a pod with no hard spread rule.
func (p *plan) spreadNodes(it *item, related []fwk.NodeInfo) []fwk.NodeInfo {
	var keys []string
	for _, t := range it.terms {
		if t.kind == requiredSpread {
			keys = append(keys, t.key)
		}
	}
	if keys == nil {
		return nil
	}
	kinds := p.nodeKindsOf(it, keys)
	nodes, shown := slices.Clip(related), make([]bool, len(kinds.numbers))
	for i, kind := range kinds.byHost {
		if !shown[kind] && p.loads[i].Fate != cshim.FateGivenUp && len(p.hosts[i].related.pods) == 0 {
			nodes, shown[kind] = append(nodes, &p.hosts[i].related), true
		}
	}
	p.spend(len(nodes)*stepsPerNode + len(p.hosts)/nodesPerStep)
	return nodes
}

func (p *plan) nodeKindsOf(it *item, keys []string) *nodeKinds {
	id := nodeKindsKey{p.reachOf(it), fmt.Sprintf("%q", keys)}
	if p.nodeKinds[id] == nil {
		p.nodeKinds[id] = &nodeKinds{numbers: map[string]int{}}
	}
	kinds, affinity := p.nodeKinds[id], nodeaffinity.GetRequiredNodeAffinity(it.Pod)
	for _, h := range p.hosts[len(kinds.byHost):] {
		node := h.info.Node()
		selected, _ := affinity.Match(node)
		kind := fmt.Sprint(selected, workload.BarringTaint(it.Pod, node) == "")
		for _, key := range keys {
			value, has := node.Labels[key]
			if key == v1.LabelHostname {
				value = ""
			}
			kind += fmt.Sprintf(" %t %q", has, value)
		}
		if _, known := kinds.numbers[kind]; !known {
			kinds.numbers[kind] = len(kinds.numbers)
		}
		kinds.byHost = append(kinds.byHost, kinds.numbers[kind])
		p.spend(2 * stepsPerNode)
	}
	return kinds
}
