package check

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
	"plimsoll.dev/plimsoll/internal/sizing"
)

// checkExpectedMemory knows that the pod's limit bounds what it declares.
func (s *subject) checkExpectedMemory() {
	expected := s.rules.ExpectedMemory
	if expected == 0 {
		return
	}
	unlimited := slices.ContainsFunc(s.pod.Spec.Containers, func(c v1.Container) bool { return c.Resources.Limits.Memory().IsZero() })
	limits := resourcehelper.PodLimits(s.pod, resourcehelper.PodResourcesOptions{})
	if limit := limits.Memory().Value(); !unlimited && limit > 0 && expected > limit {
		s.report(Advice, RuleHasNoEffect, fmt.Sprintf("Its expected-memory of %s is over its limit, so it counts as %s.", screen.Bytes(expected), screen.Bytes(limit)),
			"Raise the limit, or expect less.")
		expected = limit
	}
	holds := func(node *v1.Node) bool { return node.Status.Allocatable.Memory().Value() >= expected }
	if s.hasNodes() && s.setup.Places(s.scheduler) && !slices.ContainsFunc(s.reach.usable, holds) {
		s.reportPending(NoNodeLargeEnough, fmt.Sprintf("By its expected-memory it counts as %s, which is more than any node that it may use has.", screen.Bytes(expected)),
			"Expect less, or add a larger node.")
	}
}

// checkUsage holds the subject's request against the middle one of the pods.
func (s *subject) checkUsage(pods []*v1.Pod) {
	var used []int64
	for _, pod := range pods {
		if figure := s.cluster.Usage.Pod(pod); figure.AtMillis > 0 {
			used = append(used, figure.MemoryBytes)
		}
	}
	if len(used) == 0 {
		return
	}
	slices.Sort(used)
	request, usual, most := workload.MemoryRequest(s.pod), used[len(used)/2], used[len(used)-1]
	if !cshim.FarOver(request, usual) {
		return
	}
	uses := "uses " + screen.Bytes(usual)
	if len(used) > 1 {
		uses = fmt.Sprintf("its %d pods use a median of %s and at most %s", len(used), screen.Bytes(usual), screen.Bytes(most))
	}
	fix := "Request more, or find the leak."
	if advice := sizing.Sum(s.Advise(pods[0]), cshim.Memory); advice.Known {
		fix = fmt.Sprintf("Request %s, or find the leak.", new(sizing.Quantity(cshim.Memory, advice.Size)))
	}
	s.report(Error, FarOverRequests,
		fmt.Sprintf("It requests %s of memory, and %s. The stock scheduler and the autoscalers take the difference for free room.", screen.Bytes(request), uses), fix)
}
