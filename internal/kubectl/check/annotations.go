package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

func (s *subject) checkAnnotations(wrong []cshim.Note) {
	for _, note := range slices.Backward(wrong) {
		// The scheduler's own complaint ends with a sentence that gives the right form.
		complaint := podinfo.Complaint(note)
		end := strings.LastIndex(complaint, ". A ") + 1
		s.report(Error, InvalidAnnotation, complaint[:end], strings.TrimSpace(complaint[end:]))
	}
}

func ruleKeys(annotations map[string]string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(annotations)), func(key string) bool {
		return !strings.HasPrefix(strings.ToLower(key), podinfo.Prefix) || key == podinfo.SeatAnnotation
	})
}

func (s *subject) checkMisplaced(own map[string]string) {
	keys := slices.DeleteFunc(ruleKeys(own), func(key string) bool { return s.pod.Annotations[key] == own[key] })
	if len(keys) > 0 {
		s.report(Error, MisplacedAnnotation,
			fmt.Sprintf("The %s itself has %s, where the scheduler does not look.", s.id.Kind, screen.List(keys, 3)),
			"Move it to the annotations of the pod template.")
	}
}

// checkScheduler only advises, since a namespace's label may set the name when the pod is made.
func (s *subject) checkScheduler() {
	if keys := ruleKeys(s.pod.Annotations); len(keys) > 0 && !s.setup.Places(s.pod.Spec.SchedulerName) {
		s.report(Advice, NotPlacedByPlimsoll,
			fmt.Sprintf("Its pods go to %s, which does not act on %s.", s.pod.Spec.SchedulerName, screen.List(keys, 3)),
			fmt.Sprintf("Set schedulerName: %s, and see that this profile is in mode Enforce.", s.setup.For(s.pod.Spec.SchedulerName).SchedulerName))
	}
}

func (s *subject) checkSplit(rules *cshim.Rules) {
	pools := rules.Pools()
	if len(pools) == 0 {
		return
	}
	if !podinfo.WorkloadOf(s.pod, rules).Exists() {
		s.report(Error, SplitWithoutWorkload, "It has a split, but no controller and no group, so there are no replicas to share out.",
			"Give the pods that belong together the same "+podinfo.Prefix+"group.")
	}
	if len(s.cluster.Nodes) == 0 {
		return
	}
	var filled [cshim.PoolEntries]bool
	values := s.labels.pools(rules.SplitBy())
	for _, value := range values {
		filled[rules.PoolOf(value)] = true
	}
	values = slices.DeleteFunc(slices.Clone(values), func(value string) bool { return value == "" })
	fix := fmt.Sprintf("The nodes are in %s. Correct the name, unless the pool scales from zero.", screen.List(values, 6))
	if len(values) == 0 {
		fix = fmt.Sprintf("No node has the label %s. Correct %ssplit-by.", rules.SplitBy(), podinfo.Prefix)
	}
	for i := range pools {
		if name := pools[i].Name(); !filled[i] && name != "*" {
			s.report(Advice, PoolHasNoNodes, fmt.Sprintf("No node is in pool %s of its split.", name), fix)
		}
	}
}
