package problems

import (
	"fmt"
	"strconv"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"plimsoll.dev/plimsoll/test/cluster"
)

var reportUses = resource.MustParse("7Gi")

// HotNode has a pod, `leaky`, that uses far more than it requests, so its node looks the emptier.
// The new replicas do the same, and no scheduler has seen them run.
var HotNode = Problem{
	Name:  "hot-node",
	Title: "Pods keep landing on a node that is nearly out of memory",
	Story: "A new Deployment's four replicas request 1Gi each and use 7Gi. One node really uses 80% of its memory " +
		"but has few requests; its twin uses 35%. Bars show memory in use.",
	Apps: []string{"report"},
	Stage: func(c *cluster.Cluster) {
		c.Metrics.SetAppMemory("leaky", "52428Mi")
		c.Metrics.SetAppMemory("report", reportUses.String())
		c.Create(
			cluster.Node("hot", "16", "64Gi"), cluster.Pod("leaky", cluster.On("hot"), cluster.Requests("1", "4Gi")),
			cluster.Node("cool", "16", "64Gi"), cluster.Pod("honest", cluster.On("cool"), cluster.Requests("4", "22938Mi")),
		)
		c.Settle("leaky", 1)
		c.Settle("honest", 1)
	},
	Play: func(c *cluster.Cluster) {
		c.ApplyFile(Manifest("hot-node"))
		c.Settle("report", 4)
		c.Eventually("a figure of every pod", func() bool { return len(c.Metrics.Sample().Pods) == len(c.AllPods()) })
	},
	Read: func(c *cluster.Cluster) (outcome Outcome) {
		placed, fullest := c.Placed("report"), 0.0
		each := reportUses.AsApproximateFloat64()
		for _, node := range []*v1.Node{c.Node("hot"), c.Node("cool")} {
			percent := c.Metrics.MemoryPercent(node)
			added := float64(placed[node.Name]) * each / node.Status.Allocatable.Memory().AsApproximateFloat64()
			fullest = max(fullest, percent)
			outcome.Bars = append(outcome.Bars, Bar{
				Label: node.Name, Before: percent/100 - added, After: percent / 100,
				Figure: fmt.Sprintf("%.0f%% +%d", percent, placed[node.Name]),
			})
		}
		outcome.Summary, outcome.Solved = fmt.Sprintf("fullest node at %.0f%%", fullest), placed["hot"] == 0
		return outcome
	},
}

// PreferredPool has room for every worker in the small pool, and much emptier large nodes.
var PreferredPool = Problem{
	Name:  "preferred-pool",
	Title: "Small workers land on the large pool",
	Story: "Nine workers prefer the small pool to the large one, 100 to 90. All nine fit there. Bars show pods.",
	Apps:  []string{"worker"},
	Stage: func(c *cluster.Cluster) {
		c.Create(cluster.Nodes(3, "small", "4", "16Gi", cluster.NodeLabel("pool", "small"))...)
		c.Create(cluster.Nodes(2, "large", "32", "128Gi", cluster.NodeLabel("pool", "large"))...)
	},
	Play: func(c *cluster.Cluster) {
		c.ApplyFile(Manifest("preferred-pool"))
		c.Settle("worker", 9)
	},
	Read: func(c *cluster.Cluster) Outcome {
		pools := c.PlacedBy("worker", "pool")
		return Outcome{
			Bars:    podBars(c, "worker", 6, nodeName),
			Summary: fmt.Sprintf("%d of %d on the small pool", pools["small"], pools.Total()),
			Solved:  pools["large"] == 0,
		}
	},
}

// SpotSplit asks for 90% spot both ways: with a split, and with affinity weights of 90 and 10.
var SpotSplit = Problem{
	Name:  "spot-split",
	Title: `There is no way to say "90% spot, 10% on-demand"`,
	Story: "A Deployment grows to 20 replicas and shrinks to 10. It has affinity weights of 90 and 10, and for Plimsoll a split.",
	Apps:  []string{"web"},
	Stage: func(c *cluster.Cluster) {
		c.Create(cluster.Nodes(3, "spot", "8", "32Gi", cluster.NodeLabel(cluster.CapacityType, "spot"))...)
		c.Create(cluster.Nodes(2, "on-demand", "8", "32Gi", cluster.NodeLabel(cluster.CapacityType, "on-demand"))...)
	},
	Play: func(c *cluster.Cluster) {
		c.ApplyFile(Manifest("spot-split"))
		c.Scale("web", 20)
		c.Scale("web", 10)
	},
	Read: func(c *cluster.Cluster) Outcome {
		pools := c.PlacedBy("web", cluster.CapacityType)
		return Outcome{
			Bars:    podBars(c, "web", 9, nodeName),
			Summary: fmt.Sprintf("%d spot, %d on-demand", pools["spot"], pools["on-demand"]),
			Solved:  pools["spot"] == 9*pools["on-demand"],
		}
	},
}

