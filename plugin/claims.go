package plugin

import (
	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"plimsoll.dev/plimsoll/internal/upstream"
)

// refuseClaims turns down a new pod whose devices nothing in this profile would allocate. Once bound
// it could never start, and no other scheduler would look at it.
func (p *plimsoll) refuseClaims(pod *v1.Pod) *fwk.Status {
	if len(pod.Spec.ResourceClaims) == 0 || pod.Spec.NodeName != "" {
		return nil
	}
	var cause string
	switch {
	case !p.Features.EnableDynamicResourceAllocation:
		cause = "dynamic resource allocation is off, as it is before Kubernetes 1.34"
	case !upstream.Enabled(p.Framework.Plugins().PreBind, names.DynamicResources):
		cause = "its profile lacks the plugin " + names.DynamicResources
	default:
		return nil
	}
	return fwk.NewStatus(fwk.UnschedulableAndUnresolvable,
		"the pod has resourceClaims, which Plimsoll cannot allocate: "+cause+". Leave the pod to the default scheduler")
}
