package check

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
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
	hard, own := rule.WhenUnsatisfiable == v1.DoNotSchedule, SelectsOwn(s.pod, rule)
	if !own && !s.partial() {
		s.reportSelector(rule)
	}
	if !s.checkTopologyKey("spread rule", rule.TopologyKey, hard) || !own {
		return
	}
	if hard {
		s.checkClosedDomains(rule)
		s.checkMinDomains(rule)
		s.checkRevisions(rule)
	} else {
		s.checkPreferences(rule)
	}
}

func (s *subject) selectOwn() string {
	if own := workload.LastingLabels(s.pod); len(own) > 0 {
		return fmt.Sprintf("Select labels that its pods have: %s.", screen.List(strings.Split(own.String(), ","), 3))
	}
	return "Give the pods a label, and select it."
}

func (s *subject) reportSelector(rule *v1.TopologySpreadConstraint) {
	selector := selectorOf(rule)
	if s.pods.matchesAny(s.pod.Namespace, selector) {
		s.report(Advice, SelectorMissesOwnPods, fmt.Sprintf("Its spread rule over %s selects %s, which counts other pods but not its own.",
			rule.TopologyKey, screen.Clip(selector.String(), 100)), s.selectOwn())
		return
	}
	rest := fmt.Sprintf("selects %s, which matches no pod", screen.Clip(selector.String(), 100))
	if selector.String() == "" {
		rest = "has no selector, so it counts no pod"
	}
	s.report(Error, SelectorMatchesNothing,
		fmt.Sprintf("Its spread rule over %s %s. To the stock scheduler, every placement then looks even.", rule.TopologyKey, rest), s.selectOwn())
}

// roomBesideEmpty is how many pods some domains may hold while the rule also counts one that stays empty.
func roomBesideEmpty(rule *v1.TopologySpreadConstraint, domains int) int {
	return domains * int(rule.MaxSkew)
}

// closedDomains are those that a hard spread rule counts, though the pod can run on none of their nodes.
type closedDomains struct {
	tainted  []string // which nodeTaintsPolicy: Honor would leave out
	taint    string   // of the first
	unusable []string // for some other reason
	open     int      // how many others there are
}

func (s *subject) checkClosedDomains(rule *v1.TopologySpreadConstraint) {
	if !s.hasNodes() {
		return
	}
	keys := []string{rule.TopologyKey}
	for _, other := range s.pod.Spec.TopologySpreadConstraints {
		if other.WhenUnsatisfiable == v1.DoNotSchedule {
			keys = append(keys, other.TopologyKey)
		}
	}
	counted, why := s.reach.matching, "no node is large enough for it, or has the resources that it requests"
	fix := "Require a label that only the nodes which suit it have, or use ScheduleAnyway."
	if ptr.Deref(rule.NodeAffinityPolicy, v1.NodeInclusionPolicyHonor) == v1.NodeInclusionPolicyIgnore {
		counted, why, fix = s.nodes.nodes, "no node suits it", "Remove nodeAffinityPolicy: Ignore. "+fix
	}
	honorsTaints := ptr.Deref(rule.NodeTaintsPolicy, v1.NodeInclusionPolicyIgnore) == v1.NodeInclusionPolicyHonor
	closed := remember(s.reach.closed, identity(keys, len(counted)), func() closedDomains { return s.findClosed(counted, keys) })
	room := roomBesideEmpty(rule, closed.open)
	if 2*s.replicas <= room { // which leaves room for a rollout and for some growth
		return
	}
	effect := fmt.Sprintf("Once every other domain is %d ahead, at %s, the rest stay Pending.", rule.MaxSkew, screen.Count(room, "pod"))
	if len(closed.tainted) > 0 && !honorsTaints {
		s.report(errorIf(s.replicas > room), SpreadCountsTaintedDomains,
			fmt.Sprintf("Its hard spread rule over %s counts the domain %s, which the taint %s keeps it out of. %s", rule.TopologyKey, screen.List(closed.tainted, 3), closed.taint, effect),
			"Add nodeTaintsPolicy: Honor to the rule.")
	}
	if len(closed.unusable) > 0 {
		s.report(errorIf(s.replicas > room && !s.bound && s.autoscaler == ""), SpreadCountsUnusableDomains,
			fmt.Sprintf("Its hard spread rule over %s counts the domain %s, where %s. %s", rule.TopologyKey, screen.List(closed.unusable, 3), why, effect), fix)
	}
}

