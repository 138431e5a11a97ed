package simulate

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	v1 "k8s.io/api/core/v1"
)

// scaleDown gives up old pods in a ReplicaSet's order: unbound, cheapest, most crowded, newest.
type scaleDown struct {
	pods    []*v1.Pod // newest first
	perNode map[string]int
}

func newScaleDown(pods []*v1.Pod) *scaleDown {
	r := &scaleDown{slices.Clone(pods), map[string]int{}}
	for _, pod := range pods {
		r.perNode[pod.Spec.NodeName]++
	}
	return r
}

func (r *scaleDown) next() *v1.Pod {
	cost := func(pod *v1.Pod) int {
		if pod.Spec.NodeName == "" {
			return math.MinInt
		}
		written, _ := strconv.Atoi(cmp.Or(pod.Annotations[v1.PodDeletionCost], "0"))
		return written
	}
	pod := slices.MinFunc(r.pods, func(a, b *v1.Pod) int {
		return cmp.Or(cmp.Compare(cost(a), cost(b)), cmp.Compare(r.perNode[b.Spec.NodeName], r.perNode[a.Spec.NodeName]))
	})
	r.pods = slices.DeleteFunc(r.pods, func(other *v1.Pod) bool { return other == pod })
	r.perNode[pod.Spec.NodeName]--
	return pod
}
