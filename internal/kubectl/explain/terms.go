package explain

import (
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
)

// termsOf numbers the terms of some kinds. They are in the order in which the pod has them.
func termsOf(terms []cshim.Term, kinds ...cshim.TermKind) (numbers []int32) {
	for number, term := range terms {
		if slices.Contains(kinds, term.Kind) {
			numbers = append(numbers, int32(number))
		}
	}
	return numbers
}

// preferenceGap words the terms on which a better node beats another.
func (c *comparison) preferenceGap(node, better string) string {
	var gaps []string
	each := func(kind cshim.TermKind, word func(nth int, own, other int32) string) {
		for nth, term := range termsOf(c.details.Terms, kind) {
			own, _ := c.details.Matches(term, node)
			other, _ := c.details.Matches(term, better)
			if gap := word(nth, own, other); gap != "" {
				gaps = append(gaps, fmt.Sprintf("%s (weight %d)", gap, c.details.Terms[term].Weight))
			}
		}
	}
	each(cshim.NodeAffinity, func(nth int, own, other int32) string {
		term := describeNodes(&workload.NodePreferences(c.pod)[nth].Preference)
		return when(other > own, better+" has "+term) + when(own > other, node+" has "+term)
	})
	each(cshim.PodAffinity, func(nth int, own, other int32) string {
		pods := describePods(c.pod.Spec.Affinity.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution[nth])
		return when(other > 0 && own == 0, better+" is beside "+pods)
	})
	each(cshim.PodAntiAffinity, func(nth int, own, other int32) string {
		pods := describePods(c.pod.Spec.Affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution[nth])
		return when(own > other, fmt.Sprintf("of the %s that it avoids, %s is beside %d and %s beside %d", pods, node, own, better, other))
	})
	return screen.List(gaps, 3)
}

func when(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}

func describePods(term v1.WeightedPodAffinityTerm) string {
	return "pods with " + screen.Clip(metav1.FormatLabelSelector(term.PodAffinityTerm.LabelSelector), 60)
}

func describeNodes(term *v1.NodeSelectorTerm) string {
	var parts []string
	for _, rule := range slices.Concat(term.MatchExpressions, term.MatchFields) {
		switch values := strings.Join(rule.Values, ","); {
		case rule.Operator == v1.NodeSelectorOpIn && len(rule.Values) == 1:
			parts = append(parts, rule.Key+"="+values)
		case len(rule.Values) == 0:
			parts = append(parts, fmt.Sprintf("%s %s", rule.Key, rule.Operator))
		default:
			parts = append(parts, fmt.Sprintf("%s %s (%s)", rule.Key, rule.Operator, values))
		}
	}
	return screen.Clip(strings.Join(parts, ", "), 80)
}
