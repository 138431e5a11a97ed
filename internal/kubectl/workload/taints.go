package workload

import (
	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"
	corehelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/helper"
)

// BarringTaint returns the key of a taint that keeps a pod off a node, or "".
func BarringTaint(pod *v1.Pod, node *v1.Node) string {
	taint, _ := corehelpers.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints, pod.Spec.Tolerations, helper.DoNotScheduleTaintsFilterFunc(), true)
	return taint.Key
}
