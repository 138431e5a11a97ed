package trial

import (
	"cmp"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
)

// Excess is a pod that uses more memory than it requests.
type Excess struct {
	Namespace      string `json:"namespace"`
	Name           string `json:"name"`
	RequestedBytes int64  `json:"requestedBytes"`
	UsedBytes      int64  `json:"usedBytes"`
}

// Bytes is how far it is over.
func (e Excess) Bytes() int64 { return e.UsedBytes - e.RequestedBytes }

func (e Excess) String() string {
	return fmt.Sprintf("%s/%s uses %s and requests %s", e.Namespace, e.Name, screen.Bytes(e.UsedBytes), screen.Bytes(e.RequestedBytes))
}

// Excesses lists, by node, the pods that are over their requests, the furthest first.
func (w *World) Excesses(among func(*v1.Pod) bool) map[string][]Excess {
	byNode := map[string][]Excess{}
	for _, pod := range w.Pods {
		if used := w.Usage.Pod(pod).MemoryBytes; used > 0 && among(pod) {
			if excess := (Excess{pod.Namespace, pod.Name, workload.MemoryRequest(pod), used}); excess.Bytes() > 0 {
				byNode[pod.Spec.NodeName] = append(byNode[pod.Spec.NodeName], excess)
			}
		}
	}
	for _, excesses := range byNode {
		slices.SortStableFunc(excesses, func(a, b Excess) int { return cmp.Compare(b.Bytes(), a.Bytes()) })
	}
	return byNode
}
