package workload

import (
	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/internal/podinfo"
)

// PoolLabel returns the node label by which a pod's author thinks of pools: that of its split, else
// of its heaviest preference. It is empty for capacity type, as in podinfo.PoolLabel.
func PoolLabel(pod *v1.Pod) (key string) {
	if rules, _ := podinfo.Rules(pod, nil); len(rules.Pools()) > 0 {
		return rules.SplitBy()
	}
	var heaviest int32
	for _, term := range NodePreferences(pod) {
		if rules := term.Preference.MatchExpressions; term.Weight > heaviest && len(rules) > 0 && rules[0].Key != v1.LabelHostname {
			key, heaviest = rules[0].Key, term.Weight
		}
	}
	return key
}

// NodePreferences returns a pod's soft node affinity.
func NodePreferences(pod *v1.Pod) []v1.PreferredSchedulingTerm {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.NodeAffinity == nil {
		return nil
	}
	return pod.Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution
}
