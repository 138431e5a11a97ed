package move

import (
	"cmp"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	appslisters "k8s.io/client-go/listers/apps/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// The pods that have this annotation are indexed under its name, by scheduler. While there are
// none, a pass is one look-up.
const annotation = podinfo.Prefix + "rebalance"

func indexAsking(object any) ([]string, error) {
	if pod, ok := object.(*v1.Pod); ok {
		for name := range pod.Annotations {
			if len(name) == len(annotation) && strings.EqualFold(name, annotation) {
				return []string{pod.Spec.SchedulerName}, nil
			}
		}
	}
	return nil, nil
}

// census reads workloads from the informers, which unlike the snapshot have pending pods and readiness.
type census struct {
	*podinfo.Listers
	pods         cache.Indexer
	replicaSets  appslisters.ReplicaSetLister
	statefulSets appslisters.StatefulSetLister
	controllers  corelisters.ReplicationControllerLister
}

func newCensus(informers informers.SharedInformerFactory) (*census, error) {
	pods := informers.Core().V1().Pods().Informer()
	c := &census{
		Listers: podinfo.NewListers(informers), pods: pods.GetIndexer(),
		replicaSets: informers.Apps().V1().ReplicaSets().Lister(), statefulSets: informers.Apps().V1().StatefulSets().Lister(),
		controllers: informers.Core().V1().ReplicationControllers().Lister(),
	}
	if _, indexed := c.pods.GetIndexers()[annotation]; indexed { // by another profile
		return c, nil
	}
	return c, pods.AddIndexers(cache.Indexers{annotation: indexAsking})
}

// workload is one with a split, of which some pod asks to be rebalanced.
type workload struct {
	key      podinfo.Workload
	rules    *cshim.Rules // of the newest such pod
	newest   *v1.Pod
	pods     []*v1.Pod // the live ones
	replicas []cshim.Replica
	inFlux   int32 // pods that are leaving, or of another revision
}

func (c *census) take(profile string) []*workload {
	families, namespaces := c.asking(profile)
	if len(families) == 0 {
		return nil
	}
	var spare cshim.Rules
	for _, object := range c.pods.List() {
		if pod, ok := object.(*v1.Pod); ok && namespaces[pod.Namespace] {
			rules, _ := podinfo.Rules(pod, &spare)
			key := podinfo.WorkloadOf(pod, rules)
			for _, w := range families[key.Family] {
				c.count(w, key, pod, pod.Spec.SchedulerName == profile && w.isAskedBy(rules), rules.Seat)
			}
		}
	}
	var workloads []*workload
	for _, revisions := range families {
		workloads = append(workloads, revisions...)
	}
	return workloads
}

func (c *census) asking(profile string) (families map[podinfo.Family][]*workload, namespaces map[string]bool) {
	objects, _ := c.pods.ByIndex(annotation, profile) // the index exists
	families, namespaces = map[podinfo.Family][]*workload{}, map[string]bool{}
	var spare cshim.Rules
	for _, object := range objects {
		pod := object.(*v1.Pod)
		rules, _ := podinfo.Rules(pod, &spare)
		key := podinfo.WorkloadOf(pod, rules)
		if !key.Exists() || !rules.Rebalance.On() || !rules.HasSeats.On() {
			continue
		}
		i := slices.IndexFunc(families[key.Family], func(w *workload) bool { return w.key == key })
		if i < 0 {
			families[key.Family], namespaces[pod.Namespace] = append(families[key.Family], &workload{key: key, rules: new(*rules), newest: pod}), true
		} else if w := families[key.Family][i]; cmp.Or(pod.CreationTimestamp.Compare(w.newest.CreationTimestamp.Time), cmp.Compare(pod.Name, w.newest.Name)) > 0 {
			*w.rules, w.newest = *rules, pod
		}
	}
	return families, namespaces
}

// isAskedBy is false for a member of a group whose replacement would follow another split.
func (w *workload) isAskedBy(rules *cshim.Rules) bool {
	return rules.Rebalance.On() && rules.SplitBy() == w.rules.SplitBy() && slices.Equal(rules.Pools(), w.rules.Pools())
}

func (c *census) count(w *workload, key podinfo.Workload, pod *v1.Pod, asks bool, seat int32) {
	if key != w.key || !podinfo.IsLive(pod) {
		if key == w.key || w.key.Supersedes(key) {
			w.inFlux++
		}
		return
	}
	replica := cshim.Replica{
		CreatedMs: podinfo.Millis(pod.CreationTimestamp), Pool: cshim.NoPool,
		Seat: seat, OwnSeat: c.OwnSeat(pod, key), Anchors: anchorsOf(pod, c.Traits(pod), c.BoundVolumes(pod)),
	}
	if !asks {
		replica.Anchors |= cshim.NotAsked
	}
	if node, err := c.Nodes.Get(pod.Spec.NodeName); err == nil {
		replica.Pool, replica.Ready = podinfo.PoolOf(node, w.rules), cshim.FlagOf(podutil.IsPodReady(pod))
	}
	w.pods, w.replicas = append(w.pods, pod), append(w.replicas, replica)
}

// balance holds what the workload's controllers say of it.
func (c *census) balance(w *workload) cshim.Balance {
	balance := cshim.Balance{InFlux: w.inFlux}
	seen := map[types.UID]bool{}
	for _, pod := range w.pods {
		owner := metav1.GetControllerOfNoCopy(pod)
		if owner == nil || seen[owner.UID] {
			continue
		}
		seen[owner.UID] = true
		desired, available := c.size(pod.Namespace, owner)
		balance.InFlux += max(desired-available, 0)
		// A group's size is not the sum of these: a controller whose only pod is missing is not seen.
		if owner.UID == w.key.Controller {
			balance.Desired = desired
		}
	}
	return balance
}

// size is zero for a controller of another kind. Available replicas have been ready for minReadySeconds.
func (c *census) size(namespace string, owner *metav1.OwnerReference) (desired, available int32) {
	switch owner.Kind {
	case "ReplicaSet":
		if set, err := c.replicaSets.ReplicaSets(namespace).Get(owner.Name); err == nil && set.UID == owner.UID {
			return *set.Spec.Replicas, set.Status.AvailableReplicas
		}
	case "StatefulSet":
		if set, err := c.statefulSets.StatefulSets(namespace).Get(owner.Name); err == nil && set.UID == owner.UID {
			return *set.Spec.Replicas, set.Status.AvailableReplicas
		}
	case "ReplicationController":
		if set, err := c.controllers.ReplicationControllers(namespace).Get(owner.Name); err == nil && set.UID == owner.UID {
			return *set.Spec.Replicas, set.Status.AvailableReplicas
		}
	}
	return 0, 0
}
