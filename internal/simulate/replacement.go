package simulate

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"plimsoll.dev/plimsoll/internal/cycle"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// Replacement is the unbound pod that would be made in place of a running one. It shares all that it
// does not change, and keeps the pod's name and UID, by which its volumes are found.
//
// The controller makes it from its template, and admission then adds to that: sidecars, defaults, a
// priority. Only the running pod shows what admission adds, so the template is laid over the pod.
// Last, Plimsoll may resize it.
func Replacement(env *cycle.Env, running *v1.Pod) *v1.Pod {
	pod := *podinfo.AsWritten(running)
	pod.Spec.NodeName, pod.Status, pod.CreationTimestamp = "", v1.PodStatus{}, metav1.NewTime(env.Now())
	controller, _ := env.Listers.ControllerOf(running)
	if template := controller.Template; template != nil {
		pod.Labels, pod.Annotations = overlay(pod.Labels, template.Labels), overlay(pod.Annotations, template.Annotations)
		pod.Spec.NodeSelector = overlay(pod.Spec.NodeSelector, template.Spec.NodeSelector)
		pod.Spec.Containers = withRequests(pod.Spec.Containers, template.Spec.Containers)
		pod.Spec.InitContainers = withRequests(pod.Spec.InitContainers, template.Spec.InitContainers)
	}
	return env.Sized(&pod)
}

func overlay(under, over map[string]string) map[string]string {
	for key, value := range over {
		if old, found := under[key]; !found || old != value {
			merged := make(map[string]string, len(under)+len(over))
			maps.Copy(merged, under)
			maps.Copy(merged, over)
			return merged
		}
	}
	return under
}

// withRequests takes the larger of two requests. A pod that has less than its template was resized in
// place, and its replacement will not be. One that has more may have had it from a webhook.
func withRequests(running, written []v1.Container) []v1.Container {
	containers, shared := running, true
	for w := range written {
		i := slices.IndexFunc(running, func(c v1.Container) bool { return c.Name == written[w].Name })
		for name, request := range written[w].Resources.Requests {
			if i < 0 || request.Cmp(running[i].Resources.Requests[name]) <= 0 {
				continue
			}
			if shared {
				containers, shared = slices.Clone(running), false
			}
			requests := v1.ResourceList{}
			maps.Copy(requests, containers[i].Resources.Requests)
			requests[name], containers[i].Resources.Requests = request, requests
		}
	}
	return containers
}

// leaving is a pod that is terminating, and that no selector finds.
func leaving(running *v1.Pod) *v1.Pod {
	pod := *running
	pod.Labels, pod.Spec.Affinity, pod.DeletionTimestamp = nil, nil, &running.CreationTimestamp
	return &pod
}
