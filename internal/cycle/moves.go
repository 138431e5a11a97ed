package cycle

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"plimsoll.dev/plimsoll/internal/nodecache"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// Move is a running pod that a dry run takes to have left its node. A real cycle has none.
type Move struct {
	Pod      *v1.Pod
	Workload podinfo.Workload
	To       string // the node of its replacement, if it has one
}

// count is the node cache's count, as the moves would leave it.
func (c *Cycle) count(pods nodecache.Selection) nodecache.Count {
	count := c.env.Nodes.Count(pods)
	if len(c.moves) > 0 {
		count.BySlot = slices.Clone(count.BySlot)
	}
	for _, m := range c.moves {
		if !pods.Covers(m.Pod.Namespace) || !pods.Selector.Matches(labels.Set(m.Pod.Labels)) || pods.Current.Supersedes(m.Workload) {
			continue
		}
		if from, found := c.nodes.SlotOf(m.Pod.Spec.NodeName); found && count.BySlot[from] > 0 {
			count.BySlot[from]--
		}
		if to, found := c.nodes.SlotOf(m.To); found {
			count.BySlot[to]++
		}
	}
	return count
}

// replicaSlots is the same for the slots of the workload's replicas.
func (c *Cycle) replicaSlots() []int32 {
	slots := c.env.Nodes.ReplicaSlots(c.Workload)
	if len(c.moves) > 0 {
		slots = slices.Clone(slots)
	}
	for _, m := range c.moves {
		if m.Workload != c.Workload {
			continue
		}
		from, found := c.nodes.SlotOf(m.Pod.Spec.NodeName)
		if i := slices.Index(slots, from); found && i >= 0 {
			slots = slices.Delete(slots, i, i+1)
		}
		if to, found := c.nodes.SlotOf(m.To); found {
			slots = append(slots, to)
		}
	}
	return slots
}

// assumeMoves tells the filters of the moves, and returns copies of the nodes that they add pods to.
// A node that a pod leaves is not credited, since the pod may be slow to go.
func (f *filters) assumeMoves(ctx context.Context) (map[int32]fwk.NodeInfo, error) {
	changed := map[int32]fwk.NodeInfo{}
	for _, m := range f.moves {
		leaving, source := f.boundCopy(m.Pod)
		if leaving == nil {
			continue
		}
		if status := f.env.Framework.RunPreFilterExtensionRemovePod(ctx, f.state, f.Pod, leaving, source); !status.IsSuccess() {
			return nil, status.AsError()
		}
		slot, found := f.nodes.SlotOf(m.To)
		if !found {
			continue
		}
		if changed[slot] == nil {
			changed[slot] = f.nodes.Info(slot).Snapshot()
		}
		pod := f.env.replacementOf(m.Pod)
		pod.Spec.NodeName = m.To
		arriving, _ := framework.NewPodInfo(pod) // the terms that cannot be read are left out, as they were on its node
		changed[slot].AddPodInfo(arriving)
		if status := f.env.Framework.RunPreFilterExtensionAddPod(ctx, f.state, f.Pod, arriving, changed[slot]); !status.IsSuccess() {
			return nil, status.AsError()
		}
	}
	return changed, nil
}

// boundCopy finds a pod in the snapshot.
func (c *Cycle) boundCopy(pod *v1.Pod) (fwk.PodInfo, fwk.NodeInfo) {
	if slot, found := c.nodes.SlotOf(pod.Spec.NodeName); found {
		for _, bound := range c.nodes.Info(slot).GetPods() {
			if bound.GetPod().UID == pod.UID {
				return bound, c.nodes.Info(slot)
			}
		}
	}
	return nil, nil
}
