package mark

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/controller/autoscaler"
	"plimsoll.dev/plimsoll/internal/cycle"
	"plimsoll.dev/plimsoll/internal/nodecache"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/simulate"
)

const nodePoolLabel = "karpenter.sh/nodepool"

// Autoscalers is what is known of them.
type Autoscalers struct {
	autoscaler.Set
	Drifted sets.Set[string] // the nodes that Karpenter wants to replace; nil if that is not known
}

// annotationFor returns "" for a node that no autoscaler would remove, or that must not be marked.
func (a Autoscalers) annotationFor(node *v1.Node) string {
	_, ofKarpenter := node.Labels[nodePoolLabel]
	switch {
	case ofKarpenter && a.Karpenter && a.Drifted != nil:
		return podinfo.DoNotDisrupt
	case !ofKarpenter && a.ClusterAutoscaler:
		return podinfo.ScaleDownDisabled
	}
	return ""
}

// isOthers says whether someone else has set an annotation, to whatever value.
func isOthers(node *v1.Node, annotation string) bool {
	_, set := node.Annotations[annotation]
	return set && podinfo.OwnMark(node.Annotations) != annotation
}

// pass is one look at the cluster. Its lists lie side by side with the rows that C works on.
type pass struct {
	*Controller
	nodes   []*v1.Node
	rows    []cshim.MarkNode
	index   map[string]int32
	pods    []*v1.Pod
	podRows []cshim.MarkPod

	fork    *simulate.Fork
	targets cycle.Targets
}

// read takes the node cache's lock for one node at a time, so pods go on being placed.
func (p *pass) read(autoscalers Autoscalers) {
	cache := p.reader.Nodes
	var spare cshim.Rules
	for _, name := range slices.Sorted(slices.Values(cache.Names())) {
		figures := cache.Figures(name)
		if figures.Object == nil {
			continue
		}
		row := p.rowOf(figures, autoscalers)
		for _, on := range cache.PodsOn(name) {
			if podinfo.OnEveryNode(on.Pod) || !podinfo.IsLive(on.Pod) {
				continue
			}
			row.Facts &^= cshim.MarkEmpty
			if profile, ours := p.profiles[on.Pod.Spec.SchedulerName]; ours {
				p.pods = append(p.pods, on.Pod)
				p.podRows = append(p.podRows, cshim.MarkPod{
					Request: on.Request, Used: on.Used, Estimate: on.Estimate,
					NeedsPool: cshim.FlagOf(needsPool(profile.Listers.Resolve(on.Pod, &spare).Rules)),
				})
				row.PodCount++
			}
		}
		p.index[name] = int32(len(p.nodes))
		p.nodes, p.rows = append(p.nodes, figures.Object), append(p.rows, row)
	}
	p.targets = cycle.Targets{Nodes: p.nodes, Ranks: make([]int32, len(p.nodes))}
}

func (p *pass) rowOf(figures nodecache.NodeFigures, autoscalers Autoscalers) cshim.MarkNode {
	node := figures.Object
	row := cshim.MarkNode{
		Facts: cshim.MarkEmpty, FirstPod: int32(len(p.pods)),
		Allocatable: figures.Allocatable, Requested: figures.Requested, Projected: figures.Projected,
	}
	if figures.Fresh.On() {
		row.CeilingBp = figures.CeilingBp
	}
	// A mark on such a node could hold up an upgrade or a repair.
	leaving := podinfo.IsLeaving(node) || autoscalers.Drifted.Has(node.Name)
	if podinfo.InServiceAt(node, p.reader.Now()) && !leaving {
		row.Facts |= cshim.MarkInService
	}
	if annotation := autoscalers.annotationFor(node); annotation != "" && !isOthers(node, annotation) && !leaving {
		row.Facts |= cshim.MarkRemovable
	}
	var known bool
	if row.History, known = p.histories[node.UID]; !known {
		row.History.Needed = cshim.FlagOf(podinfo.OwnMark(node.Annotations) != "")
	}
	return row
}

// needsPool says whether a pod in the wrong pool would be held, or would be moved back to a new node.
func needsPool(rules *cshim.Rules) bool {
	capped := slices.ContainsFunc(rules.Pools(), func(pool cshim.Pool) bool { return pool.Max != cshim.Unlimited })
	return capped || rules.WaitMs > 0 || restoresSplit(rules)
}

func restoresSplit(rules *cshim.Rules) bool { return rules.HasSeats.On() && rules.Rebalance.On() }
