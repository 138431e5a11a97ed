package workload

import (
	"strings"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"
	corehelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/helper"

	"plimsoll.dev/plimsoll/internal/podinfo"
)

// BarringTaint returns the key of a taint that keeps a pod off a node, or "".
func BarringTaint(pod *v1.Pod, node *v1.Node) string {
	taint, _ := corehelpers.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints, pod.Spec.Tolerations, helper.DoNotScheduleTaintsFilterFunc(), true)
	return taint.Key
}

// IsPassing is true for a taint that tells of a node's state and not of its purpose.
func IsPassing(taint v1.Taint) bool {
	return strings.HasPrefix(taint.Key, "node.kubernetes.io/") && strings.HasSuffix(taint.Key, "-pressure") ||
		!podinfo.InService(&v1.Node{Spec: v1.NodeSpec{Taints: []v1.Taint{taint}}})
}
