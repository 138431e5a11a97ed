// Package workload relates pods to what made them, in a cluster or in manifests.
package workload

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	resourcehelper "k8s.io/component-helpers/resource"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/kubectl/snapshot"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// The kinds that need special treatment, in lower case as in an ID.
const (
	Pod         = "pod"
	Node        = "node"
	Deployment  = "deployment"
	StatefulSet = "statefulset"
	DaemonSet   = "daemonset"
	Rollout     = "rollout" // Argo's
)

// ID names a workload as kubectl does.
type ID struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

func (id ID) String() string { return id.Kind + "/" + id.Name }

// Compare orders by namespace, name and kind.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Namespace, other.Namespace), cmp.Compare(id.Name, other.Name), cmp.Compare(id.Kind, other.Kind))
}

// Workload is the pods of one top-level owner, of every revision, or one pod that has no owner.
type Workload struct {
	ID
	Pods []*v1.Pod // newest first; never empty
}

// Running groups the live pods of a cluster, in order of ID.
func Running(s *snapshot.Snapshot) []*Workload {
	above := map[ID]*metav1.OwnerReference{}
	for _, object := range s.Others {
		if set, ok := object.(*appsv1.ReplicaSet); ok {
			above[ID{"replicaset", set.Namespace, set.Name}] = metav1.GetControllerOfNoCopy(set)
		}
	}
	byID := map[ID]*Workload{}
	for _, pod := range s.Pods {
		if !podinfo.IsLive(pod) {
			continue
		}
		id := topOwner(pod, above)
		if byID[id] == nil {
			byID[id] = &Workload{ID: id}
		}
		byID[id].Pods = append(byID[id].Pods, pod)
	}
	for _, w := range byID {
		SortNewestFirst(w.Pods)
	}
	return slices.SortedFunc(maps.Values(byID), func(a, b *Workload) int { return a.Compare(b.ID) })
}

// SortNewestFirst keeps the order of pods that were made in the same second.
func SortNewestFirst(pods []*v1.Pod) {
	slices.SortStableFunc(pods, func(a, b *v1.Pod) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
}

// Controller names a pod's own controller, or the pod if it has none.
func Controller(pod *v1.Pod) ID {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || owner.Kind == "Node" { // a static pod
		return ID{Pod, pod.Namespace, pod.Name}
	}
	return ID{strings.ToLower(owner.Kind), pod.Namespace, owner.Name}
}

// topOwner groups as the scheduler does, but takes the kind from the ReplicaSet where there is one to ask.
func topOwner(pod *v1.Pod, above map[ID]*metav1.OwnerReference) ID {
	id := Controller(pod)
	if owner := above[id]; owner != nil {
		return ID{strings.ToLower(owner.Kind), id.Namespace, owner.Name}
	}
	if id.Kind == Pod {
		return id
	}
	kind, name := podinfo.TopOwner(pod, metav1.GetControllerOfNoCopy(pod))
	return ID{strings.ToLower(kind), id.Namespace, name}
}

// Kind turns what people type, such as "deploy" or "Deployments.apps", into the kind of an ID.
func Kind(typed string) string {
	kind, _, _ := strings.Cut(strings.ToLower(typed), ".")
	short := map[string]string{"po": Pod, "no": Node, "deploy": Deployment, "sts": StatefulSet, "ds": DaemonSet, "rs": "replicaset", "rc": "replicationcontroller"}
	return cmp.Or(short[kind], strings.TrimSuffix(kind, "s"))
}

// MemoryRequest is a pod's, as the scheduler sums it.
func MemoryRequest(pod *v1.Pod) int64 { return Requests(pod)[cshim.Memory] }

// Requests is a pod's memory and CPU, as the scheduler sums them.
func Requests(pod *v1.Pod) cshim.Amounts {
	return podinfo.Listed(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{UseStatusResources: true}))
}

// LastingLabels leaves out those that Kubernetes gives to one pod, run or revision, or copies from its node.
func LastingLabels(pod *v1.Pod) labels.Set {
	passing := []string{"-hash", "-uid", "-index", "-generation", appsv1.StatefulSetPodNameLabel, v1.LabelTopologyZone, v1.LabelTopologyRegion}
	lasting := labels.Set{}
	for key, value := range pod.Labels {
		if !slices.ContainsFunc(passing, func(end string) bool { return strings.HasSuffix(key, end) }) {
			lasting[key] = value
		}
	}
	return lasting
}
