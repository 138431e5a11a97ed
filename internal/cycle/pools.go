package cycle

import (
	"fmt"
	"slices"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/report"
)

// choosePool counts the workload's replicas in each pool of its split, for C to order the pools.
func (c *Cycle) choosePool(inherited bool) {
	pools, choice := c.env.Nodes.Pools(c.Rules), &c.Choice
	copy(c.Column(cshim.ColumnPool), pools)
	if c.Rules.HasRest() {
		c.Rules = c.Rules.FitRest(c.nodesPerPool(pools))
	}
	for _, slot := range c.env.Nodes.ReplicaSlots(c.Workload) {
		if slot >= 0 {
			choice.Placed[pools[slot]]++
		}
	}
	c.takeOrdinalSeat()
	choice.Waiting = c.env.Pending.Waiting(c.Pod.UID, c.Workload, c.Rules)
	c.Rules.ChoosePool(choice)

	if !c.Workload.Exists() && !inherited && c.due(report.SplitWithoutWorkload, "") {
		c.reporter.Warn(c.Pod, report.SplitWithoutWorkload, "The pod has no controller and no "+podinfo.Prefix+
			"group, so it has no replicas to split. It counts as a workload of one.")
	}
	if c.due(report.PoolHasNoNodes, "") {
		c.warnOfEmptyPools(c.nodesPerPool(pools))
	}
}

// takeOrdinalSeat is for a StatefulSet's pod. When the set's range of ordinals moves, it makes the new pods
// before it deletes the old, and those must not count.
func (c *Cycle) takeOrdinalSeat() {
	ordinals := c.env.Listers.OrdinalsOf(c.Workload)
	c.Choice.OwnSeat = ordinals.Seat(c.Pod)
	if c.Choice.OwnSeat == 0 || ordinals.Replicas == 0 {
		return
	}
	for replica := range c.env.Nodes.Replicas(c.Workload) {
		if seat := ordinals.Seat(replica.Pod); seat == 0 || seat > max(ordinals.Replicas, c.Choice.OwnSeat) {
			c.Choice.Placed[podinfo.PoolOf(replica.Node, c.Rules)]--
		}
	}
	c.Choice.OwnSeat = c.Rules.OwnSeat(&c.Choice.Placed, c.Choice.OwnSeat, ordinals.Replicas)
}

func (c *Cycle) nodesPerPool(pools []int32) *cshim.PerPool {
	var nodes cshim.PerPool
	for slot, pool := range pools {
		if c.nodes.Info(int32(slot)) != nil {
			nodes[pool]++
		}
	}
	return &nodes
}

func (c *Cycle) warnOfEmptyPools(nodes *cshim.PerPool) {
	var empty, values []string
	for i := range c.Rules.Pools() {
		if name := c.Rules.Pools()[i].Name(); nodes[i] == 0 && name != "*" {
			empty = append(empty, name)
		}
	}
	if len(empty) == 0 {
		return
	}
	const listed = 8
	for slot := int32(0); len(values) < listed && int(slot) < c.nodes.Slots(); slot++ {
		if info := c.nodes.Info(slot); info != nil {
			if value := podinfo.PoolLabel(info.Node(), c.Rules.SplitBy()); value != "" && !slices.Contains(values, value) {
				values = append(values, value)
			}
		}
	}
	label := "capacity type"
	if c.Rules.SplitBy() != "" {
		label = "label " + podinfo.Quote(c.Rules.SplitBy())
	}
	slices.Sort(values)
	c.reporter.Warn(c.Pod, report.PoolHasNoNodes, fmt.Sprintf("No node is in the pools %q of the pod's split. Pools are named by the %s, for which the nodes have %q.",
		empty[:min(len(empty), listed)], label, values))
}
