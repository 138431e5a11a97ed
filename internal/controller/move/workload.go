package move

import (
	"cmp"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// workload is read from the informers, which unlike the snapshot have pending pods and readiness.
type workload struct {
	key      podinfo.Workload
	index    int32
	members  []*member // the live ones
	leaving  []*member
	released []*member // which wait for their replacements
	others   int32     // pods of other revisions
	siblings map[types.UID]int32
	asker    *v1.Pod      // the newest pod that asks to be rebalanced
	split    *cshim.Rules // the asker's rules, if they have seats
	moving
}

func (w *workload) add(m *member) {
	switch {
	case m.release != nil:
		w.released = append(w.released, m)
	case m.facts&cshim.PodLeaving != 0:
		w.leaving = append(w.leaving, m)
	default:
		w.members = append(w.members, m)
		w.siblings[controllerOf(m.pod)]++
		if m.asks && (w.asker == nil || byAge(m.pod, w.asker) > 0) {
			w.asker = m.pod
		}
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
	out.Counts, out.Source = cshim.MoveCounts{Replicas: int32(len(w.members))}, p.indexOf(w.from)
	var placed cshim.PerPool
	for _, m := range w.leaving {
		out.DisturbedMs = max(out.DisturbedMs, evictedMs(m))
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
		owner, known := p.Listers.ControllerOf(w.move.old)
		out.Deleted = cshim.FlagOf(w.move.ownerKnown && (!known || owner.Desired == 0 || owner.Updating))
	}
	for _, m := range w.released {
		out.OldPodRuns, out.DisturbedMs = cshim.FlagOf(true), m.release.At.UnixMilli()
	}
}

func (p *pass) countByControllers(w *workload, out *cshim.MoveWorkload) {
	seen := sets.New[types.UID]()
	for _, m := range w.members {
		uid := controllerOf(m.pod)
		if seen.Has(uid) {
			continue
		}
		seen.Insert(uid)
		owner, _ := p.Listers.ControllerOf(m.pod)
		out.InFlux += max(owner.Desired-owner.Available, 0) + int32(cshim.FlagOf(owner.Updating || owner.Desired == 0))
		// A group's size is not the sum of these: a controller whose only pod is missing is not seen.
		if uid == w.key.Controller {
			out.Desired = max(owner.Desired, 0)
		}
	}
}

// evictedMs is 0 for a pod that stays, or leaves for any other reason.
func evictedMs(m *member) int64 {
	if m.facts&cshim.PodLeaving == 0 {
		return 0
	}
	if _, condition := podutil.GetPodCondition(&m.pod.Status, v1.DisruptionTarget); condition != nil && condition.Reason == "EvictionByEvictionAPI" {
		return podinfo.Millis(condition.LastTransitionTime)
	}
	return 0
}

// refresh reads a workload's pods again, since a pass may take seconds. It says whether they are
// the same pods, with the same facts.
func (p *pass) refresh(w *workload) (same bool) {
	var spare cshim.Rules
	for _, m := range w.members {
		current := p.Listers.Current(m.pod)
		if current == nil || current != m.pod && p.readPod(current, &spare).facts != m.facts {
			return false
		}
		m.pod = current
	}
	p.count(w)
	return true
}
