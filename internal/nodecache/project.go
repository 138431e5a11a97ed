package nodecache

import (
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

func (t *Table) outdate(r *row) {
	if !r.outdated {
		r.outdated, t.outdated = true, append(t.outdated, r)
	}
}

// settle does the learning and projecting that changes have made due.
func (t *Table) settle() {
	if len(t.unlearned) > 0 {
		for f := range t.unlearned {
			t.learn(f)
		}
		t.unlearned = map[*family]struct{}{}
	}
	for _, r := range t.outdated {
		if t.has(r) {
			t.project(r)
		}
	}
	t.forgetOutdated()
}

func (t *Table) forgetOutdated() {
	for _, r := range t.outdated {
		r.outdated = false
	}
	clear(t.outdated)
	t.outdated = t.outdated[:0]
}

func (t *Table) has(r *row) bool { return r != nil && t.rows[r.slot] == r }

func (t *Table) project(r *row) {
	pods := t.sparePods[:0]
	for _, res := range r.residents {
		pods = append(pods, res.taught())
	}
	t.sparePods = t.withDeparted(r, pods)
	logFailure(t.board.Project(r.slot, &r.in, t.sparePods, &r.out))
}

func (res *resident) taught() cshim.Pod {
	pod := res.figures
	if res.workload != nil {
		pod.Own, pod.Family = res.workload.lesson, res.workload.family.lesson
	}
	return pod
}

// withDeparted completes a node's pods. One that the snapshot still has is not gone yet.
func (t *Table) withDeparted(r *row, pods []cshim.Pod) []cshim.Pod {
	for uid, pod := range t.departed[r.node.Name] {
		if t.residents[uid] == nil {
			pods = append(pods, pod)
		}
	}
	for i := range pods {
		pods[i].NodeCapacity = r.in.Capacity
	}
	return pods
}

// Clone is a node with pods removed or added, as in preemption or with nominated pods.
type Clone struct {
	Slot int32
	Info fwk.NodeInfo
	Idle bool // take it that the node itself uses nothing
}

// AdmitOn holds the line on a clone. The pods that it lacks count as departed.
func (f *Fleet) AdmitOn(clone Clone, demand *cshim.Demand) (cshim.Verdict, error) {
	node, pods := f.readClone(clone)
	board, verdicts := cshim.NewBoard(&f.table.args.Settings, 1), []cshim.Verdict{0}
	if err := board.Project(0, &node, pods, &cshim.Figures{}); err != nil {
		return 0, err
	}
	err := board.Admit(demand, verdicts)
	return verdicts[0], err
}

func (f *Fleet) readClone(clone Clone) (cshim.Node, []cshim.Pod) {
	f.mutex.RLock()
	defer f.mutex.RUnlock()
	t := &f.table
	r := t.rows[clone.Slot]
	node := r.in
	t.readSums(clone.Info, &node)
	if clone.Idle {
		node.Usage.Amount = cshim.Amounts{}
	}

	pods := make([]cshim.Pod, 0, len(r.residents)+1)
	present := make(map[types.UID]bool, len(r.residents))
	for _, info := range clone.Info.GetPods() {
		pod := info.GetPod()
		present[pod.UID] = true
		if res := t.residents[pod.UID]; res != nil && res.row == r {
			pods = append(pods, res.taught())
			continue
		}
		rules, _ := podinfo.Rules(pod, nil)
		pods = append(pods, podinfo.Pod(info, rules))
		t.Teach(podinfo.WorkloadOf(pod, rules), &pods[len(pods)-1])
	}
	for _, res := range r.residents {
		if !present[res.pod.UID] && node.Usage.AtMs > 0 {
			pods = append(pods, res.figures)
			pods[len(pods)-1].NodeSeenMs = node.Usage.AtMs
		}
	}
	return node, t.withDeparted(r, pods)
}

// logFailure is for calls that fail only past the library's limit of a million nodes.
func logFailure(err error) {
	if err != nil {
		utilruntime.HandleError(err)
	}
}
