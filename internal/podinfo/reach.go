package podinfo

import (
	v1 "k8s.io/api/core/v1"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	corehelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/features"
)

// Selects returns the test of a node selector, as the stock filter applies it. A nil selector holds
// for every node, and a term that cannot be read for none.
func Selects(selector *v1.NodeSelector) func(*v1.Node) bool {
	if selector == nil {
		return func(*v1.Node) bool { return true }
	}
	parsed := nodeaffinity.NewLazyErrorNodeSelector(selector)
	return func(node *v1.Node) bool {
		holds, _ := parsed.Match(node)
		return holds
	}
}

// Untolerated counts the node's taints that keep a pod off it, and those that only make it a worse choice.
func Untolerated(tolerations []v1.Toleration, node *v1.Node) (hard, soft int32) {
	for i := range node.Spec.Taints {
		taint, compares := &node.Spec.Taints[i], utilfeature.DefaultFeatureGate.Enabled(features.TaintTolerationComparisonOperators)
		switch {
		case corehelpers.TolerationsTolerateTaint(klog.Background(), tolerations, taint, compares):
		case taint.Effect == v1.TaintEffectPreferNoSchedule:
			soft++
		default:
			hard++
		}
	}
	return hard, soft
}
