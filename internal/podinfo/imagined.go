package podinfo

import (
	"encoding/binary"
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
)

// IsImagined says whether a pod came from Imagine.
func IsImagined(pod *v1.Pod) bool { return strings.HasSuffix(string(pod.UID), imaginedSuffix) }

// Imagine returns a copy of a replacement that is on a node, and counts there at a size. flags is
// cshim.PodPlanned or 0. The copy shares all that is not changed.
func Imagine(replacement *v1.Pod, node string, size cshim.Inherited, flags cshim.PodFlags) *v1.Pod {
	pod := *replacement
	pod.UID, pod.Spec.NodeName, pod.Annotations = pod.UID+imaginedSuffix, node, maps.Clone(pod.Annotations)
	var encoded []byte
	for _, value := range []int64{size.Use[cshim.Memory], size.Use[cshim.CPU], size.Peak, int64(flags)} {
		encoded = binary.BigEndian.AppendUint64(encoded, uint64(value))
	}
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, sizeAnnotation, string(encoded))
	return &pod
}

func readImagined(pod *v1.Pod, info *cshim.PodInfo) {
	if !IsImagined(pod) {
		return
	}
	encoded := []byte(pod.Annotations[sizeAnnotation])
	value := func(i int) int64 { return int64(binary.BigEndian.Uint64(encoded[8*i:])) }
	info.Inherited = cshim.Inherited{Use: cshim.Amounts{cshim.Memory: value(0), cshim.CPU: value(1)}, Peak: value(2)}
	info.Flags |= cshim.PodFlags(value(3))
}
