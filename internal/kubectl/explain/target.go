package explain

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/trial"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// Target reads NAME, KIND/NAME or KIND NAME. An empty namespace is any.
func Target(namespace string, words []string) workload.ID {
	kind, name, found := strings.Cut(strings.Join(words, "/"), "/")
	if !found {
		kind, name = workload.Pod, kind
	}
	return workload.ID{Kind: workload.Kind(kind), Namespace: namespace, Name: name}
}

func find(world *trial.World, running []*workload.Workload, target workload.ID) (workload.ID, []*v1.Pod, error) {
	byNamespace := map[string][]*v1.Pod{}
	for _, w := range running {
		for _, pod := range w.Pods {
			if target.Kind != workload.Pod && belongs(pod, w, target) {
				byNamespace[pod.Namespace] = append(byNamespace[pod.Namespace], pod)
			}
		}
	}
	for _, pod := range world.Pods {
		if target.Kind == workload.Pod && pod.Name == target.Name {
			byNamespace[pod.Namespace] = []*v1.Pod{pod}
		}
	}
	namespaces := slices.Sorted(maps.Keys(byNamespace))
	if target.Namespace == "" && len(namespaces) == 1 {
		target.Namespace = namespaces[0]
	}
	pods := byNamespace[target.Namespace]
	switch {
	case len(pods) > 0:
		workload.SortNewestFirst(pods)
		return target, pods, nil
	case len(namespaces) > 0:
		return target, nil, fmt.Errorf("%s is in namespace %s: choose with -n", target, screen.List(namespaces, 5))
	case world.Lacks("pods"):
		return target, nil, fmt.Errorf("%s cannot be found, since the pods could not be listed", target)
	}
	return target, nil, notFound(running, target)
}

func belongs(pod *v1.Pod, w *workload.Workload, target workload.ID) bool {
	if target.Kind == "group" {
		rules, _ := podinfo.Rules(pod, nil)
		return rules.Group() != "" && strings.EqualFold(rules.Group(), target.Name)
	}
	target.Namespace = pod.Namespace
	return w.ID == target || workload.Controller(pod) == target
}

func notFound(running []*workload.Workload, target workload.ID) error {
	if i := slices.IndexFunc(running, func(w *workload.Workload) bool { return w.Name == target.Name }); i >= 0 {
		return fmt.Errorf("there is no %s; did you mean %s -n %s?", target, running[i].ID, running[i].Namespace)
	}
	if target.Kind == workload.Pod {
		return fmt.Errorf("there is no pod %s", target.Name)
	}
	return fmt.Errorf("no running or Pending pod belongs to %s", target)
}
