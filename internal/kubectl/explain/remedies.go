package explain

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/kubernetes/pkg/apis/core/v1/helper"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"plimsoll.dev/plimsoll/internal/kubectl/workload"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

var remedies = map[string]string{
	names.NodeResourcesFit:  "smaller requests",
	names.NodeAffinity:      "a node with the labels that it requires",
	names.PodTopologySpread: "room in the emptiest domain of its spread rule",
	names.InterPodAffinity:  "looser pod affinity",
	names.NodePorts:         "another host port",
	names.VolumeBinding:     "a volume that a node with room can reach",
	names.VolumeZone:        "a node in its volume's zone",
}

// remedy says what would get a pod past the stock filter that refused it a node, or "" if nothing should.
func (e *explainer) remedy(pod *v1.Pod, node *v1.Node, filter string) string {
	if filter != names.TaintToleration && filter != names.NodeUnschedulable {
		return remedies[filter]
	}
	// These two filters come first, and so also refuse nodes that the pod does not want.
	if wanted, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node); !wanted {
		return remedies[names.NodeAffinity]
	}
	barring := slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(taint v1.Taint) bool {
		return workload.BarringTaint(pod, &v1.Node{Spec: v1.NodeSpec{Taints: []v1.Taint{taint}}}) == ""
	})
	switch {
	case slices.ContainsFunc(barring, func(taint v1.Taint) bool { return keptForOthers(pod, node, taint) }):
		return ""
	case node.Spec.Unschedulable:
		return "uncordoning a node"
	case slices.ContainsFunc(barring, func(taint v1.Taint) bool { return podinfo.TaintPasses(node, &taint, e.TakenAt) }):
		return "a node coming into service"
	}
	return "a toleration"
}

// keptForOthers is true for the taint of the control plane, and for that of a device which the pod does not ask for.
func keptForOthers(pod *v1.Pod, node *v1.Node, taint v1.Taint) bool {
	if taint.Key == "node-role.kubernetes.io/control-plane" || taint.Key == "CriticalAddonsOnly" {
		return true
	}
	if _, device := node.Status.Allocatable[v1.ResourceName(taint.Key)]; !device && !strings.Contains(strings.ToLower(taint.Key+taint.Value), "gpu") {
		return false
	}
	for name := range resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}) {
		if helper.IsExtendedResourceName(name) {
			return false
		}
	}
	return len(pod.Spec.ResourceClaims) == 0
}
