package pending

import (
	"maps"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"

	"plimsoll.dev/plimsoll/internal/podinfo"
)

// Events names the changes to objects that can free a held pod. A Waker sees to samples and time.
func Events() []fwk.ClusterEventWithHint {
	on := func(resource fwk.EventResource, action fwk.ActionType, hint fwk.QueueingHintFn) fwk.ClusterEventWithHint {
		return fwk.ClusterEventWithHint{Event: fwk.ClusterEvent{Resource: resource, ActionType: action}, QueueingHintFn: hint}
	}
	return []fwk.ClusterEventWithHint{
		on(fwk.Node, fwk.Add|fwk.Delete|fwk.UpdateNodeAllocatable|fwk.UpdateNodeLabel|fwk.UpdateNodeTaint|fwk.UpdateNodeCondition, nil),
		on(fwk.Node, fwk.UpdateNodeAnnotation, queueIf(func(_ *v1.Pod, old, node *v1.Node) bool {
			return old.Annotations[podinfo.MemoryCeiling] != node.Annotations[podinfo.MemoryCeiling]
		})),
		on(fwk.AssignedPod, fwk.Delete|fwk.UpdatePodScaleDown, nil),
		on(fwk.AssignedPod, fwk.Update, queueIf(func(held, old, other *v1.Pod) bool {
			return podinfo.IsLive(old) && !podinfo.IsLive(other) && sameWorkload(held, other)
		})),
		on(fwk.TargetPod, fwk.Update, queueIf(func(_, old, pod *v1.Pod) bool {
			return !maps.Equal(old.Annotations, pod.Annotations) || old.Generation != pod.Generation || !podinfo.SameRequests(old, pod)
		})),
	}
}

func queueIf[T comparable](frees func(held *v1.Pod, old, now T) bool) fwk.QueueingHintFn {
	return func(_ klog.Logger, held *v1.Pod, oldObject, newObject any) (fwk.QueueingHint, error) {
		var none T
		old, now, err := schedutil.As[T](oldObject, newObject)
		if err != nil || old == none || now == none || frees(held, old, now) {
			return fwk.Queue, err
		}
		return fwk.QueueSkip, nil
	}
}

func sameWorkload(a, b *v1.Pod) bool {
	of := func(pod *v1.Pod) podinfo.Workload {
		rules, _ := podinfo.Rules(pod, nil)
		return podinfo.WorkloadOf(pod, rules)
	}
	return a.Namespace == b.Namespace && of(a) == of(b)
}
