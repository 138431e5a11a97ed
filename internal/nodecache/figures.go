package nodecache

import (
	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/cshim"
)

// NodeFigures is what went into a node's projection, and what came out.
type NodeFigures struct {
	Object *v1.Node
	cshim.Node
	cshim.NodeFigures
}

// PodFigures is what a pod says of itself, and what it counts for on its node.
type PodFigures struct {
	Pod            *v1.Pod
	Request, Limit cshim.Amounts
	cshim.PodFigures
}

// Names lists the nodes as of the last Sync.
func (c *Cache) Names() []string {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	names := make([]string, len(c.listedSlots))
	for i, slot := range c.listedSlots {
		names[i] = c.rows[slot].node.Name
	}
	return names
}

// Figures has a nil Object for a node that is not known.
func (c *Cache) Figures(node string) NodeFigures {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if r := c.rowOf(node); r != nil {
		return NodeFigures{r.node, r.in.Node, r.out}
	}
	return NodeFigures{}
}

// PodsOn lists a node's pods, bound or assumed, as of the last Sync.
func (c *Cache) PodsOn(node string) []PodFigures {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	r := c.rowOf(node)
	if r == nil {
		return nil
	}
	pods := make([]PodFigures, len(r.pods))
	for i, p := range r.pods {
		history := c.historyOf(p)
		pods[i] = PodFigures{p.pod, p.figures.Request, p.figures.Limit, c.args.Settings.CountPod(c.clusterNow(), &r.in, &p.figures, &history)}
	}
	return pods
}
