package podinfo

import (
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/informers"
	appslisters "k8s.io/client-go/listers/apps/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/kubernetes/pkg/apis/scheduling"
	"k8s.io/utils/ptr"

	"plimsoll.dev/plimsoll/cshim"
)

// Listers reads the facts about a pod that lie in other objects. The stock scheduler watches them all.
type Listers struct {
	*Resolver
	Nodes        corelisters.NodeLister
	Pods         corelisters.PodLister
	Namespaces   corelisters.NamespaceLister
	claims       corelisters.PersistentVolumeClaimLister
	volumes      corelisters.PersistentVolumeLister
	statefulSets appslisters.StatefulSetLister
	replicaSets  appslisters.ReplicaSetLister
	replication  corelisters.ReplicationControllerLister
}

// NewListers must be called before the informers start.
func NewListers(informers informers.SharedInformerFactory) *Listers {
	core := informers.Core().V1()
	return &Listers{
		Resolver: NewResolver(core.Namespaces().Lister(), nil),
		Nodes:    core.Nodes().Lister(), Pods: core.Pods().Lister(), Namespaces: core.Namespaces().Lister(),
		claims: core.PersistentVolumeClaims().Lister(), volumes: core.PersistentVolumes().Lister(),
		statefulSets: informers.Apps().V1().StatefulSets().Lister(),
		replicaSets:  informers.Apps().V1().ReplicaSets().Lister(), replication: core.ReplicationControllers().Lister(),
	}
}

// NewProfileListers is NewListers for a profile with this argument `defaults`.
func NewProfileListers(informers informers.SharedInformerFactory, defaults map[string]string) (*Listers, error) {
	listers := NewListers(informers)
	parsed, err := ProfileDefaults(defaults)
	listers.Resolver = NewResolver(listers.Namespaces, parsed)
	return listers, err
}

// Current returns the latest copy of a pod, or nil if it is gone.
func (l *Listers) Current(pod *v1.Pod) *v1.Pod {
	if current, err := l.Pods.Pods(pod.Namespace).Get(pod.Name); err == nil && current.UID == pod.UID {
		return current
	}
	return nil
}

// Traits returns what the line needs to know of a pod.
func (l *Listers) Traits(pod *v1.Pod) (traits cshim.Traits) {
	if ControllerKind(pod) == "DaemonSet" && namesItsNode(pod) {
		traits |= cshim.Daemon
	}
	if class := pod.Spec.PriorityClassName; class == scheduling.SystemNodeCritical || class == scheduling.SystemClusterCritical {
		traits |= cshim.SystemCritical
	}
	for i := range pod.Spec.Volumes {
		if volume := l.boundVolume(pod, &pod.Spec.Volumes[i]); volume != nil && isLocal(volume) {
			traits |= cshim.TiedToNode
		}
	}
	return traits
}

// namesItsNode is true of every pod that the DaemonSet controller makes. Anyone may name an owner.
func namesItsNode(pod *v1.Pod) bool {
	affinity := pod.Spec.Affinity
	if affinity == nil || affinity.NodeAffinity == nil || affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return pod.Spec.NodeName != ""
	}
	nodes := sets.New[string]()
	for _, term := range affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		i := slices.IndexFunc(term.MatchFields, func(rule v1.NodeSelectorRequirement) bool {
			return rule.Key == metav1.ObjectNameField && rule.Operator == v1.NodeSelectorOpIn
		})
		if i < 0 {
			return pod.Spec.NodeName != ""
		}
		nodes.Insert(term.MatchFields[i].Values...)
	}
	return nodes.Len() == 1
}

func (l *Listers) boundVolume(pod *v1.Pod, volume *v1.Volume) *v1.PersistentVolume {
	var name string
	switch {
	case volume.PersistentVolumeClaim != nil:
		name = volume.PersistentVolumeClaim.ClaimName
	case volume.Ephemeral != nil:
		name = ephemeral.VolumeClaimName(pod, volume)
	default:
		return nil
	}
	claim, err := l.claims.PersistentVolumeClaims(pod.Namespace).Get(name)
	if err != nil {
		return nil
	}
	bound, _ := l.volumes.Get(claim.Spec.VolumeName)
	return bound
}

// The ends of the topology keys by which CSI drivers of local disks name a node.
var nodeKeyEnds = []string{"/hostname", "/node", "/nodename", "/nodeid", "/node-id", "/node-name"}

func isLocal(volume *v1.PersistentVolume) bool {
	affinity := volume.Spec.NodeAffinity
	if affinity == nil || affinity.Required == nil || len(affinity.Required.NodeSelectorTerms) != 1 {
		return false
	}
	term := affinity.Required.NodeSelectorTerms[0]
	return slices.ContainsFunc(slices.Concat(term.MatchExpressions, term.MatchFields), func(rule v1.NodeSelectorRequirement) bool {
		namesNode := volume.Spec.Local != nil || volume.Spec.HostPath != nil || rule.Key == metav1.ObjectNameField ||
			slices.ContainsFunc(nodeKeyEnds, func(end string) bool { return strings.HasSuffix(rule.Key, end) })
		return namesNode && rule.Operator == v1.NodeSelectorOpIn && len(rule.Values) == 1
	})
}

// Ordinals is the range of pods that a StatefulSet wants. Its zero value is for any other workload, and for
// a group, where the ordinals of several sets would collide.
type Ordinals struct {
	prefix          string
	start, Replicas int32
}

// OrdinalsOf starts from 0, with no replicas, for a set that the informer does not have yet.
func (l *Listers) OrdinalsOf(workload Workload) Ordinals {
	if workload.Kind != "StatefulSet" {
		return Ordinals{}
	}
	ordinals := Ordinals{prefix: workload.Name + "-"}
	if set, err := l.statefulSets.StatefulSets(workload.Namespace).Get(workload.Name); err == nil {
		ordinals.start, ordinals.Replicas = ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start, ptr.Deref(set.Spec.Replicas, 1)
	}
	return ordinals
}

// Seat is a pod's place in the range, from 1. It is 0 for a pod that has no ordinal, or one before the range.
func (o Ordinals) Seat(pod *v1.Pod) int32 {
	if o.prefix == "" {
		return 0
	}
	ordinal, err := strconv.ParseInt(strings.TrimPrefix(pod.Name, o.prefix), 10, 31)
	if err != nil {
		return 0
	}
	return max(int32(ordinal)-o.start+1, 0)
}

// OwnSeat is the seat of a StatefulSet pod's ordinal, or 0.
func (l *Listers) OwnSeat(pod *v1.Pod, workload Workload) int32 {
	return l.OrdinalsOf(workload).Seat(pod)
}
