// Package problems stages the placement problems that Plimsoll exists for. The demo prints
// them, and tests play them: problems.HotNode.Run(c, cluster.SchedulerOptions{Stock: true}).
package problems

import (
	"cmp"

	"plimsoll.dev/plimsoll/test/cluster"
)

// Problem is a cluster, and a manifest that the stock scheduler places badly in it.
type Problem struct {
	Name  string   // of its manifest in config/examples and its page in docs/problems
	Title string   // what an operator sees
	Story string   // the setting, in a sentence or two
	Apps  []string // the workloads that Play creates
	Args  string   // those of Plimsoll's arguments that the fix needs

	// Stage creates the nodes and the pods that are already there. It needs no scheduler.
	Stage func(*cluster.Cluster)
	// Play creates the workloads, and returns when they have settled. It needs a scheduler.
	Play func(*cluster.Cluster)
	// AwaitMoves, if there is one, waits for what Plimsoll does afterwards. The stock scheduler moves and resizes no pod.
	AwaitMoves func(*cluster.Cluster)
	// Read reports where the pods are now.
	Read func(*cluster.Cluster) Outcome
}

// Outcome is where the pods of a problem were bound.
type Outcome struct {
	Bars    []Bar
	Summary string
	Solved  bool
}

// Bar is one node's part of an outcome.
type Bar struct {
	Label  string
	Before float64 // how full the bar was before the pods came, from 0 to 1
	After  float64
	Figure string
}

// All returns them in the order of the demo.
func All() []Problem {
	return []Problem{HotNode, PreferredPool, SpotSplit, AntiAffinity, UnevenSpread, GrowingNode, IdleRequests}
}

// Run plays the problem in an empty cluster, with figures that come as late as real ones do. The
// scheduler and the pods stay until the test ends.
func (p Problem) Run(c *cluster.Cluster, options cluster.SchedulerOptions) Outcome {
	p.Stage(c)
	c.DelayMetrics(cluster.SampleInterval)
	options.Args = cmp.Or(options.Args, p.Args)
	c.StartScheduler(options)
	p.Play(c)
	if p.AwaitMoves != nil && !options.Stock {
		p.AwaitMoves(c)
	}
	return p.Read(c)
}

// Manifest is the path of a problem's example, from the repository's root.
func Manifest(name string) string { return "config/examples/" + name + ".yaml" }
