package move

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	appslisters "k8s.io/client-go/listers/apps/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// workload is read from the informers, which unlike the snapshot have pending pods and readiness.
type workload struct {
	key      podinfo.Workload
	index    int32
	members  []*member // the live ones
	leaving  []*member
	others   int32 // pods of other revisions
	siblings map[types.UID]int32
	asker    *v1.Pod      // the newest pod that asks to be rebalanced
	split    *cshim.Rules // the asker's rules, if they have seats
	move     *startedMove
}

func (w *workload) add(m *member) {
	if m.facts&cshim.PodLeaving != 0 {
		w.leaving = append(w.leaving, m)
		return
	}
	w.members = append(w.members, m)
	w.siblings[controllerOf(m.pod)]++
	if m.asks && (w.asker == nil || byAge(m.pod, w.asker) > 0) {
		w.asker = m.pod
	}
}

// byAge puts the oldest first.
func byAge(a, b *v1.Pod) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}

func controllerOf(pod *v1.Pod) types.UID {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		return owner.UID
	}
	return ""
}

// count writes what the gate must know of a workload. It may be called again, once the members
// have been brought up to date.
func (p *pass) count(w *workload) {
	out := &p.Workloads[w.index]
	out.Asks, out.Ready, out.Desired, out.InFlux = cshim.FlagOf(w.asker != nil), 0, 0, w.others+int32(len(w.leaving))
	out.Counts = cshim.MoveCounts{Replicas: int32(len(w.members))}
	var placed cshim.PerPool
	for _, m := range w.leaving {
		out.DisturbedMs = max(out.DisturbedMs, evictedMs(m.pod))
	}
	for _, m := range w.members {
		if m.pod.Spec.NodeName != "" && podutil.IsPodReady(m.pod) {
			out.Ready++
		} else {
			out.DisturbedMs = max(out.DisturbedMs, podinfo.Millis(m.pod.CreationTimestamp))
		}
		if w.split != nil {
			placed[p.poolOf(w, m.pod.Spec.NodeName)]++
		}
	}
	if w.split != nil {
		_, out.Counts.Owed = w.split.Shares(&placed)
	}
	p.countByControllers(w, out)
	if w.move != nil {
		w.move.count(w, out)
		owner, known := p.controllers.of(w.move.evicted)
		out.Deleted = cshim.FlagOf(w.move.ownerKnown && (!known || owner.desired == 0 || owner.updating))
	}
}

func (p *pass) countByControllers(w *workload, out *cshim.MoveWorkload) {
	seen := make(map[types.UID]bool, len(w.siblings))
	for _, m := range w.members {
		uid := controllerOf(m.pod)
		if _, done := seen[uid]; !done {
			owner, known := p.controllers.of(m.pod)
			seen[uid] = known
			out.InFlux += max(owner.desired-owner.available, 0) + int32(cshim.FlagOf(owner.updating || owner.desired == 0))
			// A group's size is not the sum of these: a controller whose only pod is missing is not seen.
			if uid == w.key.Controller {
				out.Desired = max(owner.desired, 0)
			}
		}
		if !seen[uid] {
			m.facts |= cshim.PodUnknownController
		}
	}
}

// evictedMs is 0 for a pod that leaves for any other reason.
func evictedMs(pod *v1.Pod) int64 {
	if _, condition := podutil.GetPodCondition(&pod.Status, v1.DisruptionTarget); condition != nil && condition.Reason == "EvictionByEvictionAPI" {
		return podinfo.Millis(condition.LastTransitionTime)
	}
	return 0
}

// refresh reads a workload's pods again, since a pass may take seconds. It says whether they are
// the same pods, with the same facts.
func (p *pass) refresh(w *workload) (same bool) {
	var spare cshim.Rules
	for _, m := range w.members {
		current := p.env.Listers.Current(m.pod)
		if current == nil {
			return false
		}
		if current != m.pod && p.readPod(current, &spare).facts != m.facts&^cshim.PodUnknownController {
			return false
		}
		m.pod = current
	}
	p.count(w)
	return true
}

// controllers reads those kinds that are known to replace an evicted pod.
type controllers struct {
	replicaSets  appslisters.ReplicaSetLister
	statefulSets appslisters.StatefulSetLister
	replication  corelisters.ReplicationControllerLister
}

func newControllers(informers informers.SharedInformerFactory) controllers {
	apps := informers.Apps().V1()
	return controllers{apps.ReplicaSets().Lister(), apps.StatefulSets().Lister(), informers.Core().V1().ReplicationControllers().Lister()}
}

const unknownSize = -1

type controllerState struct {
	desired   int32 // or unknownSize
	available int32 // ready for minReadySeconds
	updating  bool  // it would replace the pod with one of another revision
}

func (c controllers) of(pod *v1.Pod) (state controllerState, known bool) {
	owner := ptr.Deref(metav1.GetControllerOfNoCopy(pod), metav1.OwnerReference{})
	size := func(object metav1.Object, replicas *int32) int32 {
		if object.GetDeletionTimestamp() != nil {
			return 0
		}
		return ptr.Deref(replicas, unknownSize)
	}
	switch owner.Kind {
	case "ReplicaSet":
		if set, err := c.replicaSets.ReplicaSets(pod.Namespace).Get(owner.Name); err == nil && set.UID == owner.UID {
			return controllerState{size(set, set.Spec.Replicas), set.Status.AvailableReplicas, false}, true
		}
	case "StatefulSet":
		if set, err := c.statefulSets.StatefulSets(pod.Namespace).Get(owner.Name); err == nil && set.UID == owner.UID {
			updating := !slices.Contains([]string{"", pod.Labels[appsv1.ControllerRevisionHashLabelKey]}, set.Status.UpdateRevision)
			return controllerState{size(set, set.Spec.Replicas), set.Status.AvailableReplicas, updating}, true
		}
	case "ReplicationController":
		if set, err := c.replication.ReplicationControllers(pod.Namespace).Get(owner.Name); err == nil && set.UID == owner.UID {
			return controllerState{size(set, set.Spec.Replicas), set.Status.AvailableReplicas, false}, true
		}
	}
	return controllerState{desired: unknownSize}, false
}
