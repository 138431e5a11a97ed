package cycle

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
	"plimsoll.dev/plimsoll/internal/report"
)

// addTerms writes out a pod's soft and spread rules for C, each with what it matches on every node.
func (c *Cycle) addTerms() {
	dropped := 0
	add := func(build func() (cshim.Term, cshim.TermColumns)) {
		if len(c.Terms()) == cshim.MaxTerms {
			dropped++
			return
		}
		c.AddTerm(build())
	}
	c.AddTerm(cshim.Term{Kind: cshim.SoftTaints}, cshim.TermColumns{Count: c.softTaints()})
	for _, term := range preferredNodes(c.Pod) {
		add(func() (cshim.Term, cshim.TermColumns) {
			return cshim.Term{Kind: cshim.NodeAffinity, Weight: term.Weight}, cshim.TermColumns{Count: c.nodesMatching(&term.Preference)}
		})
	}
	for i := range c.Pod.Spec.TopologySpreadConstraints {
		add(func() (cshim.Term, cshim.TermColumns) {
			rule := &c.Pod.Spec.TopologySpreadConstraints[i]
			c.Placement.BoundsPreference[len(c.Terms())] = podinfo.PrefersBy(c.Pod, rule.TopologyKey)
			return c.spreadTerm(rule)
		})
	}
	if affinity := c.Pod.Spec.Affinity; affinity != nil {
		for _, term := range ptr.Deref(affinity.PodAffinity, v1.PodAffinity{}).PreferredDuringSchedulingIgnoredDuringExecution {
			add(func() (cshim.Term, cshim.TermColumns) { return c.podTerm(cshim.PodAffinity, &term) })
		}
		for _, term := range ptr.Deref(affinity.PodAntiAffinity, v1.PodAntiAffinity{}).PreferredDuringSchedulingIgnoredDuringExecution {
			add(func() (cshim.Term, cshim.TermColumns) { return c.podTerm(cshim.PodAntiAffinity, &term) })
		}
	}
	if dropped > 0 && c.due(report.TooManyRules, "") {
		c.reporter.Warn(c.Pod, report.TooManyRules, fmt.Sprintf("Plimsoll weighs at most %d preferences and spread rules of a pod. "+
			"The last %d are left to the stock scores.", cshim.MaxTerms-1, dropped))
	}
}

func preferredNodes(pod *v1.Pod) []v1.PreferredSchedulingTerm {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.NodeAffinity == nil {
		return nil
	}
	return pod.Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution
}

func (c *Cycle) podTerm(kind cshim.TermKind, weighted *v1.WeightedPodAffinityTerm) (cshim.Term, cshim.TermColumns) {
	term := &weighted.PodAffinityTerm
	pods := nodecache.Selection{Selector: selectorOf(term.LabelSelector), Namespaces: c.namespacesOf(c.Pod, term)}
	if pods.Covers(c.Pod.Namespace) && pods.Selector.Matches(labels.Set(c.Pod.Labels)) {
		pods.Current = c.Workload
	}
	domains, count := c.env.Nodes.Domains(term.TopologyKey)
	return cshim.Term{Kind: kind, Weight: weighted.Weight, Domains: count}, cshim.TermColumns{Count: c.env.Nodes.Count(pods).BySlot, Domain: domains}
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
func (c *Cycle) namespacesOf(pod *v1.Pod, term *v1.PodAffinityTerm) []string {
	if term.NamespaceSelector == nil {
		return listedNamespaces(pod, term)
	}
	selector := selectorOf(term.NamespaceSelector)
	if selector.Empty() {
		return nil
	}
	names := append([]string{}, term.Namespaces...)
	selected, _ := c.env.Listers.Namespaces.List(selector) // a lister never fails
	for _, namespace := range selected {
		names = append(names, namespace.Name)
	}
	slices.Sort(names)
	return names
}

// listedNamespaces is for a term that has no namespace selector.
func listedNamespaces(pod *v1.Pod, term *v1.PodAffinityTerm) []string {
	if len(term.Namespaces) == 0 {
		return []string{pod.Namespace}
	}
	return slices.Sorted(slices.Values(term.Namespaces))
}

func (c *Cycle) spreadTerm(rule *v1.TopologySpreadConstraint) (cshim.Term, cshim.TermColumns) {
	term := cshim.Term{Kind: cshim.SoftSpread, MaxSkew: rule.MaxSkew, MinDomains: ptr.Deref(rule.MinDomains, 1)}
	within := reachOf(rule)
	if rule.WhenUnsatisfiable == v1.DoNotSchedule {
		term.Kind, within.labels = cshim.HardSpread, hardSpreadLabels(c.Pod)
	}
	columns := cshim.TermColumns{Eligible: c.nodesWithin(within)}
	columns.Domain, term.Domains = c.env.Nodes.Domains(rule.TopologyKey)

	pods := nodecache.Selection{Selector: spreadSelector(c.Pod, rule), Namespaces: []string{c.Pod.Namespace}}
	matchesSelf := pods.Selector.Matches(labels.Set(c.Pod.Labels))
	if matchesSelf {
		pods.Current = c.Workload
	}
	if pods.Selector.Empty() { // upstream takes it to match the pod, and to count no other
		pods.Selector = labels.Nothing()
	}
	count := c.env.Nodes.Count(pods)
	columns.Count, term.MatchesSelf = count.BySlot, cshim.FlagOf(matchesSelf)
	if !matchesSelf && count.Total == 0 {
		columns.Count, term.MatchesSelf = c.replicasBySlot(), cshim.FlagOf(true)
		if c.due(report.SelectorMatchesNothing, rule.TopologyKey) {
			c.reporter.Warn(c.Pod, report.SelectorMatchesNothing, fmt.Sprintf("The selector %s of the spread rule over %s matches no pod, "+
				"so the pod's own workload is counted instead. The pod has the labels %q.",
				podinfo.Quote(pods.Selector.String()), podinfo.Quote(rule.TopologyKey), labels.Set(c.Pod.Labels).String()))
		}
	}
	return term, columns
}

func reachOf(rule *v1.TopologySpreadConstraint) reach {
	return reach{
		byAffinity: ptr.Deref(rule.NodeAffinityPolicy, v1.NodeInclusionPolicyHonor) == v1.NodeInclusionPolicyHonor,
		byTaints:   ptr.Deref(rule.NodeTaintsPolicy, v1.NodeInclusionPolicyIgnore) == v1.NodeInclusionPolicyHonor,
	}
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

func (c *Cycle) replicasBySlot() []int32 {
	counts := make([]int32, c.nodes.Slots())
	for _, slot := range c.env.Nodes.ReplicaSlots(c.Workload) {
		if slot >= 0 {
			counts[slot]++
		}
	}
	return counts
}
