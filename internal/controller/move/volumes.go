package move

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

const disposableVolumes = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"

// volumeFacts says how a volume would keep its pod on its node.
func (p *pass) volumeFacts(pod *v1.Pod, volume *v1.Volume) cshim.PodFacts {
	switch {
	case volume.HostPath != nil, p.Listers.IsOnNodeDisk(pod, volume):
		return cshim.PodLocalVolume
	case volume.EmptyDir != nil && volume.EmptyDir.Medium == v1.StorageMediumDefault && !p.isDisposable(pod, volume):
		return cshim.PodEmptyDir
	// The stock filters check only ReadWriteOncePod, so they would send the replacement where it cannot start.
	case volume.PersistentVolumeClaim != nil && p.namespaceOf(pod).claims[volume.PersistentVolumeClaim.ClaimName] > 1 && p.attachesToOneNode(pod, volume):
		return cshim.PodSharedVolume
	}
	return 0
}

func (p *pass) isDisposable(pod *v1.Pod, volume *v1.Volume) bool {
	if p.switches.DeleteEmptyDirData || says(pod.Annotations[safeToEvict], "true") {
		return true
	}
	return slices.Contains(strings.FieldsFunc(pod.Annotations[disposableVolumes], func(r rune) bool { return r == ',' || r == ' ' }), volume.Name)
}

// attachesToOneNode is true of a volume that a pod and its replacement could not both have. An
// ephemeral one is made anew for each pod.
func (p *pass) attachesToOneNode(pod *v1.Pod, volume *v1.Volume) bool {
	if volume.PersistentVolumeClaim != nil {
		readOnly := volume.PersistentVolumeClaim.ReadOnly && p.Listers.ClaimAllows(pod, volume, v1.ReadOnlyMany)
		return !readOnly && !p.Listers.ClaimAllows(pod, volume, v1.ReadWriteMany)
	}
	return volume.GCEPersistentDisk != nil || volume.AWSElasticBlockStore != nil || volume.AzureDisk != nil || volume.Cinder != nil ||
		volume.ISCSI != nil || volume.FC != nil || volume.RBD != nil || volume.VsphereVolume != nil || volume.PortworxVolume != nil
}

func (p *pass) countClaims(pod *v1.Pod) {
	for i := range pod.Spec.Volumes {
		if claim := pod.Spec.Volumes[i].PersistentVolumeClaim; claim != nil && pod.Spec.NodeName != "" && podinfo.IsLive(pod) &&
			!slices.ContainsFunc(pod.Spec.Volumes[:i], func(v v1.Volume) bool {
				return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == claim.ClaimName
			}) {
			p.namespaceOf(pod).claims[claim.ClaimName]++
		}
	}
}
