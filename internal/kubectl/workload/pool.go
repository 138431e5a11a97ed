package workload

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// PoolLabel returns the node label by which a pod's author thinks of pools: that of its split, else of
// its heaviest preference, among those that some node has. It is empty for capacity type, as in podinfo.PoolLabel.
func PoolLabel(pod *v1.Pod, rules *cshim.Rules, nodes []*v1.Node) (key string) {
	if len(rules.Pools()) > 0 && AnyHasPool(nodes, rules.SplitBy()) {
		return rules.SplitBy()
	}
	var heaviest int32
	for _, term := range NodePreferences(pod) {
		for _, rule := range term.Preference.MatchExpressions {
			if term.Weight > heaviest && rule.Key != v1.LabelHostname && AnyHasPool(nodes, rule.Key) {
				key, heaviest = rule.Key, term.Weight
			}
		}
	}
	return key
}

// AnyHasPool says whether a label names a pool on some node.
func AnyHasPool(nodes []*v1.Node, label string) bool {
	return slices.ContainsFunc(nodes, func(node *v1.Node) bool { return podinfo.PoolLabel(node, label) != "" })
}

// NodePreferences returns a pod's soft node affinity.
func NodePreferences(pod *v1.Pod) []v1.PreferredSchedulingTerm {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.NodeAffinity == nil {
		return nil
	}
	return pod.Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution
}
