package podinfo

import (
	"cmp"
	"iter"
	"regexp"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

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

// MeansSpot says whether the label has this value on a spot node.
func (l CapacityLabel) MeansSpot(value string) bool {
	return slices.ContainsFunc(l.SpotValues, func(spot string) bool { return strings.EqualFold(spot, value) })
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
	{"node.kubernetes.io/lifecycle", []string{"spot"}},
	{"oci.oraclecloud.com/oke-is-preemptible", []string{"true"}},
	{"machine.openshift.io/interruptible-instance", []string{"", "true"}},
	{"cluster.x-k8s.io/interruptible", []string{"", "true"}},
	{"spotinst.io/node-lifecycle", []string{"spot"}},
	{"scheduling.cast.ai/spot", []string{"true"}},
	{"yandex.cloud/preemptible", []string{"true"}},
}

// CapacityType is Spot if any platform's label says so.
func CapacityType(node *v1.Node) string {
	for _, label := range CapacityLabels {
		if value, ok := node.Labels[label.Key]; ok && label.MeansSpot(value) {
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

// FitRest returns the rules as they apply to these nodes: what a split's percentages leave goes only
// to pools that have a node. Nearly all rules have no such rest, and come back as they are.
func FitRest(rules *cshim.Rules, nodes iter.Seq[*v1.Node]) *cshim.Rules {
	if !rules.HasRest() {
		return rules
	}
	var counts cshim.PerPool
	seen := sets.New[string]()
	for node := range nodes {
		if value := PoolLabel(node, rules.SplitBy()); !seen.Has(value) {
			seen.Insert(value)
			counts[rules.PoolOf(value)]++
		}
	}
	return rules.FitRest(&counts)
}

// The taints that Kubernetes and the autoscalers put on a node for a while, and take off again.
var (
	passingTaints = sets.New(
		v1.TaintNodeNotReady, v1.TaintNodeUnreachable, v1.TaintNodeUnschedulable, v1.TaintNodeNetworkUnavailable,
		v1.TaintNodeMemoryPressure, v1.TaintNodeDiskPressure, v1.TaintNodePIDPressure, v1.TaintNodeOutOfService,
		"node.cloudprovider.kubernetes.io/uninitialized", "node.cloudprovider.kubernetes.io/shutdown",
		"node.cluster.x-k8s.io/uninitialized", "karpenter.sh/unregistered", "karpenter.sh/disrupted",
		"ToBeDeletedByClusterAutoscaler")
	passingTaintPrefixes = []string{
		"readiness.k8s.io/", "startup-taint.cluster-autoscaler.kubernetes.io/",
		"ignore-taint.cluster-autoscaler.kubernetes.io/", "status-taint.cluster-autoscaler.kubernetes.io/",
	}
)

// Network and storage agents name their own taints, and so do operators.
var (
	notReadyTaint = regexp.MustCompile(`(?i)not[-_.]?ready`)
	startUpTaint  = regexp.MustCompile(`(?i)(^|[^a-z])(start-?up|starting|bootstrap(ping)?|initializing|uninitialized|unregistered)($|[^a-z])`)
)

// TaintPasses says whether a node will lose a taint by itself. A key that only sounds like
// start-up may be a lasting one, such as kafka-bootstrap, so it is believed only while it is new.
func TaintPasses(node *v1.Node, taint *v1.Taint, now time.Time) bool {
	if passingTaints.Has(taint.Key) || notReadyTaint.MatchString(taint.Key) ||
		slices.ContainsFunc(passingTaintPrefixes, func(prefix string) bool { return strings.HasPrefix(taint.Key, prefix) }) {
		return true
	}
	since := cmp.Or(taint.TimeAdded, &node.CreationTimestamp)
	return startUpTaint.MatchString(taint.Key) && cshim.StillStarting(since.UnixMilli(), now.UnixMilli())
}

// InService is InServiceAt by the system's clock.
func InService(node *v1.Node) bool { return InServiceAt(node, time.Now()) }

// InServiceAt is false for a node that is cordoned, not ready, under pressure, still starting or on its way out.
func InServiceAt(node *v1.Node, now time.Time) bool {
	starting := node.Labels["karpenter.sh/registered"] == "true" && node.Labels["karpenter.sh/initialized"] != "true"
	if starting || IsLeaving(node) {
		return false
	}
	return !slices.ContainsFunc(node.Spec.Taints, func(taint v1.Taint) bool {
		return taint.Effect != v1.TaintEffectPreferNoSchedule && TaintPasses(node, &taint, now)
	})
}

// IsLeaving is true of a node that is cordoned, not ready or being deleted. One that is only short of
// memory takes no new pods either, but is needed more than ever.
func IsLeaving(node *v1.Node) bool {
	return node.Spec.Unschedulable || node.DeletionTimestamp != nil || slices.ContainsFunc(node.Status.Conditions, func(c v1.NodeCondition) bool {
		return c.Type == v1.NodeReady && c.Status != v1.ConditionTrue
	})
}

// WithoutPassingTaints returns the node as it will be once those taints are gone.
func WithoutPassingTaints(node *v1.Node, now time.Time) *v1.Node {
	later := *node
	later.Spec.Taints = slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(taint v1.Taint) bool { return TaintPasses(node, &taint, now) })
	return &later
}
