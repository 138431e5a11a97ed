package podinfo

import (
	"fmt"
	"maps"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"plimsoll.dev/plimsoll/cshim"
)

// An imagined pod exists only in the scheduler's memory: it is the replacement in a what-if, or the
// room that is kept for a real one. No real pod has a slash in its UID, so none can pass for one.
const (
	imaginedSuffix = "/replacement"
	sizeAnnotation = "moves.plimsoll.dev/size"
	sizeFormat     = "%d %d %d %d"
)

// IsImagined says whether a pod came from Imagine.
func IsImagined(pod *v1.Pod) bool { return strings.HasSuffix(string(pod.UID), imaginedSuffix) }

// Imagine returns a copy of a replacement that is on a node, and counts there at a size. flags is
// cshim.PodPlanned or 0. The copy shares all that is not changed.
func Imagine(replacement *v1.Pod, node string, size cshim.Inherited, flags cshim.PodFlags) *v1.Pod {
	pod := *replacement
	pod.UID, pod.Spec.NodeName, pod.Annotations = pod.UID+imaginedSuffix, node, maps.Clone(pod.Annotations)
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, sizeAnnotation, fmt.Sprintf(sizeFormat, size.Use[cshim.Memory], size.Use[cshim.CPU], size.Peak, flags))
	return &pod
}

func readImagined(pod *v1.Pod, info *cshim.PodInfo) {
	if !IsImagined(pod) {
		return
	}
	var flags cshim.PodFlags
	size := &info.Inherited
	_, _ = fmt.Sscanf(pod.Annotations[sizeAnnotation], sizeFormat, &size.Use[cshim.Memory], &size.Use[cshim.CPU], &size.Peak, &flags) // Imagine wrote it
	info.Flags |= flags
}
