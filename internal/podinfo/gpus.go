package podinfo

import (
	"regexp"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
)

// Other extended resources, such as network interfaces, are too cheap to choose a node by.
var accelerator = regexp.MustCompile(`gpu|^nvidia\.com/|^habana\.ai/|^google\.com/tpu|^aws\.amazon\.com/neuron`)

// GPUOf names the kind of GPU, or of like accelerator, that a pod requests. Of several it is the first by name.
func GPUOf(requests fwk.Resource) (gpu v1.ResourceName) {
	for name, count := range requests.GetScalarResources() {
		if count > 0 && (gpu == "" || name < gpu) && accelerator.MatchString(string(name)) {
			gpu = name
		}
	}
	return gpu
}
