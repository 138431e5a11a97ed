package problems

import (
	"fmt"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/test/cluster"
)

// IdleRequests has nodes that are full on paper. An autoscaler would buy more for the pods that wait.
var IdleRequests = Problem{
	Name:  "idle-requests",
	Title: "Idle requests buy nodes",
	Story: "Eight replicas request 12Gi each and use 2Gi. There are two nodes of 32Gi. Plimsoll has resize on, " +
		"and here a second stands for a day of history. Bars show memory requested.",
	Apps: []string{"catalog"},
	Args: "{usage: {warmUp: 0s}, resize: {after: 1s}}",
	Stage: func(c *cluster.Cluster) {
		c.Metrics.SetAppMemory("catalog", "2Gi")
		c.Metrics.SetAppCPU("catalog", "400m")
		c.Create(cluster.Nodes(2, "node", "16", "32Gi")...)
	},
	Play: func(c *cluster.Cluster) {
		c.ApplyFile(Manifest("idle-requests"))
		c.Decided("catalog", 8)
	},
	AwaitMoves: func(c *cluster.Cluster) {
		c.Settle("catalog", 8)
		c.Eventually("the requests to fall", func() bool {
			return cluster.Count(c.Pods("catalog"), func(pod *v1.Pod) bool { return requestedGi(pod) < 3 }) == 8
		})
	},
	Read: func(c *cluster.Cluster) (outcome Outcome) {
		placed, requested := c.Placed("catalog"), map[string]float64{}
		for _, pod := range c.Pods("catalog") {
			requested[pod.Spec.NodeName] += requestedGi(pod) / 32
		}
		for _, node := range c.Nodes() {
			outcome.Bars = append(outcome.Bars, Bar{
				Label: node.Name, After: requested[node.Name], Figure: fmt.Sprintf("%.0f%% +%d", 100*requested[node.Name], placed[node.Name]),
			})
		}
		outcome.Summary, outcome.Solved = fmt.Sprintf("%d of 8 wait for new nodes", 8-placed.Total()), placed.Total() == 8
		return outcome
	},
}

func requestedGi(pod *v1.Pod) float64 {
	return pod.Spec.Containers[0].Resources.Requests.Memory().AsApproximateFloat64() / (1 << 30)
}
