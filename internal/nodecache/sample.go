package nodecache

import (
	"maps"
	"runtime"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/usage"
)

// stepSize is how many nodes a sample updates before it lets a scheduling cycle in.
const stepSize = 4

// clock follows the figures of one node object. Figures come by name, and a name can be used again.
type clock struct {
	uid types.UID
	cshim.NodeClock
}

// usageOf returns a node's figure in the latest sample, if it is that node's own.
func (c *Cache) usageOf(node *v1.Node) (cshim.Usage, *clock) {
	createdMs, known := podinfo.Millis(node.CreationTimestamp), c.clocks[node.Name]
	if known != nil && known.uid != node.UID && createdMs < known.CreatedMs {
		return cshim.Usage{}, &clock{} // the snapshot still has the node that was replaced
	}
	if known == nil || known.uid != node.UID {
		fresh := &clock{node.UID, cshim.NodeClock{CreatedMs: createdMs}}
		if known != nil {
			fresh.InheritedMs = known.AtMs
		}
		known, c.clocks[node.Name] = fresh, fresh
		delete(c.departed, node.Name)
	}
	figure := podinfo.Usage(c.sample.Node(node))
	if !c.args.Settings.AcceptFigure(figure, podinfo.Listed(node.Status.Capacity), &known.NodeClock, c.clusterNow()) {
		return cshim.Usage{}, known
	}
	return figure, known
}

// TakeSample works a sample in by small steps. Between them each node is consistent, on old figures or new.
func (c *Cache) TakeSample(sample *usage.Sample) {
	nodes, _ := c.listers.Nodes.List(labels.Everything()) // a lister never fails
	c.mutex.Lock()
	c.sample = sample
	c.forgetGoneNodes()
	c.counters.dropIdle()
	c.mutex.Unlock()

	// Every node first, since one with no figure yet is judged by whether the others have one.
	inSteps(c, nodes, func(node *v1.Node) { c.usageOf(node) })
	c.mutex.Lock()
	rows := slices.Clone(c.rows)
	c.mutex.Unlock()
	inSteps(c, rows, c.measure)

	c.mutex.Lock()
	rows = c.learnCluster()
	for name := range c.departed {
		c.forgetDeparted(name)
	}
	c.mutex.Unlock()
	inSteps(c, rows, c.project)
}

func inSteps[E any](c *Cache, items []E, update func(E)) {
	for step := range slices.Chunk(items, stepSize) {
		c.mutex.Lock()
		for _, item := range step {
			update(item)
		}
		c.mutex.Unlock()
		runtime.Gosched() // else this goroutine takes the lock again before a waiting cycle wakes
	}
}

func (c *Cache) measure(r *row) {
	if !c.has(r) {
		return
	}
	r.in.Usage, _ = c.usageOf(r.node)
	for _, p := range r.pods {
		p.figures.Usage = podinfo.Usage(c.sample.Pod(p.pod))
		// There may have been no Sync since it started, and it would then count twice.
		if p.figures.LastStartMs == 0 {
			if current := c.listers.Current(p.pod); current != nil {
				podinfo.ReadStatus(current, &p.figures)
			}
		}
	}
	c.project(r)
}

func (c *Cache) forgetGoneNodes() {
	for name := range c.clocks {
		if _, err := c.listers.Nodes.Get(name); err != nil {
			delete(c.clocks, name)
			delete(c.departed, name)
		}
	}
}

func (c *Cache) forgetDeparted(node string) {
	pods, clock := c.departed[node], c.clocks[node]
	maps.DeleteFunc(pods, func(_ types.UID, pod cshim.PodInfo) bool { return clock == nil || !pod.StillInFigure(clock.AtMs) })
	if len(pods) == 0 {
		delete(c.departed, node)
	}
}

// Unmeasured counts the nodes on which the line does not hold for want of a fresh figure.
// A virtual node has no memory of its own to run out of.
func (c *Cache) Unmeasured() (count int) {
	nodes, _ := c.listers.Nodes.List(labels.Everything()) // a lister never fails
	inSteps(c, nodes, func(node *v1.Node) {
		virtual := node.Labels["type"] == "virtual-kubelet" || node.Labels["eks.amazonaws.com/compute-type"] == "fargate"
		if _, clock := c.usageOf(node); !virtual && !c.args.Settings.IsFresh(&clock.NodeClock, c.cluster.NowMs) {
			count++
		}
	})
	return count
}
