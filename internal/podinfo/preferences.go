package podinfo

import (
	"slices"

	v1 "k8s.io/api/core/v1"
)

// PrefersBy says whether one of a pod's preferred node affinity terms ranks nodes by a label.
func PrefersBy(pod *v1.Pod, label string) bool {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.NodeAffinity == nil {
		return false
	}
	return slices.ContainsFunc(pod.Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution, func(term v1.PreferredSchedulingTerm) bool {
		return slices.ContainsFunc(term.Preference.MatchExpressions, func(rule v1.NodeSelectorRequirement) bool { return rule.Key == label })
	})
}
