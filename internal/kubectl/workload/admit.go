package workload

import (
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	corev1 "k8s.io/kubernetes/pkg/apis/core/v1"
	"k8s.io/kubernetes/pkg/apis/scheduling"
)

// admit makes the changes of the API server that need no other object.
func admit(pod *v1.Pod) {
	corev1.SetObjectDefaults_Pod(pod)
	for _, class := range []string{scheduling.SystemClusterCritical, scheduling.SystemNodeCritical} {
		if pod.Spec.PriorityClassName == class {
			pod.Spec.Priority = new(scheduling.SystemCriticalPriority)
		}
	}
	for _, term := range podTerms(pod.Spec.Affinity) {
		narrow(term.LabelSelector, term.MatchLabelKeys, metav1.LabelSelectorOpIn, pod.Labels)
		narrow(term.LabelSelector, term.MismatchLabelKeys, metav1.LabelSelectorOpNotIn, pod.Labels)
	}
	for _, rule := range pod.Spec.TopologySpreadConstraints {
		narrow(rule.LabelSelector, rule.MatchLabelKeys, metav1.LabelSelectorOpIn, pod.Labels)
	}
}

func podTerms(affinity *v1.Affinity) (terms []v1.PodAffinityTerm) {
	if affinity == nil {
		return nil
	}
	for _, rules := range []*v1.PodAffinity{affinity.PodAffinity, (*v1.PodAffinity)(affinity.PodAntiAffinity)} {
		if rules == nil {
			continue
		}
		terms = append(terms, rules.RequiredDuringSchedulingIgnoredDuringExecution...)
		for _, weighted := range rules.PreferredDuringSchedulingIgnoredDuringExecution {
			terms = append(terms, weighted.PodAffinityTerm)
		}
	}
	return terms
}

func narrow(selector *metav1.LabelSelector, keys []string, operator metav1.LabelSelectorOperator, own labels.Set) {
	for _, key := range keys {
		if value, has := own[key]; has && selector != nil {
			selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: []string{value}})
		}
	}
}
