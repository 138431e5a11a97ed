package podinfo

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/cshim"
)

// The capacity types.
const (
	Spot     = "spot"
	OnDemand = "on-demand"
)

// CapacityLabel is one platform's way to mark a node as spot.
type CapacityLabel struct {
	Key        string
	SpotValues []string
}

// CapacityLabels lists every platform's. Values are matched in any case.
var CapacityLabels = []CapacityLabel{
	{"karpenter.sh/capacity-type", []string{"spot"}},
	{"eks.amazonaws.com/capacityType", []string{"SPOT"}},
	{"cloud.google.com/gke-spot", []string{"true"}},
	{"cloud.google.com/gke-preemptible", []string{"true"}},
	{"cloud.google.com/gke-provisioning", []string{"spot", "preemptible"}},
	{"kubernetes.azure.com/scalesetpriority", []string{"spot"}},
	{"kubernetes.azure.com/priority", []string{"spot"}},
	{"node-role.kubernetes.io/spot-worker", []string{"true"}},
	{"node-lifecycle", []string{"spot"}},
	{"oci.oraclecloud.com/oke-is-preemptible", []string{"true"}},
}

// CapacityType is Spot if any platform's label says so.
func CapacityType(node *v1.Node) string {
	for _, label := range CapacityLabels {
		value, ok := node.Labels[label.Key]
		if ok && slices.ContainsFunc(label.SpotValues, func(spot string) bool { return strings.EqualFold(spot, value) }) {
			return Spot
		}
	}
	return OnDemand
}

// PoolLabel returns the value that names a node's pool: that of the label, or with no label its capacity type.
func PoolLabel(node *v1.Node, splitBy string) string {
	if splitBy == "" {
		return CapacityType(node)
	}
	if value, ok := node.Labels[splitBy]; ok {
		return value
	}
	for key, value := range node.Labels {
		if strings.EqualFold(key, splitBy) {
			return value
		}
	}
	return ""
}

// PoolOf returns the pool that a node is in under a split, or cshim.NoPool.
func PoolOf(node *v1.Node, rules *cshim.Rules) int32 {
	return rules.PoolOf(PoolLabel(node, rules.SplitBy()))
}

// Parts of the keys of taints that a node has only while it starts or leaves. Operators name their
// own start-up taints, so the usual words stand here beside the keys that are known.
var passingTaints = []string{
	"not-ready", "notready", "unreachable", "unschedulable", "network-unavailable", "uninitialized", "initializing",
	"unregistered", "startup", "start-up", "starting", "bootstrap", "readiness.k8s.io/",
	"ignore-taint.cluster-autoscaler.kubernetes.io/", "status-taint.cluster-autoscaler.kubernetes.io/",
	"tobedeletedbyclusterautoscaler", "karpenter.sh/disrupted",
}

// InService is false for a node that is cordoned, not ready, still starting or on its way out.
func InService(node *v1.Node) bool {
	starting := node.Labels["karpenter.sh/registered"] == "true" && node.Labels["karpenter.sh/initialized"] != "true"
	if starting || node.Spec.Unschedulable || node.DeletionTimestamp != nil {
		return false
	}
	for _, condition := range node.Status.Conditions {
		if condition.Type == v1.NodeReady && condition.Status != v1.ConditionTrue {
			return false
		}
	}
	return !slices.ContainsFunc(node.Spec.Taints, func(taint v1.Taint) bool {
		key := strings.ToLower(taint.Key)
		return taint.Effect != v1.TaintEffectPreferNoSchedule &&
			slices.ContainsFunc(passingTaints, func(part string) bool { return strings.Contains(key, part) })
	})
}
