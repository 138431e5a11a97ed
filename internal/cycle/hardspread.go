package cycle

import (
	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/nodecache"
)

// NodesToSearch implements upstream.PodFinder. It may name too many nodes but never too few, so it
// keeps terminating pods, and those that matchLabelKeys would leave out.
func (e *Env) NodesToSearch(state fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo) []bool {
	var selections []nodecache.Selection
	for _, rule := range pod.Spec.TopologySpreadConstraints {
		if rule.WhenUnsatisfiable == v1.DoNotSchedule {
			selections = append(selections, nodecache.Selection{Selector: selectorOf(rule.LabelSelector), Namespaces: []string{pod.Namespace}, Terminating: true})
		}
	}
	if len(selections) == 0 || len(selections) > cshim.MaxTerms || len(nodes) == 0 || e.Args.Observe {
		return nil
	}
	e.Nodes.Sync(nodes, state.IsPodGroupSchedulingCycle())
	return e.Nodes.Holding(selections)
}
