package move

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

const disposableVolumes = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"

// The marks that protect a pod, each with the one value that does not.
var marks = map[string]string{
	"karpenter.sh/do-not-disrupt":                    "false",
	"karpenter.sh/do-not-evict":                      "false",
	"cluster-autoscaler.kubernetes.io/safe-to-evict": "true",
}

func anchorsOf(pod *v1.Pod, traits cshim.Traits, claimed []*v1.PersistentVolume) (anchors cshim.Anchors) {
	if kind := podinfo.ControllerKind(pod); kind == "" || kind == "Node" || traits&cshim.Daemon != 0 {
		anchors |= cshim.NotReplaced
	}
	onDisk := func(volume *v1.PersistentVolume) bool { return volume.Spec.Local != nil || volume.Spec.HostPath != nil }
	if traits&cshim.TiedToNode != 0 || slices.ContainsFunc(claimed, onDisk) || hasLocalData(pod) {
		anchors |= cshim.LocalVolume
	}
	for mark, harmless := range marks {
		if value, marked := pod.Annotations[mark]; marked && !strings.EqualFold(strings.TrimSpace(value), harmless) {
			anchors |= cshim.DoNotDisrupt
		}
	}
	return anchors
}

func hasLocalData(pod *v1.Pod) bool {
	disposable := strings.FieldsFunc(pod.Annotations[disposableVolumes], func(r rune) bool { return r == ',' || r == ' ' })
	return slices.ContainsFunc(pod.Spec.Volumes, func(volume v1.Volume) bool {
		scratch := volume.EmptyDir != nil && volume.EmptyDir.Medium == v1.StorageMediumDefault
		return volume.HostPath != nil || scratch && !slices.Contains(disposable, volume.Name)
	})
}
