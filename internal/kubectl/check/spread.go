package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"

	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
)

const hashLabel = appsv1.DefaultDeploymentUniqueLabelKey

// selectorOf follows the stock scheduler, which counts no pod for an empty selector.
func selectorOf(rule *v1.TopologySpreadConstraint) labels.Selector {
	selector, err := metav1.LabelSelectorAsSelector(rule.LabelSelector)
	if err != nil || selector.Empty() {
		return labels.Nothing()
	}
	return selector
}

// SelectsOwn says whether a pod's spread rule counts the pod itself.
func SelectsOwn(pod *v1.Pod, rule *v1.TopologySpreadConstraint) bool {
	return selectorOf(rule).Matches(labels.Set(pod.Labels))
}

func (s *subject) checkSpread(rule *v1.TopologySpreadConstraint) {
	selector := selectorOf(rule)
	matches := func(pod *v1.Pod) bool { return selector.Matches(labels.Set(pod.Labels)) }
	if !matches(s.pod) {
		s.reportSelector(rule, selector, slices.ContainsFunc(s.neighbours[s.pod.Namespace], matches))
	} else if rule.WhenUnsatisfiable == v1.DoNotSchedule {
		s.checkTaints(rule)
		s.checkRevisions(rule)
	}
}

func (s *subject) reportSelector(rule *v1.TopologySpreadConstraint, selector labels.Selector, matchesOthers bool) {
	fix := "Give the pods a label, and select it."
	if own := workload.LastingLabels(s.pod); len(own) > 0 {
		fix = fmt.Sprintf("Select labels that its pods have: %s.", screen.List(strings.Split(own.String(), ","), 3))
	}
	rest := fmt.Sprintf("selects %s, which matches no pod", screen.Clip(selector.String(), 100))
	if selector.String() == "" {
		rest = "has no selector, so it counts no pod"
	}
	if matchesOthers {
		s.report(Advice, SelectorMissesOwnPods, fmt.Sprintf("Its spread rule over %s selects %s, which counts other pods but not its own.",
			rule.TopologyKey, screen.Clip(selector.String(), 100)), fix)
		return
	}
	s.report(Error, SelectorMatchesNothing,
		fmt.Sprintf("Its spread rule over %s %s. To the stock scheduler, every placement then looks even.", rule.TopologyKey, rest), fix)
}

func (s *subject) checkTaints(rule *v1.TopologySpreadConstraint) {
	if ptr.Deref(rule.NodeTaintsPolicy, v1.NodeInclusionPolicyIgnore) == v1.NodeInclusionPolicyHonor {
		return
	}
	open, barredBy := map[string]bool{}, map[string]string{}
	for _, node := range s.countedNodes(rule) {
		domain := node.Labels[rule.TopologyKey]
		if taint := workload.BarringTaint(s.pod, node); taint != "" {
			barredBy[domain] = taint
		} else {
			open[domain] = true
		}
	}
	maps.DeleteFunc(barredBy, func(domain, _ string) bool { return open[domain] })
	if closed := slices.Sorted(maps.Keys(barredBy)); len(closed) > 0 {
		s.report(Error, SpreadCountsTaintedDomains,
			fmt.Sprintf("Its hard spread rule over %s counts the domain %s, which the taint %s keeps it out of. Once every other domain is %d ahead, its pods stay Pending.",
				rule.TopologyKey, screen.List(closed, 3), barredBy[closed[0]], rule.MaxSkew),
			"Add nodeTaintsPolicy: Honor to the rule.")
	}
}

// countedNodes are those whose domains the stock filter counts when it ignores taints.
func (s *subject) countedNodes(rule *v1.TopologySpreadConstraint) (nodes []*v1.Node) {
	required := nodeaffinity.GetRequiredNodeAffinity(s.pod)
	anyNode := ptr.Deref(rule.NodeAffinityPolicy, v1.NodeInclusionPolicyHonor) == v1.NodeInclusionPolicyIgnore
	for _, node := range s.cluster.Nodes {
		unlabelled := slices.ContainsFunc(s.pod.Spec.TopologySpreadConstraints, func(other v1.TopologySpreadConstraint) bool {
			return other.WhenUnsatisfiable == v1.DoNotSchedule && !metav1.HasLabel(node.ObjectMeta, other.TopologyKey)
		})
		if wanted, _ := required.Match(node); !unlabelled && (wanted || anyNode) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// CountsOldRevisions says whether the stock scheduler counts a Deployment's old replicas under a rule.
func CountsOldRevisions(pod *v1.Pod, rule *v1.TopologySpreadConstraint) bool {
	return metav1.HasLabel(pod.ObjectMeta, hashLabel) && !slices.Contains(rule.MatchLabelKeys, hashLabel) &&
		selectorOf(rule).Matches(labels.Merge(pod.Labels, labels.Set{hashLabel: "another"}))
}

// RevisionFix is what to do about CountsOldRevisions.
const RevisionFix = "Add matchLabelKeys: [" + hashLabel + "] to the rule."

func (s *subject) checkRevisions(rule *v1.TopologySpreadConstraint) {
	if s.id.Kind != workload.Deployment || !CountsOldRevisions(s.pod, rule) {
		return
	}
	severity, effect := Error, "so a rollout can end uneven"
	if s.setup.Places(s.pod.Spec.SchedulerName) {
		severity, effect = Advice, "which can bar the domain that Plimsoll would choose in a rollout"
	}
	s.report(severity, SpreadCountsOldRevisions,
		fmt.Sprintf("Its hard spread rule over %s also counts the replicas of old revisions, %s.", rule.TopologyKey, effect), RevisionFix)
}
