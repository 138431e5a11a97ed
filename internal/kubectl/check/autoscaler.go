package check

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
)

// These platforms run the autoscaler in their control plane, where it cannot be seen.
var hiddenAutoscalers = []struct{ nodeLabel, name string }{
	{"cloud.google.com/gke-nodepool", "GKE's autoscaler"},
	{"kubernetes.azure.com/agentpool", "AKS's autoscaler"},
	{"eks.amazonaws.com/compute-type", "EKS"},
	{"doks.digitalocean.com/node-pool", "DigitalOcean's autoscaler"},
}

// findAutoscaler names what might add a node that the cluster lacks, or returns "".
func (c *Checker) findAutoscaler() string {
	const unnamed = "an autoscaler"
	if c.Autoscaler != nil {
		return map[bool]string{true: unnamed}[*c.Autoscaler]
	}
	for key := range c.labels.nodeValues {
		if strings.HasPrefix(key, "karpenter.sh/") {
			return "Karpenter"
		}
	}
	for _, platform := range hiddenAutoscalers {
		if c.labels.nodeValues[platform.nodeLabel] != nil {
			return platform.name
		}
	}
	for _, profile := range c.setup.Profiles {
		if profile.Args.ScaleUp.Named() {
			return unnamed
		}
	}
	if slices.ContainsFunc(c.cluster.Pods, isAutoscaler) {
		return unnamed
	}
	return ""
}

func isAutoscaler(pod *v1.Pod) bool {
	names := func(text string) bool {
		return strings.Contains(text, "cluster-autoscaler") || strings.Contains(text, "karpenter")
	}
	return names(pod.Name) || slices.ContainsFunc(pod.Spec.Containers, func(c v1.Container) bool { return names(c.Image) })
}
