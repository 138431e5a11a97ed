package podinfo

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
)

// Released is a label and an annotation of a Deployment's pod whose replacement is starting. Such a
// pod has lost its pod-template-hash label, so that its ReplicaSet has let go of it and made another.
const Released = "moves.plimsoll.dev/released"

// IsReleased says whether a pod is no longer one of its workload's replicas, though it still serves.
func IsReleased(pod *v1.Pod) bool { return pod.Labels[Released] != "" && ControllerKind(pod) == "" }

// Release returns a copy of a ReplicaSet's pod as it is once released. The ReplicaSet stays among
// its owners, so the garbage collector still deletes the pod with its workload.
func Release(pod *v1.Pod) *v1.Pod {
	released := *pod
	released.Labels, released.OwnerReferences = maps.Clone(pod.Labels), slices.Clone(pod.OwnerReferences)
	delete(released.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	if released.Labels != nil {
		released.Labels[Released] = "true"
	}
	for i := range released.OwnerReferences {
		released.OwnerReferences[i].Controller = nil
	}
	return &released
}