// AntiAffinity has two nearly empty nodes with one db pod each. Stock scales its anti-affinity
// score by the worst node, which has six, so one db pod costs less than a fuller node does.
var AntiAffinity = Problem{
	Name:  "anti-affinity",
	Title: "Pods land beside the pods that they prefer to avoid",
	Story: "Four replicas prefer to avoid db, with weight 100. The nodes without db are busier, but have room.",
	Apps:  []string{"indexer"},
	Stage: func(c *cluster.Cluster) {
		c.Create(cluster.Nodes(5, "node", "16", "64Gi")...)
		for i, node := range []int{0, 0, 0, 0, 0, 0, 1, 2} {
			db := cluster.Pod("db", cluster.On(fmt.Sprintf("node-%d", node)), cluster.Requests("1", "4Gi"))
			db.Name = fmt.Sprintf("db-%d", i)
			c.Create(db)
		}
		c.Create(
			cluster.Pod("billing", cluster.On("node-3"), cluster.Requests("11", "42Gi")),
			cluster.Pod("search", cluster.On("node-4"), cluster.Requests("11", "42Gi")),
		)
		for app, replicas := range map[string]int{"db": 8, "billing": 1, "search": 1} {
			c.Settle(app, replicas)
		}
	},
	Play: func(c *cluster.Cluster) {
		c.ApplyFile(Manifest("anti-affinity"))
		c.Settle("indexer", 4)
	},
	Read: func(c *cluster.Cluster) Outcome {
		db, pods := c.Placed("db"), c.Pods("indexer")
		beside := cluster.Count(pods, func(pod *v1.Pod) bool { return db[pod.Spec.NodeName] > 0 })
		return Outcome{
			Bars: podBars(c, "indexer", 6, func(node string) string {
				if db[node] == 0 {
					return node
				}
				return fmt.Sprintf("%s (%d db)", node, db[node])
			}),
			Summary: fmt.Sprintf("%d of %d beside db", beside, len(pods)),
			Solved:  beside == 0,
		}
	},
}

// UnevenSpread has two causes. In the rollout of `shop`, stock counts the old replicas. The rule
// of `cart` selects app=shopping-cart, which no pod has.
var UnevenSpread = Problem{
	Name:  "uneven-spread",
	Title: "Six replicas on two nodes end uneven, despite maxSkew 1",
	Story: "node-1 is the busier. shop has had one rollout. The selector in cart's spread rule matches no pod.",
	Apps:  []string{"shop", "cart"},
	Stage: func(c *cluster.Cluster) {
		c.Create(cluster.Nodes(2, "node", "8", "32Gi")...)
		c.Create(cluster.Pod("billing", cluster.On("node-1"), cluster.Requests("4", "16Gi")))
		c.Settle("billing", 1)
	},
	Play: func(c *cluster.Cluster) {
		c.ApplyFile(Manifest("uneven-spread"))
		c.Create(cluster.Deployment(6, cluster.Template("cart", cluster.Spread("shopping-cart", v1.LabelHostname, v1.DoNotSchedule))))
		c.Settle("shop", 6)
		c.Settle("cart", 6)
		c.Roll("shop", 6)
	},
	Read: func(c *cluster.Cluster) Outcome {
		shop, cart := c.Placed("shop"), c.Placed("cart")
		return Outcome{
			Bars: append(
				podBars(c, "shop", 6, func(node string) string { return "shop on " + node }),
				podBars(c, "cart", 6, func(node string) string { return "cart on " + node })...),
			Summary: fmt.Sprintf("shop %d/%d, cart %d/%d", shop["node-0"], shop["node-1"], cart["node-0"], cart["node-1"]),
			Solved:  shop["node-0"] == shop["node-1"] && cart["node-0"] == cart["node-1"],
		}
	},
}

func nodeName(node string) string { return node }

// podBars counts an app's pods on each node. A bar is full at `full` pods.
func podBars(c *cluster.Cluster, app string, full float64, label func(node string) string) (bars []Bar) {
	placed := c.Placed(app)
	for _, node := range c.Nodes() {
		count := placed[node.Name]
		bars = append(bars, Bar{Label: label(node.Name), After: min(1, float64(count)/full), Figure: strconv.Itoa(count)})
	}
	return bars
}
