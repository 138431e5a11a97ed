package standin

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// A group is the requests that ask the same of a node, and the existing nodes that offer it.
type group struct {
	wanted           selector
	tolerations      []v1.Toleration
	sinceMs, triedMs int64   // the earliest of its requests
	matches          [][]int // for each term, indexes of nodes

	onlyNew  selector // wanted, less the nodes that are excluded
	newestMs int64    // when the newest of those was created
}

func (g *group) match(nodes []*v1.Node) {
	g.matches = make([][]int, len(g.wanted))
	for t, requirements := range g.wanted {
		holds := podinfo.Selects(selector{requirements}.nodeSelector())
		for i, node := range nodes {
			if barring, _ := podinfo.Untolerated(g.tolerations, node); barring == 0 && holds(node) {
				g.matches[t] = append(g.matches[t], i)
			}
		}
	}
}

// excludeNodes keeps each group's stand-ins off the nodes that its pods have been tried on, and returns
// those nodes. An autoscaler adds a node only for a stand-in that fits no existing one.
func (c *Controller) excludeNodes(groups []*group, nodes []*v1.Node, nowMs int64) []*v1.Node {
	candidates, matched := make([]cshim.CandidateNode, len(nodes)), make([]bool, len(nodes))
	for i, node := range nodes {
		taintsChangedMs, occupied := c.watch.node(node.Name)
		candidates[i] = cshim.CandidateNode{
			CreatedMs: node.CreationTimestamp.UnixMilli(), OpenedMs: taintsChangedMs, SinceMs: nowMs, TriedMs: nowMs,
			Occupied: cshim.FlagOf(occupied), Shut: cshim.FlagOf(c.excluded.Has(node.UID)),
		}
	}
	for _, group := range groups {
		group.match(nodes)
		for _, i := range slices.Concat(group.matches...) {
			candidates[i].SinceMs, candidates[i].TriedMs = min(candidates[i].SinceMs, group.sinceMs), min(candidates[i].TriedMs, group.triedMs)
			matched[i] = true
		}
	}
	cshim.ShutOut(candidates, nowMs)

	var excluded []*v1.Node
	clear(c.excluded)
	for i, node := range nodes {
		if matched[i] && candidates[i].Shut.On() {
			excluded = append(excluded, node)
			c.excluded.Insert(node.UID)
		}
	}
	for _, group := range groups {
		c.narrow(group, nodes)
	}
	return excluded
}

func (c *Controller) narrow(group *group, nodes []*v1.Node) {
	for t, requirements := range group.wanted {
		var hostnames []string
		for _, i := range group.matches[t] {
			if node := nodes[i]; c.excluded.Has(node.UID) {
				group.newestMs = max(group.newestMs, node.CreationTimestamp.UnixMilli())
				if hostname, ok := node.Labels[v1.LabelHostname]; ok {
					hostnames = append(hostnames, hostname)
				}
			}
		}
		requirements = slices.Clip(requirements)
		if c.config.karpenter() {
			requirements = append(requirements, requirement(existingLabel, v1.NodeSelectorOpDoesNotExist))
		} else if len(hostnames) > 0 {
			// Cluster Autoscaler's model of a new node has every label of an old one but this.
			slices.Sort(hostnames)
			requirements = append(requirements, requirement(v1.LabelHostname, v1.NodeSelectorOpNotIn, slices.Compact(hostnames)...))
		}
		group.onlyNew = append(group.onlyNew, requirements)
	}
}

func unlabelled(nodes []*v1.Node) []*v1.Node {
	return slices.DeleteFunc(nodes, func(node *v1.Node) bool { return metav1.HasLabel(node.ObjectMeta, existingLabel) })
}
