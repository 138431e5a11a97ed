package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/snapshot"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

func (s *subject) checkAnnotations() {
	s.reportWrong(s.rules.Wrong)
	s.checkKeys(s.pod)
	if name, labelled := s.pod.Labels[podinfo.SchedulerLabel]; labelled && name != v1.DefaultSchedulerName && name != s.scheduler {
		s.report(Error, MisplacedAnnotation, fmt.Sprintf("Its pods have the label %s, which chooses a profile only on a namespace.", podinfo.SchedulerLabel),
			"Label the namespace, or set schedulerName.")
	}
}

func (f *findings) reportWrong(notes []cshim.Note) {
	for _, note := range slices.Backward(notes) {
		problem, fix := podinfo.Fault(note)
		f.report(Error, InvalidAnnotation, problem, fix)
	}
}

// checkKeys finds the rules that the scheduler never sees: those written as labels, or under another prefix.
func (f *findings) checkKeys(object metav1.Object) {
	for _, key := range ruleKeys(object.GetLabels()) {
		_, alsoAnnotation := object.GetAnnotations()[key]
		if podinfo.IsRuleName(key[len(podinfo.Prefix):]) && !alsoAnnotation {
			f.report(Error, MisplacedAnnotation, fmt.Sprintf("It has %s as a label, where the scheduler does not look.", key), "Make it an annotation.")
		}
	}
	for _, key := range slices.Sorted(maps.Keys(object.GetAnnotations())) {
		if right := snapshot.MistypedRule(key); right != "" {
			f.report(Error, InvalidAnnotation, fmt.Sprintf("%s is ignored, because its prefix is not %s.", podinfo.Quote(key), podinfo.Prefix), fmt.Sprintf("Write %s.", right))
		}
	}
}

func ruleKeys(annotations map[string]string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(annotations)), func(key string) bool {
		return !strings.HasPrefix(strings.ToLower(key), podinfo.Prefix) || key == podinfo.SeatAnnotation
	})
}

// checkWrapper looks at the metadata around a pod template, which an operator may pass on to its pods.
func (s *subject) checkWrapper(wrapper metav1.Object) {
	own := wrapper.GetAnnotations()
	keys := slices.DeleteFunc(ruleKeys(own), func(key string) bool { return s.pod.Annotations[key] == own[key] })
	if len(keys) > 0 {
		s.report(errorIf(!s.partial()), MisplacedAnnotation,
			fmt.Sprintf("The %s itself has %s, where the scheduler does not look.", s.id.Kind, screen.List(keys, 3)),
			"Move it to the annotations of the pod template.")
	}
	s.checkKeys(wrapper)
}

// checkEffect finds the pod's own rules that are well formed and still do nothing.
func (s *subject) checkEffect() {
	own := func(key cshim.Key) bool { return s.rules.Source(key) == cshim.FromPod }
	if len(s.rules.Wrong) > 0 { // the cause is already reported
		return
	}
	if own(cshim.KeySplitBy) && len(s.rules.Pools()) == 0 {
		s.report(Error, RuleHasNoEffect, "It has split-by, but no split, split-min or split-max. A split is not inherited in parts.", "Add "+podinfo.Prefix+"split.")
	}
	if own(cshim.KeyWait) && s.rules.WaitMs > 0 && !s.rules.HasSeats.On() && len(workload.NodePreferences(s.pod)) == 0 {
		// A namespace that was not read may give it a split.
		s.report(errorIf(s.resolver.Namespace(s.pod.Namespace) != nil), RuleHasNoEffect,
			"It has wait, but no split and no preferred node affinity, so there is no first choice to wait for.", "Add one, or remove the annotation.")
	}
	if own(cshim.KeyRebalance) && s.rules.Rebalance.On() && slices.Contains([]string{workload.Pod, workload.DaemonSet, "job", "cronjob"}, s.id.Kind) {
		s.report(Error, RuleHasNoEffect, fmt.Sprintf("It has rebalance, but a %s is never moved.", s.id.Kind), "Remove the annotation.")
	}
}

// Node checks a node's annotations.
func Node(node *v1.Node) []Finding {
	f := findings{id: workload.ID{Kind: workload.Node, Name: node.Name}}
	_, wrong := podinfo.NodeRules(node, nil)
	f.reportWrong(wrong)
	return f.list
}
