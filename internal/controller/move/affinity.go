package move

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
)

// A trial keeps the moving pod's own rules. This file keeps those of the pods that it would leave or
// join. Without it a move could break a required affinity, and two workloads could chase each other for
// ever. The filters already enforce a required anti-affinity in both directions.

type ruleKind int

const (
	seeks ruleKind = iota
	avoids
	spreads
)

// rule is an affinity term or a spread rule of the pods of one controller.
type rule struct {
	fwk.AffinityTerm
	kind     ruleKind
	maxSkew  int
	holders  *[]int32
	selected []int32 // the pods that it counts
}

// closeHarmful closes the nodes to which a pod cannot move without worsening another workload's rule.
// Only the pod's own namespace is heard, so that no tenant can pin another's pods.
func (p *pass) closeHarmful(pod int32) {
	moving, source := p.pods[pod].pod, p.nodes[p.Pods[pod].Node]
	for _, r := range p.rulesSelecting(moving) {
		own, known := source.Labels[r.TopologyKey]
		if workload := p.Pods[(*r.holders)[0]].Workload; workload == p.Pods[pod].Workload {
			continue
		}
		holders, others := p.countByDomain(*r.holders, r.TopologyKey, pod), p.countByDomain(r.selected, r.TopologyKey, pod)
		switch r.kind {
		case seeks:
			if known && holders[own] > 0 && others[own] == 0 {
				p.closeWhere(func(node *v1.Node) bool { value, has := node.Labels[r.TopologyKey]; return !has || value != own })
			}
		case avoids:
			most := holders[own]
			p.closeWhere(func(node *v1.Node) bool {
				value, has := node.Labels[r.TopologyKey]
				return has && holders[value] > most
			})
		case spreads:
			most := max(others[own], p.fewest(others, r.TopologyKey)+r.maxSkew-1)
			p.closeWhere(func(node *v1.Node) bool { value, has := node.Labels[r.TopologyKey]; return has && others[value] > most })
		}
	}
}

func (p *pass) closeWhere(harmful func(*v1.Node) bool) {
	for i, node := range p.nodes {
		if p.Ranks[i] != cshim.Closed && harmful(node) {
			p.Ranks[i] = cshim.Closed
		}
	}
}

// countByDomain counts all the pods but one, where the plan so far leaves them.
func (p *pass) countByDomain(pods []int32, key string, but int32) map[string]int {
	counts := map[string]int{}
	for _, pod := range pods {
		if value, labelled := p.nodeOf(pod).Labels[key]; labelled && pod != but {
			counts[value]++
		}
	}
	return counts
}

// fewest is the count of the emptiest domain.
func (p *pass) fewest(counts map[string]int, key string) int {
	hasNone := func(node *v1.Node) bool { value, has := node.Labels[key]; return has && counts[value] == 0 }
	if len(counts) == 0 || slices.ContainsFunc(p.nodes, hasNone) {
		return 0
	}
	return slices.Min(slices.Collect(maps.Values(counts)))
}

func (p *pass) rulesSelecting(pod *v1.Pod) []*rule {
	in := p.namespaceOf(pod)
	if in.rules == nil {
		p.readRules()
	}
	return in.rules.matching(pod.Labels)
}

// readRules reads those of every namespace at once.
func (p *pass) readRules() {
	holders := map[types.UID]*[]int32{}
	for i, m := range p.pods {
		in := p.namespaceOf(m.pod)
		if in.rules == nil {
			in.rules = &bySelector[*rule]{}
		}
		if m.facts&cshim.PodLeaving != 0 || m.pod.Spec.Affinity == nil && len(m.pod.Spec.TopologySpreadConstraints) == 0 {
			continue
		}
		uid := controllerOf(m.pod)
		if uid == "" {
			uid = m.pod.UID
		}
		if holders[uid] == nil {
			holders[uid] = new([]int32)
			for _, r := range p.rulesOf(m.pod) {
				r.holders = holders[uid]
				in.rules.add(r.Selector, r)
			}
		}
		*holders[uid] = append(*holders[uid], int32(i))
	}
	for i, m := range p.pods {
		if m.facts&cshim.PodLeaving == 0 {
			for _, r := range p.namespaceOf(m.pod).rules.matching(m.pod.Labels) {
				r.selected = append(r.selected, int32(i))
			}
		}
	}
}

// rulesOf returns the rules of a pod that are about its own namespace.
func (p *pass) rulesOf(pod *v1.Pod) (rules []*rule) {
	var namespaceLabels labels.Set
	if namespace, err := p.Listers.Namespaces.Get(pod.Namespace); err == nil {
		namespaceLabels = namespace.Labels
	}
	add := func(kind ruleKind, term fwk.AffinityTerm) {
		if term.Namespaces.Has(pod.Namespace) || term.NamespaceSelector.Matches(namespaceLabels) {
			rules = append(rules, &rule{AffinityTerm: term, kind: kind})
		}
	}
	info, _ := framework.NewPodInfo(pod) // the terms that cannot be read are left out
	for _, term := range info.RequiredAffinityTerms {
		add(seeks, term)
	}
	for _, term := range info.PreferredAffinityTerms {
		add(seeks, term.AffinityTerm)
	}
	for _, term := range info.PreferredAntiAffinityTerms {
		add(avoids, term.AffinityTerm)
	}
	for _, spread := range pod.Spec.TopologySpreadConstraints {
		// With matchLabelKeys a rule counts one revision of its own workload, whatever its selector says.
		if selector, err := metav1.LabelSelectorAsSelector(spread.LabelSelector); err == nil && !selector.Empty() && len(spread.MatchLabelKeys) == 0 {
			rules = append(rules, &rule{AffinityTerm: fwk.AffinityTerm{Selector: selector, TopologyKey: spread.TopologyKey}, kind: spreads, maxSkew: int(spread.MaxSkew)})
		}
	}
	return rules
}
