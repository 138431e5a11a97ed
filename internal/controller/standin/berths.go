package standin

import (
	"iter"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corehelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"plimsoll.dev/plimsoll/cshim"
)

// A kind is the orders that ask the same of a node, and the existing nodes that offer it.
type kind struct {
	wanted           selector
	tolerations      []v1.Toleration
	sinceMs, triedMs int64   // the earliest of its orders
	matches          [][]int // for each term, indexes of nodes

	onlyNew  selector // wanted, less the nodes that are shut
	newestMs int64    // when the newest of those was created
}

func (k *kind) match(logger klog.Logger, nodes []*v1.Node) {
	k.matches = make([][]int, len(k.wanted))
	for t, requirements := range k.wanted {
		for i, node := range matching(selector{requirements}, nodes) {
			if tolerates(logger, k.tolerations, node) {
				k.matches[t] = append(k.matches[t], i)
			}
		}
	}
}

// matching yields the nodes that a selector holds for, with their indexes.
func matching(wanted selector, nodes []*v1.Node) iter.Seq2[int, *v1.Node] {
	return func(yield func(int, *v1.Node) bool) {
		var parsed *nodeaffinity.LazyErrorNodeSelector
		if converted := wanted.nodeSelector(); converted != nil {
			parsed = nodeaffinity.NewLazyErrorNodeSelector(converted)
		}
		for i, node := range nodes {
			holds := parsed == nil
			if !holds {
				holds, _ = parsed.Match(node) // as upstream, a term that does not parse holds for no node
			}
			if holds && !yield(i, node) {
				return
			}
		}
	}
}

func tolerates(logger klog.Logger, tolerations []v1.Toleration, node *v1.Node) bool {
	_, repelled := corehelpers.FindMatchingUntoleratedTaint(logger, node.Spec.Taints, tolerations,
		func(taint *v1.Taint) bool { return taint.Effect != v1.TaintEffectPreferNoSchedule }, true)
	return !repelled
}

// shutOut keeps each kind off the nodes that its pods have had their chance on, and returns those nodes.
func (k *Keeper) shutOut(logger klog.Logger, kinds []*kind, nodes []*v1.Node, nowMs int64) []*v1.Node {
	berths, matched := make([]cshim.Berth, len(nodes)), make([]bool, len(nodes))
	for i, node := range nodes {
		openedMs, occupied := k.watch.node(node.Name)
		berths[i] = cshim.Berth{
			CreatedMs: node.CreationTimestamp.UnixMilli(), OpenedMs: openedMs, SinceMs: nowMs, TriedMs: nowMs,
			Occupied: cshim.FlagOf(occupied), Shut: cshim.FlagOf(k.shut.Has(node.UID)),
		}
	}
	for _, kind := range kinds {
		kind.match(logger, nodes)
		for _, i := range slices.Concat(kind.matches...) {
			berths[i].SinceMs, berths[i].TriedMs = min(berths[i].SinceMs, kind.sinceMs), min(berths[i].TriedMs, kind.triedMs)
			matched[i] = true
		}
	}
	cshim.ShutOut(berths, nowMs)

	var shut []*v1.Node
	clear(k.shut)
	for i, node := range nodes {
		if matched[i] && berths[i].Shut.On() {
			shut = append(shut, node)
			k.shut.Insert(node.UID)
		}
	}
	for _, kind := range kinds {
		k.narrow(kind, nodes)
	}
	return shut
}

func (k *Keeper) narrow(kind *kind, nodes []*v1.Node) {
	for t, requirements := range kind.wanted {
		var hostnames []string
		for _, i := range kind.matches[t] {
			if node := nodes[i]; k.shut.Has(node.UID) {
				kind.newestMs = max(kind.newestMs, node.CreationTimestamp.UnixMilli())
				if hostname, ok := node.Labels[v1.LabelHostname]; ok {
					hostnames = append(hostnames, hostname)
				}
			}
		}
		requirements = slices.Clip(requirements)
		if k.config.karpenter() {
			requirements = append(requirements, requirement(existingLabel, v1.NodeSelectorOpDoesNotExist))
		} else if len(hostnames) > 0 {
			// Cluster Autoscaler's model of a new node has every label of an old one but this.
			slices.Sort(hostnames)
			requirements = append(requirements, requirement(v1.LabelHostname, v1.NodeSelectorOpNotIn, slices.Compact(hostnames)...))
		}
		kind.onlyNew = append(kind.onlyNew, requirements)
	}
}

func unlabelled(nodes []*v1.Node) []*v1.Node {
	return slices.DeleteFunc(nodes, func(node *v1.Node) bool { return metav1.HasLabel(node.ObjectMeta, existingLabel) })
}