// findClosed goes by the first key. The stock filter counts only the nodes that have them all.
func (s *subject) findClosed(counted []*v1.Node, keys []string) (closed closedDomains) {
	hasKeys := func(node *v1.Node) bool {
		return !slices.ContainsFunc(keys, func(key string) bool { return !metav1.HasLabel(node.ObjectMeta, key) })
	}
	open, tolerated, barredBy := sets.New[string](), sets.New[string](), map[string]string{}
	for _, node := range filter(s.reach.usable, hasKeys) {
		open.Insert(node.Labels[keys[0]])
	}
	for _, node := range filter(counted, hasKeys) {
		if domain, taint := node.Labels[keys[0]], workload.BarringTaint(s.pod, node); taint != "" {
			barredBy[domain] = taint
		} else {
			tolerated.Insert(domain)
		}
	}
	closed.open, closed.unusable = len(open), sets.List(tolerated.Difference(open))
	if closed.tainted = sets.List(sets.KeySet(barredBy).Difference(tolerated).Difference(open)); len(closed.tainted) > 0 {
		closed.taint = barredBy[closed.tainted[0]]
	}
	return closed
}

func (s *subject) checkMinDomains(rule *v1.TopologySpreadConstraint) {
	if !s.hasNodes() {
		return
	}
	if domains := s.reach.domainsOf(rule.TopologyKey).count; domains < int(ptr.Deref(rule.MinDomains, 0)) && s.replicas > roomBesideEmpty(rule, domains) {
		s.reportPending(TooManyReplicas,
			fmt.Sprintf("Its hard spread rule over %s has minDomains: %d, and it can use %s. They hold %d of its %d replicas.",
				rule.TopologyKey, *rule.MinDomains, screen.Count(domains, "domain"), roomBesideEmpty(rule, domains), s.replicas), "Lower minDomains.")
	}
}

// CountsOldRevisions says whether the stock scheduler counts a Deployment's old replicas under a rule.
func CountsOldRevisions(pod *v1.Pod, rule *v1.TopologySpreadConstraint) bool {
	return metav1.HasLabel(pod.ObjectMeta, hashLabel) && !slices.Contains(rule.MatchLabelKeys, hashLabel) &&
		selectorOf(rule).Matches(labels.Merge(pod.Labels, labels.Set{hashLabel: "another"}))
}

// RevisionFix is what to do about CountsOldRevisions.
const RevisionFix = "Add matchLabelKeys: [" + hashLabel + "] to the rule."

func (s *subject) checkRevisions(rule *v1.TopologySpreadConstraint) {
	if s.id.Kind != workload.Deployment || !CountsOldRevisions(s.pod, rule) || s.overlap == 0 || s.replicas <= int(rule.MaxSkew) {
		return
	}
	const usualZones = 3
	domains := usualZones
	if s.hasNodes() {
		domains = s.reach.domainsOf(rule.TopologyKey).count
	}
	// While each pod, old or new, can have a domain to itself, the new ones end even.
	if domains == 1 || s.overlap <= domains && rule.MaxSkew == 1 {
		return
	}
	severity, effect := errorIf(s.hasNodes() || rule.TopologyKey != v1.LabelHostname), "so a rollout can end uneven"
	if s.setup.Places(s.scheduler) {
		severity, effect = Advice, "which can bar the domain that Plimsoll would choose in a rollout"
	}
	s.report(severity, SpreadCountsOldRevisions,
		fmt.Sprintf("Its hard spread rule over %s also counts the replicas of old revisions, %s.", rule.TopologyKey, effect), RevisionFix)
}
