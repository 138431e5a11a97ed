package check

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
)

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
	s.report(Error, FarOverRequests,
		fmt.Sprintf("It requests %s of memory, and %s. The stock scheduler and the autoscalers take the difference for free room.", screen.Bytes(request), uses),
		fmt.Sprintf("Request about %s, or find the leak.", screen.Bytes(most)))
}
