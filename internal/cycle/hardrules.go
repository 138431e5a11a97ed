package cycle

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/nodecache"
)

// PodsToSearch implements upstream.PodFinder. It may list too many pods but never too few, so it
// keeps terminating pods, and those that matchLabelKeys would leave out.
func (e *Env) PodsToSearch(state fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo, plugin string) [][]fwk.PodInfo {
	var selections []nodecache.Selection
	switch plugin {
	case names.PodTopologySpread:
		selections = selectedByHardSpread(pod)
	case names.InterPodAffinity:
		selections = selectedByRequiredTerms(pod)
	}
	if len(selections) == 0 || len(selections) > cshim.MaxTerms || len(nodes) == 0 || e.Args.Observe {
		return nil
	}
	e.Nodes.Sync(nodes, state.IsPodGroupSchedulingCycle())
	return e.Nodes.Holding(selections)
}

func selectedByHardSpread(pod *v1.Pod) (selections []nodecache.Selection) {
	for _, rule := range pod.Spec.TopologySpreadConstraints {
		if rule.WhenUnsatisfiable == v1.DoNotSchedule {
			selections = append(selections, nodecache.Selection{Selector: selectorOf(rule.LabelSelector), Namespaces: []string{pod.Namespace}, Terminating: true})
		}
	}
	return selections
}

func selectedByRequiredTerms(pod *v1.Pod) (selections []nodecache.Selection) {
	for _, term := range slices.Concat(fwk.GetPodAffinityTerms(pod.Spec.Affinity), fwk.GetPodAntiAffinityTerms(pod.Spec.Affinity)) {
		selection := nodecache.Selection{Selector: selectorOf(term.LabelSelector), Terminating: true}
		// A namespace's labels could change before the stock plugin reads them, so a selector stands for all.
		if term.NamespaceSelector == nil {
			selection.Namespaces = listedNamespaces(pod, &term)
		}
		selections = append(selections, selection)
	}
	return selections
}
