package move

import (
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/upstream"
)

// No real pod has a slash in its UID or its name.
const roomSuffix = "/replacement"

func isRoom(pod *v1.Pod) bool { return strings.HasSuffix(string(pod.UID), roomSuffix) }

// roomFor makes a placeholder that the filters and the line count as they will the pod's replacement.
func roomFor(evicted *v1.Pod, node string, need cshim.Amounts) *upstream.Room {
	pod := evicted.DeepCopy()
	pod.UID, pod.Name, pod.CreationTimestamp = pod.UID+roomSuffix, pod.Name+roomSuffix, metav1.Now()
	pod.Spec.NodeName, pod.Status = node, v1.PodStatus{Phase: v1.PodPending}
	delete(pod.Annotations, podinfo.SeatAnnotation)
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, podinfo.Prefix+"expected-memory", strconv.FormatInt(need[cshim.Memory], 10))
	return &upstream.Room{Placeholder: pod, From: evicted.Spec.NodeName, IsFor: func(pod *v1.Pod) bool { return replaces(pod, evicted) }}
}

// The workload was whole when the pod was evicted, so any pod that its controller makes will do.
func replaces(pod, evicted *v1.Pod) bool {
	if pod.Spec.NodeName != "" || pod.DeletionTimestamp != nil || pod.Namespace != evicted.Namespace {
		return false
	}
	return controllerOf(pod) == controllerOf(evicted) && (podinfo.ControllerKind(pod) != "StatefulSet" || pod.Name == evicted.Name)
}
