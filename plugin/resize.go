package plugin

import (
	"context"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
)

// PreEnqueue holds a new pod back while its requests are resized, for two seconds at most.
func (p *plimsoll) PreEnqueue(_ context.Context, pod *v1.Pod) *fwk.Status {
	if p.Resizes() && p.Resizer.Holds(pod) {
		return fwk.NewStatus(fwk.UnschedulableAndUnresolvable, "waiting for Plimsoll to resize its requests")
	}
	return nil
}

// tryAgain takes the place of the cycle of a pod that found no node with its raised requests. It refuses
// every node to preemption too, since the pod is about to be tried as written.
type tryAgain struct{}

func (t tryAgain) Clone() fwk.StateData { return t }

func (tryAgain) Filter(fwk.NodeInfo) *fwk.Status {
	return fwk.NewStatus(fwk.UnschedulableAndUnresolvable, "node(s) will be tried again with the pod's requests as written")
}
