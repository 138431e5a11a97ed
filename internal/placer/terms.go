package placer

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/utils/ptr"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/nodecache"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// addTerms puts a pod's soft and spread rules on the sheet, each with what it matches on every node.
func (p *Placer) addTerms(t *nodecache.Table, c *cycle) {
	dropped := 0
	add := func(build func() (cshim.Term, cshim.TermColumns)) {
		if len(p.sheet.Terms()) == cshim.MaxTerms {
			dropped++
			return
		}
		p.sheet.AddTerm(build())
	}
	p.sheet.AddTerm(cshim.Term{Kind: cshim.SoftTaints}, cshim.TermColumns{Count: p.softTaints(t, c.pod)})
	for _, term := range preferredNodes(c.pod) {
		add(func() (cshim.Term, cshim.TermColumns) {
			return cshim.Term{Kind: cshim.NodeAffinity, Weight: term.Weight}, cshim.TermColumns{Count: nodesMatching(t, &term.Preference)}
		})
	}
	for i := range c.pod.Spec.TopologySpreadConstraints {
		add(func() (cshim.Term, cshim.TermColumns) {
			return p.spreadTerm(t, c, &c.pod.Spec.TopologySpreadConstraints[i])
		})
	}
	if affinity := c.pod.Spec.Affinity; affinity != nil {
		for _, term := range ptr.Deref(affinity.PodAffinity, v1.PodAffinity{}).PreferredDuringSchedulingIgnoredDuringExecution {
			add(func() (cshim.Term, cshim.TermColumns) { return p.podTerm(t, c, cshim.PodAffinity, &term) })
		}
		for _, term := range ptr.Deref(affinity.PodAntiAffinity, v1.PodAntiAffinity{}).PreferredDuringSchedulingIgnoredDuringExecution {
			add(func() (cshim.Term, cshim.TermColumns) { return p.podTerm(t, c, cshim.PodAntiAffinity, &term) })
		}
	}
	if dropped > 0 && p.due(c.subject(), tooManyRules, "") {
		p.warn(c.pod, tooManyRules, "", fmt.Sprintf("Plimsoll weighs at most %d preferences and spread rules of a pod. "+
			"The last %d are left to the stock scores.", cshim.MaxTerms-1, dropped))
	}
}

func preferredNodes(pod *v1.Pod) []v1.PreferredSchedulingTerm {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.NodeAffinity == nil {
		return nil
	}
	return pod.Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution
}

func (p *Placer) podTerm(t *nodecache.Table, c *cycle, kind cshim.TermKind, weighted *v1.WeightedPodAffinityTerm) (cshim.Term, cshim.TermColumns) {
	term := &weighted.PodAffinityTerm
	pods := nodecache.Selection{Selector: selectorOf(term.LabelSelector), Namespaces: p.namespacesOf(c.pod, term)}
	if pods.Covers(c.pod.Namespace) && pods.Selector.Matches(labels.Set(c.pod.Labels)) {
		pods.Current = c.workload
	}
	domains, count := t.Domains(term.TopologyKey)
	return cshim.Term{Kind: kind, Weight: weighted.Weight, Domains: count}, cshim.TermColumns{Count: t.Tally(pods).Counts, Domain: domains}
}

// selectorOf takes a selector that the API server would refuse to match nothing.
func selectorOf(written *metav1.LabelSelector) labels.Selector {
	selector, err := metav1.LabelSelectorAsSelector(written)
	if err != nil {
		return labels.Nothing()
	}
	return selector
}

// namespacesOf returns nil for all of them.
func (p *Placer) namespacesOf(pod *v1.Pod, term *v1.PodAffinityTerm) []string {
	names := append([]string{}, term.Namespaces...)
	if term.NamespaceSelector != nil {
		selector := selectorOf(term.NamespaceSelector)
		if selector.Empty() {
			return nil
		}
		selected, _ := p.listers.Namespaces.List(selector) // a lister never fails
		for _, namespace := range selected {
			names = append(names, namespace.Name)
		}
	} else if len(names) == 0 {
		names = append(names, pod.Namespace)
	}
	slices.Sort(names)
	return names
}

func (p *Placer) spreadTerm(t *nodecache.Table, c *cycle, rule *v1.TopologySpreadConstraint) (cshim.Term, cshim.TermColumns) {
	term := cshim.Term{Kind: cshim.SoftSpread, MaxSkew: rule.MaxSkew, MinDomains: ptr.Deref(rule.MinDomains, 1)}
	within := reach{
		byAffinity: ptr.Deref(rule.NodeAffinityPolicy, v1.NodeInclusionPolicyHonor) == v1.NodeInclusionPolicyHonor,
		byTaints:   ptr.Deref(rule.NodeTaintsPolicy, v1.NodeInclusionPolicyIgnore) == v1.NodeInclusionPolicyHonor,
	}
	if rule.WhenUnsatisfiable == v1.DoNotSchedule {
		term.Kind, within.labels = cshim.HardSpread, hardSpreadLabels(c.pod)
	}
	columns := cshim.TermColumns{Eligible: p.nodesWithin(t, c.pod, within)}
	columns.Domain, term.Domains = t.Domains(rule.TopologyKey)

	pods := nodecache.Selection{Selector: spreadSelector(c.pod, rule), Namespaces: []string{c.pod.Namespace}}
	matchesSelf := pods.Selector.Matches(labels.Set(c.pod.Labels))
	if matchesSelf {
		pods.Current = c.workload
	}
	tally := t.Tally(pods)
	columns.Count, term.MatchesSelf = tally.Counts, cshim.FlagOf(matchesSelf)
	if !matchesSelf && tally.Total == 0 {
		columns.Count, term.MatchesSelf = replicasBySlot(t, c.workload), cshim.FlagOf(true)
		if p.due(c.subject(), selectorMatchesNothing, rule.TopologyKey) {
			p.warn(c.pod, selectorMatchesNothing, "", fmt.Sprintf("The selector %s of the spread rule over %s matches no pod, "+
				"so the pod's own workload is counted instead. The pod has the labels %q.",
				podinfo.Quote(pods.Selector.String()), podinfo.Quote(rule.TopologyKey), labels.Set(c.pod.Labels).String()))
		}
	}
	return term, columns
}

// As upstream has it, a node that lacks the label of one hard rule counts for none of them.
func hardSpreadLabels(pod *v1.Pod) (keys []string) {
	for _, rule := range pod.Spec.TopologySpreadConstraints {
		if rule.WhenUnsatisfiable == v1.DoNotSchedule {
			keys = append(keys, rule.TopologyKey)
		}
	}
	return keys
}

// A server before 1.34 leaves matchLabelKeys to the scheduler.
func spreadSelector(pod *v1.Pod, rule *v1.TopologySpreadConstraint) labels.Selector {
	selector := selectorOf(rule.LabelSelector)
	for _, key := range rule.MatchLabelKeys {
		if value, ok := pod.Labels[key]; ok {
			if requirement, err := labels.NewRequirement(key, selection.Equals, []string{value}); err == nil {
				selector = selector.Add(*requirement)
			}
		}
	}
	return selector
}

func replicasBySlot(t *nodecache.Table, workload podinfo.Workload) []int32 {
	counts := make([]int32, t.Board().Slots())
	for _, slot := range t.ReplicaSlots(workload) {
		if slot >= 0 {
			counts[slot]++
		}
	}
	return counts
}
