package real

import (
	"strconv"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/test/cluster"
)

const eaterImage = "eater:1" // test/real/guest/eater.c

// eaterTemplate leaves out the pod network and the token, which are slow to set up in a guest.
func eaterTemplate(app string, options ...cluster.PodOption) v1.PodTemplateSpec {
	template := cluster.Template(app, options...)
	template.Spec.Containers[0].Image = eaterImage
	template.Spec.HostNetwork = true
	template.Spec.AutomountServiceAccountToken = new(false)
	return template
}

func uses(mib int64) cluster.PodOption {
	return func(p *v1.PodTemplateSpec) { p.Spec.Containers[0].Args = []string{"use", strconv.FormatInt(mib, 10)} }
}

// grows takes 1Mi more every 2 seconds.
func grows(fromMiB, byMiB int64) cluster.PodOption {
	return func(p *v1.PodTemplateSpec) {
		p.Spec.Containers[0].Args = []string{"grow", strconv.FormatInt(fromMiB, 10), strconv.FormatInt(byMiB, 10)}
	}
}

// fillsVolume has an init container fill a memory emptyDir. Once it has exited, no container's
// figure shows that memory.
func fillsVolume(mib int64) cluster.PodOption {
	return func(p *v1.PodTemplateSpec) {
		p.Spec.Volumes = []v1.Volume{{Name: "data", VolumeSource: v1.VolumeSource{
			EmptyDir: &v1.EmptyDirVolumeSource{Medium: v1.StorageMediumMemory},
		}}}
		p.Spec.InitContainers = []v1.Container{{
			Name: "fill", Image: eaterImage, Args: []string{"fill", strconv.FormatInt(mib, 10), "/data/file"},
			VolumeMounts: []v1.VolumeMount{{Name: "data", MountPath: "/data"}},
		}}
	}
}
