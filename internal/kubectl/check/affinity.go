package check

import (
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
)

func (s *subject) checkPodAffinity() {
	affinity := s.pod.Spec.Affinity
	if affinity == nil {
		return
	}
	if near := affinity.PodAffinity; near != nil {
		for _, term := range near.RequiredDuringSchedulingIgnoredDuringExecution {
			s.checkTopologyKey("required pod affinity", term.TopologyKey, true)
			s.checkCompanions(&term)
		}
		for _, weighted := range near.PreferredDuringSchedulingIgnoredDuringExecution {
			s.checkTopologyKey("pod affinity", weighted.PodAffinityTerm.TopologyKey, false)
		}
	}
	if apart := affinity.PodAntiAffinity; apart != nil {
		for _, term := range apart.RequiredDuringSchedulingIgnoredDuringExecution {
			s.checkTopologyKey("pod anti-affinity", term.TopologyKey, false)
			s.checkAvoided(&term)
			s.checkOnePerDomain(&term)
		}
		for _, weighted := range apart.PreferredDuringSchedulingIgnoredDuringExecution {
			s.checkTopologyKey("pod anti-affinity", weighted.PodAffinityTerm.TopologyKey, false)
			s.checkAvoided(&weighted.PodAffinityTerm)
		}
	}
}

func termSelector(term *v1.PodAffinityTerm) labels.Selector {
	selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
	if err != nil {
		return labels.Nothing()
	}
	return selector
}

// selectsReplicas says whether a term matches the workload's other pods.
func (s *subject) selectsReplicas(term *v1.PodAffinityTerm) bool {
	everywhere := term.NamespaceSelector != nil && term.NamespaceSelector.Size() == 0
	here := len(term.Namespaces) == 0 && term.NamespaceSelector == nil || slices.Contains(term.Namespaces, s.pod.Namespace)
	other := labels.Set(maps.Clone(s.pod.Labels))
	delete(other, appsv1.StatefulSetPodNameLabel)
	delete(other, appsv1.PodIndexLabel)
	return (here || everywhere) && termSelector(term).Matches(other)
}

// matchesNothing is false where that cannot be known.
func (s *subject) matchesNothing(term *v1.PodAffinityTerm) bool {
	return term.NamespaceSelector == nil && len(term.Namespaces) == 0 && !s.partial() && !s.pods.matchesAny(s.pod.Namespace, termSelector(term))
}

func describeTerm(term *v1.PodAffinityTerm) string {
	return screen.Clip(metav1.FormatLabelSelector(term.LabelSelector), 100)
}

// checkCompanions only advises, since the pods that it must be beside may be installed apart.
func (s *subject) checkCompanions(term *v1.PodAffinityTerm) {
	if s.reach != nil && s.matchesNothing(term) {
		s.report(Advice, SelectorMatchesNothing,
			fmt.Sprintf("Its required pod affinity selects %s, which matches no pod. New pods stay Pending until one runs.", describeTerm(term)),
			"Correct the selector, or install those pods first.")
	}
}

func (s *subject) checkAvoided(term *v1.PodAffinityTerm) {
	if s.replicas > 1 && s.matchesNothing(term) {
		s.report(Advice, SelectorMatchesNothing,
			fmt.Sprintf("Its pod anti-affinity selects %s, which matches no pod, so it keeps nothing apart.", describeTerm(term)), s.selectOwn())
	}
}

func (s *subject) checkOnePerDomain(term *v1.PodAffinityTerm) {
	if !s.hasNodes() || s.id.Kind == workload.DaemonSet || !s.selectsReplicas(term) {
		return
	}
	// The rule does not bind on a node that lacks the label.
	if d := s.reach.domainsOf(term.TopologyKey); !d.unlabelled && s.replicas > d.count {
		s.reportPending(TooManyReplicas,
			fmt.Sprintf("It has %d replicas, and its required anti-affinity allows one for each %s, of which it can use %d.", s.replicas, term.TopologyKey, d.count),
			"Make the rule preferred, or use a spread rule.")
	}
}
