package capacity

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

func requestsOf(pod *v1.Pod) cshim.Amounts {
	return podinfo.Listed(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{UseStatusResources: true}))
}

// replacementOf is the unbound pod that a controller would make anew. It shares what it does not change.
func replacementOf(original *v1.Pod) *v1.Pod {
	pod := &v1.Pod{ObjectMeta: original.ObjectMeta, Spec: original.Spec}
	pod.Spec.NodeName = ""
	return pod
}

// setMemoryRequest gives a replacement one request for all that runs. An init container keeps its
// own, since nothing is known of what it uses.
func setMemoryRequest(pod *v1.Pod, bytes int64) {
	set := func(resources *v1.ResourceRequirements, bytes int64) {
		if resources.Requests = resources.Requests.DeepCopy(); resources.Requests == nil {
			resources.Requests = v1.ResourceList{}
		}
		resources.Requests[v1.ResourceMemory] = *resource.NewQuantity(bytes, resource.BinarySI)
	}
	spec := &pod.Spec
	spec.Containers, spec.InitContainers = slices.Clone(spec.Containers), slices.Clone(spec.InitContainers)
	for i := range spec.InitContainers {
		if c := &spec.InitContainers[i]; c.RestartPolicy != nil && *c.RestartPolicy == v1.ContainerRestartPolicyAlways {
			set(&c.Resources, 0)
		}
	}
	for i := range spec.Containers {
		set(&spec.Containers[i].Resources, bytes)
		bytes = 0
	}
}

// requireHostPreferences turns a replacement's soft rules about sharing a node into hard ones.
// Packing would otherwise find its saving in the very thing that they ask it not to do.
// Soft rules about larger domains are kept by not leaving the domain: see reachOf.
func requireHostPreferences(pod *v1.Pod, isMet func(*v1.PodAffinityTerm) bool) {
	pod.Spec.TopologySpreadConstraints = slices.Clone(pod.Spec.TopologySpreadConstraints)
	for i := range pod.Spec.TopologySpreadConstraints {
		if c := &pod.Spec.TopologySpreadConstraints[i]; c.TopologyKey == v1.LabelHostname && c.WhenUnsatisfiable == v1.ScheduleAnyway {
			c.WhenUnsatisfiable, c.NodeTaintsPolicy = v1.DoNotSchedule, new(v1.NodeInclusionPolicyHonor)
		}
	}
	if pod.Spec.Affinity == nil {
		return
	}
	pod.Spec.Affinity = pod.Spec.Affinity.DeepCopy()
	require := func(required *[]v1.PodAffinityTerm, preferred *[]v1.WeightedPodAffinityTerm, wanted func(*v1.PodAffinityTerm) bool) {
		*preferred = slices.DeleteFunc(*preferred, func(term v1.WeightedPodAffinityTerm) bool {
			byHost := term.PodAffinityTerm.TopologyKey == v1.LabelHostname
			if byHost && wanted(&term.PodAffinityTerm) {
				*required = append(*required, term.PodAffinityTerm)
			}
			return byHost
		})
	}
	if a := pod.Spec.Affinity.PodAffinity; a != nil {
		require(&a.RequiredDuringSchedulingIgnoredDuringExecution, &a.PreferredDuringSchedulingIgnoredDuringExecution, isMet)
	}
	if a := pod.Spec.Affinity.PodAntiAffinity; a != nil {
		always := func(*v1.PodAffinityTerm) bool { return true }
		require(&a.RequiredDuringSchedulingIgnoredDuringExecution, &a.PreferredDuringSchedulingIgnoredDuringExecution, always)
	}
}
