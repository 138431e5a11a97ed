package problems

import (
	"fmt"

	"plimsoll.dev/plimsoll/test/cluster"
)

const line = 85 // percent, by default

// GrowingNode places its pods well. The trouble comes later, when no scheduler is asked any more.
var GrowingNode = Problem{
	Name:  "growing-node",
	Title: "A node grows hot after its pods were placed",
	Story: "Four replicas are spread evenly, and grow from 2Gi to 15Gi. So does a neighbour on node-0, to 30Gi. " +
		"Plimsoll has moves.hotNodes on. Bars show memory in use.",
	Apps: []string{"cache"},
	Args: "moves: {hotNodes: true, after: 1s}",
	Stage: func(c *cluster.Cluster) {
		c.Metrics.SetAppMemory("billing", "2Gi")
		c.Metrics.SetAppMemory("cache", "2Gi")
		c.Create(cluster.Nodes(2, "node", "16", "64Gi")...)
		c.Create(cluster.Pod("billing", cluster.On("node-0"), cluster.Requests("100m", "2Gi")))
		c.Settle("billing", 1)
	},
	Play: func(c *cluster.Cluster) {
		c.ApplyFile(Manifest("growing-node"))
		c.Settle("cache", 4)
		c.Metrics.SetAppMemory("billing", "30Gi")
		c.Metrics.SetAppMemory("cache", "15Gi")
	},
	AwaitMoves: func(c *cluster.Cluster) {
		c.AwaitEvent("Rebalanced", "cache")
		c.Eventually("the replica to leave", func() bool { return c.Placed("cache")["node-0"] == 1 })
		c.Settle("cache", 4)
	},
	Read: func(c *cluster.Cluster) (outcome Outcome) {
		placed, fullest := c.Placed("cache"), 0.0
		for _, node := range c.Nodes() {
			neighbour := 30.0 / 64 * float64(c.Placed("billing")[node.Name])
			full := neighbour + 15.0/64*float64(placed[node.Name])
			c.Eventually("a figure of the grown pods", func() bool { return int(c.Metrics.MemoryPercent(node)) == int(100*full) })
			percent := c.Metrics.MemoryPercent(node)
			fullest = max(fullest, percent)
			outcome.Bars = append(outcome.Bars, Bar{
				Label: node.Name, Before: neighbour, After: percent / 100, Figure: fmt.Sprintf("%.0f%% +%d", percent, placed[node.Name]),
			})
		}
		outcome.Summary, outcome.Solved = fmt.Sprintf("fullest node at %.0f%%", fullest), fullest < line
		return outcome
	},
}
