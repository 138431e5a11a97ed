package move

import (
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/upstream"
)

// No real namespace has this name, so a rule about the pods of a namespace never counts a room.
const roomNamespace = "/rooms"

// roomFor makes a placeholder with the replacement's requests, ports and size, and nothing that a selector could find.
func roomFor(old, replacement *v1.Pod, node string, size cshim.Inherited) *upstream.Room {
	spec := &replacement.Spec
	bare := &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: roomNamespace, Name: old.Name, UID: old.UID + "/room", CreationTimestamp: replacement.CreationTimestamp},
		Spec: v1.PodSpec{
			Containers: spec.Containers, InitContainers: spec.InitContainers, Resources: spec.Resources, Overhead: spec.Overhead,
			HostNetwork: spec.HostNetwork, Priority: spec.Priority, SchedulerName: roomNamespace,
		},
	}
	return &upstream.Room{Placeholder: podinfo.Imagine(bare, node, size, 0), Moved: old, Size: size, IsFor: func(pod *v1.Pod) bool {
		return pod.Spec.NodeName == "" && pod.DeletionTimestamp == nil && replaces(pod, old)
	}}
}

// The workload was whole when the move began, so any new pod of its controller will do.
func replaces(pod, old *v1.Pod) bool {
	return pod.UID != old.UID && pod.Namespace == old.Namespace && controllerOf(pod) == controllerOf(old) &&
		(podinfo.ControllerKind(pod) != "StatefulSet" || pod.Name == old.Name)
}
