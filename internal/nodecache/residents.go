package nodecache

import (
	"maps"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// departures are the pods that have left a node and that its figure still includes.
type departures map[types.UID]cshim.Pod

// resident is a pod on a node, bound or assumed.
type resident struct {
	info     fwk.PodInfo
	pod      *v1.Pod
	row      *row
	workload *workload // nil for a pod that stands alone
	figures  cshim.Pod // without lessons and node, which are added for each projection
	seat     int32
	member   int32 // its index in workload.members
	seen     bool  // still on its node, while that node is being read
	departed bool  // Depart has dealt with it, and only the snapshot is behind
}

// moveIn returns the resident for a pod on a node, new or brought up to date.
func (t *Table) moveIn(r *row, info fwk.PodInfo) *resident {
	pod := info.GetPod()
	res := t.residents[pod.UID]
	if res != nil && res.row == r && res.info == info {
		res.seen = true
		return res
	}
	rules, _ := podinfo.Rules(pod, &t.spareRules)
	key, figures, seat := podinfo.WorkloadOf(pod, rules), podinfo.Pod(info, rules), rules.Seat
	figures.Usage = podinfo.Usage(t.sample.Pod(pod))

	// Most updates are of a pod's status, and change no count.
	if res == nil || res.row != r || res.key() != key || podinfo.IsLive(res.pod) != podinfo.IsLive(pod) || !maps.Equal(res.pod.Labels, pod.Labels) {
		res = &resident{pod: pod, row: r} // any old one moves out when its node is read
		t.residents[pod.UID] = res
		t.join(res, key)
		t.tallies.add(res)
	}
	if res.workload != nil && figures.Usage.AtMs != 0 && figures != res.figures {
		t.unlearned[res.workload.family] = struct{}{}
	}
	res.info, res.pod, res.figures, res.seat, res.seen = info, pod, figures, seat, true
	return res
}

func (t *Table) moveOut(res *resident) {
	if t.residents[res.pod.UID] == res {
		delete(t.residents, res.pod.UID)
	}
	t.tallies.remove(res)
	t.leave(res)
}

func (res *resident) key() podinfo.Workload {
	if res.workload == nil {
		return podinfo.Workload{}
	}
	return res.workload.key
}

// Depart notes that a bound pod is gone, whether or not a cycle ever saw it.
func (f *Fleet) Depart(pod *v1.Pod) {
	f.Use(func(t *Table) {
		if res := t.residents[pod.UID]; res != nil {
			res.departed = true
		}
		node, err := t.listers.Nodes.Get(pod.Spec.NodeName)
		if err != nil {
			return
		}
		figures := cshim.Pod{Usage: podinfo.Usage(t.sample.Pod(pod))}
		podinfo.ReadTimes(pod, &figures)
		t.recordDeparture(node, pod, figures)
		t.learnFromPasserBy(node, pod, figures)
		if r := t.byName[node.Name]; r != nil {
			t.project(r)
		}
	})
}

// learnFromPasserBy is for a pod that came and went between two cycles, as a CronJob's may on a quiet profile.
func (t *Table) learnFromPasserBy(node *v1.Node, pod *v1.Pod, figures cshim.Pod) {
	rules, _ := podinfo.Rules(pod, &t.spareRules)
	key := podinfo.WorkloadOf(pod, rules)
	if !key.Exists() || t.families[key.Family] != nil {
		return
	}
	var lesson cshim.Lesson
	figures.NodeCapacity = podinfo.Listed(node.Status.Capacity)
	if t.args.Settings.Learn([]cshim.Pod{figures}, &lesson); lesson != (cshim.Lesson{}) {
		t.remembered.Add(key.Family, lesson)
	}
}

// recordDeparture keeps a pod for as long as its node's figure includes it. The snapshot and the
// informer both report it, in either order.
func (t *Table) recordDeparture(node *v1.Node, pod *v1.Pod, figures cshim.Pod) {
	if _, known := t.departed[node.Name][pod.UID]; known {
		return
	}
	figures.NodeSeenMs, figures.LeftMs = t.sample.Node(node).AtMillis, t.nowMs()
	if finished := podinfo.FinishedMs(pod); finished > 0 {
		figures.LeftMs = finished
	}
	if !figures.Lingers(figures.NodeSeenMs) {
		return
	}
	if t.departed[node.Name] == nil {
		t.departed[node.Name] = departures{}
	}
	t.departed[node.Name][pod.UID] = figures
}
