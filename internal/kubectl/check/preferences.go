package check

import (
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
)

// checkPreferences finds a soft spread rule that is left too few domains, since Plimsoll applies
// preferences first. A node preference over the label of a spread rule is bounded by it, and voids nothing.
func (s *subject) checkPreferences(rule *v1.TopologySpreadConstraint) {
	if !s.setup.Places(s.scheduler) || !s.strict() || s.pod.Spec.Affinity == nil {
		return
	}
	const fix = "Make the rule DoNotSchedule, drop the preference, or set plimsoll.dev/preferences: weighted."
	if s.gathersIn(rule.TopologyKey) && s.replicas > roomBesideEmpty(rule, 1) {
		s.report(Advice, PreferenceVoidsSpread,
			fmt.Sprintf("Its pods prefer to be together, and that comes before its spread rule over %s, which then does nothing while there is room.", rule.TopologyKey), fix)
	}
	terms := slices.DeleteFunc(slices.Clone(workload.NodePreferences(s.pod)), func(term v1.PreferredSchedulingTerm) bool {
		return slices.ContainsFunc(term.Preference.MatchExpressions, func(r v1.NodeSelectorRequirement) bool { return s.spreadsOver(r.Key) })
	})
	if len(terms) == 0 || !s.hasNodes() {
		return
	}
	preferred := remember(s.reach.preferred, identity(rule.TopologyKey, terms), func() int {
		return countDomains(mostPreferred(s.reach.usable, terms), rule.TopologyKey).count
	})
	if all := s.reach.domainsOf(rule.TopologyKey).count; preferred < all && s.replicas > roomBesideEmpty(rule, preferred) {
		s.report(Advice, PreferenceVoidsSpread,
			fmt.Sprintf("Its node preference comes before its spread rule over %s. The nodes that it prefers most cover %d of %s, and while they have room its %d replicas stay there.",
				rule.TopologyKey, preferred, screen.Count(all, "domain"), s.replicas), fix)
	}
}

// checkPreferredNodes finds a preference for a value that the nodes lack under a label that they have.
// Charts also prefer nodes with labels that a cluster may well not use at all.
func (s *subject) checkPreferredNodes() {
	if s.reach == nil || s.autoscaler != "" {
		return
	}
	for _, term := range workload.NodePreferences(s.pod) {
		for _, rule := range term.Preference.MatchExpressions {
			if values := s.labels.nodeValues[rule.Key]; rule.Operator == v1.NodeSelectorOpIn && values != nil && !values.HasAny(rule.Values...) {
				s.report(Advice, RuleHasNoEffect, fmt.Sprintf("It prefers nodes whose %s is %s, and there are none.", rule.Key, screen.Clip(strings.Join(rule.Values, " or "), 100)),
					fmt.Sprintf("The nodes have %s. Correct it, or add such a node.", screen.List(sets.List(values), 6)))
			}
		}
	}
}

func (s *subject) strict() bool {
	if s.rules.Preferences != cshim.PreferencesUnset {
		return s.rules.Preferences != cshim.PreferencesWeighted
	}
	return !s.setup.For(s.scheduler).Args.Settings.Weighted.On()
}

func (s *subject) spreadsOver(key string) bool {
	return slices.ContainsFunc(s.pod.Spec.TopologySpreadConstraints, func(rule v1.TopologySpreadConstraint) bool { return rule.TopologyKey == key })
}

// gathersIn says whether the pods' affinity to each other draws them into one domain of a label.
func (s *subject) gathersIn(key string) bool {
	near := s.pod.Spec.Affinity.PodAffinity
	return near != nil &&
		slices.ContainsFunc(near.PreferredDuringSchedulingIgnoredDuringExecution, func(weighted v1.WeightedPodAffinityTerm) bool {
			return slices.Contains([]string{key, v1.LabelHostname}, weighted.PodAffinityTerm.TopologyKey) && s.selectsReplicas(&weighted.PodAffinityTerm)
		})
}

func mostPreferred(nodes []*v1.Node, terms []v1.PreferredSchedulingTerm) []*v1.Node {
	parsed, err := nodeaffinity.NewPreferredSchedulingTerms(terms)
	if err != nil {
		return nodes
	}
	var best int64
	for _, node := range nodes {
		best = max(best, parsed.Score(node))
	}
	return filter(nodes, func(node *v1.Node) bool { return parsed.Score(node) == best })
}
