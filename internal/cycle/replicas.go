package cycle

import (
	"slices"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// largestSet bounds the work of ordering a StatefulSet's pods, whatever number of replicas it asks for.
const largestSet = 1 << 16

// gatherReplicas tells C of the pods that this one should stay apart from. Tasks serve nobody, and
// the stock scheduler does not spread them either.
func (c *Cycle) gatherReplicas() {
	if podinfo.RunsToEnd(c.Pod) || c.Workload.Kind == "DaemonSet" {
		return
	}
	c.Gather(c.env.Nodes.ReplicaSlots(c.Workload))
	// A StatefulSet replaces its pods one by one, and may stop halfway for good.
	for _, other := range c.env.Nodes.OtherRevisions(c.Workload) {
		c.Gather(other)
	}
}

// replicasByOrdinal lists the slots of the workload's replicas. For a StatefulSet with spread rules,
// the list begins with an entry for each ordinal, which is negative for a pod that has no node.
func (c *Cycle) replicasByOrdinal() []int32 {
	// A set whose spread is even is not worth a move, whatever the order of its ordinals.
	if len(c.Pod.Spec.TopologySpreadConstraints) == 0 || c.Placement.Trial.Cause == cshim.CausePreference {
		return c.env.Nodes.ReplicaSlots(c.Workload)
	}
	ordinals := c.env.Listers.OrdinalsOf(c.Workload)
	own := ordinals.Seat(c.Pod)
	if own == 0 || own > ordinals.Replicas || ordinals.Replicas > largestSet {
		return c.env.Nodes.ReplicaSlots(c.Workload)
	}
	c.Placement.SetSize, c.Placement.Ordinal = ordinals.Replicas, own-1
	slots := slices.Repeat([]int32{-1}, int(ordinals.Replicas))
	for replica := range c.env.Nodes.Replicas(c.Workload) {
		slot, _ := c.nodes.SlotOf(replica.Node.Name)
		if seat := ordinals.Seat(replica.Pod); seat > 0 && seat <= ordinals.Replicas {
			slots[seat-1] = slot
		} else {
			slots = append(slots, slot)
		}
	}
	return slots
}
