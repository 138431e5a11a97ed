package podinfo

import (
	"slices"

	v1 "k8s.io/api/core/v1"
)

// BoundVolumes returns the persistent volumes that a pod's claims are bound to.
func (l *Listers) BoundVolumes(pod *v1.Pod) (bound []*v1.PersistentVolume) {
	for i := range pod.Spec.Volumes {
		if volume := l.boundVolume(pod, &pod.Spec.Volumes[i]); volume != nil {
			bound = append(bound, volume)
		}
	}
	return bound
}

// IsOnNodeDisk says whether a pod's volume is a claim whose data lies on one node.
func (l *Listers) IsOnNodeDisk(pod *v1.Pod, volume *v1.Volume) bool {
	bound := l.boundVolume(pod, volume)
	return bound != nil && (bound.Spec.Local != nil || bound.Spec.HostPath != nil || isLocal(bound))
}

// ClaimAllows says whether a pod's volume is a claim with any of these access modes.
func (l *Listers) ClaimAllows(pod *v1.Pod, volume *v1.Volume, modes ...v1.PersistentVolumeAccessMode) bool {
	if volume.PersistentVolumeClaim == nil {
		return false
	}
	claim, err := l.claims.PersistentVolumeClaims(pod.Namespace).Get(volume.PersistentVolumeClaim.ClaimName)
	return err == nil && slices.ContainsFunc(claim.Spec.AccessModes, func(mode v1.PersistentVolumeAccessMode) bool { return slices.Contains(modes, mode) })
}
