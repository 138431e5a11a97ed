package podinfo

import (
	"strings"

	v1 "k8s.io/api/core/v1"
)

// Images lists a pod's images, under the names by which ImageLocality looks for them on a node.
// One that two containers share is listed twice, as it is scored twice.
func Images(pod *v1.Pod) (images []string) {
	for _, containers := range [][]v1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			images = append(images, containers[i].Image)
		}
	}
	for i := range pod.Spec.Volumes {
		if image := pod.Spec.Volumes[i].Image; image != nil {
			images = append(images, image.Reference)
		}
	}
	for i, image := range images {
		if !strings.Contains(image[strings.LastIndex(image, "/")+1:], ":") {
			images[i] += ":latest"
		}
	}
	return images
}
