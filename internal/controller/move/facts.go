package move

import (
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	deploymentutil "k8s.io/kubernetes/pkg/controller/deployment/util"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

const (
	safeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	hashLabel   = appsv1.DefaultDeploymentUniqueLabelKey
)

// mark is an annotation that protects its object, unless it has the one harmless value.
type mark struct{ name, harmless string }

var (
	podMarks  = []mark{{podinfo.DoNotDisrupt, "false"}, {"karpenter.sh/do-not-evict", "false"}, {safeToEvict, "true"}}
	nodeMarks = []mark{{podinfo.DoNotDisrupt, "false"}, {podinfo.ScaleDownDisabled, "false"}}

	controlPlaneLabels = []string{"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master", "node-role.kubernetes.io/etcd"}
)

// Reads says whether an annotation of another project bears on moves.
func Reads(annotation string) bool {
	named := func(m mark) bool { return m.name == annotation }
	return annotation == disposableVolumes || slices.ContainsFunc(podMarks, named) || slices.ContainsFunc(nodeMarks, named)
}

// Protects says whether an annotation of a pod or a node is one that tells autoscalers to leave it alone.
func Protects(annotation, value string) bool {
	protects := func(m mark) bool { return m.name == annotation && !says(value, m.harmless) }
	return slices.ContainsFunc(podMarks, protects) || slices.ContainsFunc(nodeMarks, protects)
}

func says(value, word string) bool { return strings.EqualFold(strings.TrimSpace(value), word) }

// podProtection returns the name of the first mark that protects a pod, or "".
func podProtection(pod *v1.Pod, now time.Time) string {
	for _, m := range podMarks {
		value, marked := pod.Annotations[m.name]
		if !marked || says(value, m.harmless) {
			continue
		}
		// Karpenter also takes a duration, for which the pod is protected from its start.
		period, err := time.ParseDuration(value)
		if m.name != podinfo.DoNotDisrupt || err != nil || pod.Status.StartTime == nil || now.Sub(pod.Status.StartTime.Time) < period {
			return m.name
		}
	}
	return ""
}

// nodeProtection is the same for a node. Plimsoll's own mark is meant for the autoscaler alone.
func nodeProtection(node *v1.Node) string {
	for _, m := range nodeMarks {
		if value, marked := node.Annotations[m.name]; marked && m.name != podinfo.OwnMark(node.Annotations) && !says(value, m.harmless) {
			return m.name
		}
	}
	return ""
}

// IsControlPlane goes by the role labels of the usual distributions.
func IsControlPlane(node *v1.Node) bool {
	return slices.ContainsFunc(controlPlaneLabels, func(label string) bool { return metav1.HasLabel(node.ObjectMeta, label) })
}

func nodeFacts(node *v1.Node, now time.Time) (facts cshim.NodeFacts) {
	if podinfo.InServiceAt(node, now) {
		facts |= cshim.NodeInService
	}
	if IsControlPlane(node) || nodeProtection(node) != "" {
		facts |= cshim.NodeKept
	}
	return facts
}

// member is a pod of a workload, or one that stands alone.
type member struct {
	pod     *v1.Pod
	key     podinfo.Workload
	facts   cshim.PodFacts
	asks    bool // to be rebalanced, by this profile
	seat    int32
	listed  int32    // its index in the pass, or None while it is on no node
	release *release // while its replacement is starting
}

func (p *pass) readPod(pod *v1.Pod, spare *cshim.Rules) *member {
	rules := p.Listers.Resolve(pod, spare)
	m := &member{pod: pod, key: podinfo.WorkloadOf(pod, rules.Rules), seat: rules.Seat, listed: cshim.None}
	ours, source, kind := pod.Spec.SchedulerName == p.profile, rules.Source(cshim.KeyRebalance), podinfo.ControllerKind(pod)
	m.asks = ours && (rules.Rebalance.On() || (p.everyPodAsks && source == cshim.FromNowhere))
	add := func(fact cshim.PodFacts, holds bool) {
		if holds {
			m.facts |= fact
		}
	}
	add(cshim.PodOfNode, podinfo.OnEveryNode(pod))
	add(cshim.PodLeaving, !podinfo.IsLive(pod) || podinfo.IsReleased(pod))
	add(cshim.PodOtherProfile, !ours)
	add(cshim.PodResized, metav1.HasAnnotation(pod.ObjectMeta, podinfo.WrittenRequests))
	add(cshim.PodMemoryVolume, podinfo.HasMemoryVolume(pod))
	if m.facts&(cshim.PodOfNode|cshim.PodLeaving|cshim.PodOtherProfile) != 0 {
		return m
	}
	owner := p.ownerOf(pod)
	add(cshim.PodNoController, kind == "")
	add(cshim.PodUnknownController, !owner.known)
	add(cshim.PodOfJob, kind == "Job")
	add(cshim.PodOfGang, pod.Spec.SchedulingGroup != nil)
	add(cshim.PodClaimsDevice, len(pod.Spec.ResourceClaims) > 0)
	add(cshim.PodProtected, podProtection(pod, p.Now()) != "")
	add(cshim.PodOptedOut, source != cshim.FromNowhere && !rules.Rebalance.On())
	add(cshim.PodAsksItself, source == cshim.FromPod && rules.Rebalance.On())
	surges := owner.surges && pod.Labels[hashLabel] != ""
	for i := range pod.Spec.Volumes {
		m.facts |= p.volumeFacts(pod, &pod.Spec.Volumes[i])
		surges = surges && !p.attachesToOneNode(pod, &pod.Spec.Volumes[i])
	}
	in := p.namespaceOf(pod)
	budgets := in.budgetsOf(pod)
	m.facts |= budgetFacts(budgets)
	add(cshim.PodSurges, surges && !in.selectsByHash(pod, budgets))
	return m
}

// owner is a pod's controller.
type owner struct {
	podinfo.Controller
	known  bool
	surges bool // as far as its own object says
}

func (p *pass) ownerOf(pod *v1.Pod) *owner {
	uid := controllerOf(pod)
	o := p.owners[uid]
	if o == nil {
		o = &owner{}
		o.Controller, o.known = p.Listers.ControllerOf(pod)
		o.surges, p.owners[uid] = o.ReplicaSet != nil && surges(o.ReplicaSet), o
	}
	return o
}

// surges reads what a Deployment notes on its ReplicaSet each time that it scales it, so that no
// Deployment need be watched. Its strategy may have changed since, so it is asked before a move.
func surges(set *appsv1.ReplicaSet) bool {
	deployment := metav1.GetControllerOfNoCopy(set)
	if deployment == nil || deployment.Kind != "Deployment" || set.Spec.Selector == nil || set.Spec.Selector.MatchLabels[hashLabel] == "" {
		return false
	}
	desired, err := strconv.Atoi(set.Annotations[deploymentutil.DesiredReplicasAnnotation])
	most, _ := strconv.Atoi(set.Annotations[deploymentutil.MaxReplicasAnnotation])
	return err == nil && most > desired
}
