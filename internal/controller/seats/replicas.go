package seats

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// Wanted says whether a pod takes a seat before it is bound: it has a split or a spread to keep, and a
// controller that reads deletion costs. That controller itself thins out crowded nodes first, so
// anti-affinity by hostname alone needs none.
func Wanted(pod *v1.Pod, rules *cshim.Rules) bool {
	if !readsCosts(pod) {
		return false
	}
	return rules.HasSeats.On() || len(pod.Spec.TopologySpreadConstraints) > 0 ||
		slices.ContainsFunc(preferredAntiAffinity(pod), func(rule v1.WeightedPodAffinityTerm) bool {
			return rule.PodAffinityTerm.TopologyKey != v1.LabelHostname && selectsItself(pod, &rule.PodAffinityTerm)
		})
}

func readsCosts(pod *v1.Pod) bool {
	kind := podinfo.ControllerKind(pod)
	return kind == "ReplicaSet" || kind == "ReplicationController"
}

// A required term leaves one replica in a domain, which every scale-down keeps.
func preferredAntiAffinity(pod *v1.Pod) []v1.WeightedPodAffinityTerm {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.PodAntiAffinity == nil {
		return nil
	}
	return pod.Spec.Affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution
}

// selectsItself takes a namespace selector to cover the pod's own. If it does not, the seats do no harm.
func selectsItself(pod *v1.Pod, term *v1.PodAffinityTerm) bool {
	if len(term.Namespaces) > 0 && term.NamespaceSelector == nil && !slices.Contains(term.Namespaces, pod.Namespace) {
		return false
	}
	selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
	return err == nil && selector.Matches(labels.Set(pod.Labels))
}

// topologyKeys lists the labels over which a pod's replicas should stay spread.
func topologyKeys(pod *v1.Pod) (keys []string) {
	hasRoomFor := func(key string) bool { return len(keys) < cshim.MaxSeatKeys && !slices.Contains(keys, key) }
	for _, rule := range pod.Spec.TopologySpreadConstraints {
		if hasRoomFor(rule.TopologyKey) {
			keys = append(keys, rule.TopologyKey)
		}
	}
	for _, rule := range preferredAntiAffinity(pod) {
		if term := &rule.PodAffinityTerm; hasRoomFor(term.TopologyKey) && selectsItself(pod, term) {
			keys = append(keys, term.TopologyKey)
		}
	}
	return keys
}

// replica is a live, bound pod.
type replica struct {
	pod  *v1.Pod
	node *v1.Node
	seat int32 // as written on it, or 0
}

// Replicas is the bound pods of a profile's workloads at one moment, each workload's oldest first.
type Replicas struct {
	listers    *podinfo.Listers
	pack       bool
	nodes      []*v1.Node
	byWorkload map[podinfo.Workload][]replica
	podsOn     map[string]int32 // under Pack: the pods that keep each node in use
}

// List finds the workloads that have a split, and the ReplicaSets, any of which may come to need seats. It reads
// the informers, because the scheduler's snapshot is only as new as the last pod that was placed.
func List(listers *podinfo.Listers, profile string, pack bool) *Replicas {
	all := &Replicas{listers: listers, pack: pack, byWorkload: map[podinfo.Workload][]replica{}, podsOn: map[string]int32{}}
	all.nodes, _ = listers.Nodes.List(labels.Everything()) // a lister never fails
	pods, _ := listers.Pods.List(labels.Everything())
	spare := new(cshim.Rules)
	for _, pod := range pods {
		if pod.Spec.NodeName == "" || !podinfo.IsLive(pod) {
			continue
		}
		if pack && !podinfo.OnEveryNode(pod) {
			all.podsOn[pod.Spec.NodeName]++
		}
		if pod.Spec.SchedulerName != profile {
			continue
		}
		rules, _ := listers.Rules(pod, spare)
		if !rules.HasSeats.On() && !readsCosts(pod) {
			continue
		}
		workload := podinfo.WorkloadOf(pod, rules)
		if node, err := listers.Nodes.Get(pod.Spec.NodeName); err == nil && workload.Exists() {
			all.byWorkload[workload] = append(all.byWorkload[workload], replica{pod, node, rules.Seat})
		}
	}
	for _, replicas := range all.byWorkload {
		slices.SortFunc(replicas, func(a, b replica) int {
			return cmp.Or(a.pod.CreationTimestamp.Compare(b.pod.CreationTimestamp.Time), cmp.Compare(a.pod.UID, b.pod.UID))
		})
	}
	return all
}

// rulesOf takes the oldest pod's rules for the workload's. Only in a group can they differ.
func (all *Replicas) rulesOf(replicas []replica, spare *cshim.Rules) *cshim.Rules {
	rules, _ := all.listers.Rules(replicas[0].pod, spare)
	return podinfo.FitRest(rules, slices.Values(all.nodes))
}

// OffSplit is how many replicas would have to move for every split to hold.
func (all *Replicas) OffSplit() (count int) {
	spare := new(cshim.Rules)
	for _, replicas := range all.byWorkload {
		rules := all.rulesOf(replicas, spare)
		if !rules.HasSeats.On() {
			continue
		}
		var placed cshim.PerPool
		for _, r := range replicas {
			placed[podinfo.PoolOf(r.node, rules)]++
		}
		_, owed := rules.Shares(&placed)
		count += int(owed)
	}
	return count
}
