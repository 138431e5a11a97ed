package podinfo

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// UnknownSize is what a controller wants if it does not say.
const UnknownSize = -1

// Controller is one of the kinds that are known to replace a pod.
type Controller struct {
	Desired    int32 // or UnknownSize
	Available  int32 // ready for minReadySeconds
	Updating   bool  // it would replace the pod with one of another revision
	Template   *v1.PodTemplateSpec
	ReplicaSet *appsv1.ReplicaSet // if it is one
}

// ControllerOf does not know a controller of another kind, or one that is gone.
func (l *Listers) ControllerOf(pod *v1.Pod) (controller Controller, known bool) {
	owner := ptr.Deref(metav1.GetControllerOfNoCopy(pod), metav1.OwnerReference{})
	size := func(object metav1.Object, replicas *int32) int32 {
		if object.GetDeletionTimestamp() != nil {
			return 0
		}
		return ptr.Deref(replicas, UnknownSize)
	}
	switch owner.Kind {
	case "ReplicaSet":
		if set, err := l.replicaSets.ReplicaSets(pod.Namespace).Get(owner.Name); err == nil && set.UID == owner.UID {
			return Controller{size(set, set.Spec.Replicas), set.Status.AvailableReplicas, false, &set.Spec.Template, set}, true
		}
	case "StatefulSet":
		if set, err := l.statefulSets.StatefulSets(pod.Namespace).Get(owner.Name); err == nil && set.UID == owner.UID {
			updating := !slices.Contains([]string{"", pod.Labels[appsv1.ControllerRevisionHashLabelKey]}, set.Status.UpdateRevision)
			return Controller{size(set, set.Spec.Replicas), set.Status.AvailableReplicas, updating, &set.Spec.Template, nil}, true
		}
	case "ReplicationController":
		if set, err := l.replication.ReplicationControllers(pod.Namespace).Get(owner.Name); err == nil && set.UID == owner.UID {
			return Controller{size(set, set.Spec.Replicas), set.Status.AvailableReplicas, false, set.Spec.Template, nil}, true
		}
	}
	return Controller{Desired: UnknownSize}, false
}
