package nodecache

import (
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

func (c *Cache) outdate(r *row) {
	if !r.outdated {
		r.outdated, c.outdated = true, append(c.outdated, r)
	}
}

func (c *Cache) projectOutdated() {
	for _, r := range c.outdated {
		r.outdated = false
		c.project(r)
	}
	clear(c.outdated)
	c.outdated = c.outdated[:0]
}

// has is false for the row of a node that has gone.
func (c *Cache) has(r *row) bool { return r != nil && int(r.slot) < len(c.rows) && c.rows[r.slot] == r }

func (c *Cache) clusterNow() *cshim.Cluster {
	c.cluster.NowMs = c.now().UnixMilli()
	return &c.cluster
}

func (c *Cache) project(r *row) {
	if !c.has(r) {
		return
	}
	c.sparePods, c.spareHistories = c.sparePods[:0], c.spareHistories[:0]
	for _, p := range r.pods {
		c.addSpare(p.figures, c.historyOf(p))
	}
	c.projectSpares(r, &r.in, c.table, r.slot, &r.out)
	r.in.Baseline = r.out.Baseline
}

func (c *Cache) addSpare(pod cshim.PodInfo, history cshim.PodHistory) {
	c.sparePods, c.spareHistories = append(c.sparePods, pod), append(c.spareHistories, history)
}

// projectSpares first adds the pods that have left the node. One that the snapshot still has is not added twice.
func (c *Cache) projectSpares(r *row, in *cshim.NodeInfo, table *cshim.NodeTable, slot int32, out *cshim.NodeFigures) {
	for uid, pod := range c.departed[r.node.Name] {
		if c.pods[uid] == nil {
			c.addSpare(pod, cshim.PodHistory{})
		}
	}
	logFailure(table.ProjectNode(slot, c.clusterNow(), in, c.sparePods, c.spareHistories, out))
}

// learnCluster returns the rows that must then be projected again.
func (c *Cache) learnCluster() (following []*row) {
	if !c.table.LearnCluster(&c.cluster) {
		return nil
	}
	for _, r := range c.rows {
		if r != nil && r.out.FollowsCluster.On() {
			following = append(following, r)
		}
	}
	return following
}

// ProjectClone returns a table of one slot for a node with pods removed or added, as in preemption or
// with nominated pods. The pods that it lacks are victims. It returns nil for a node that is not known.
func (c *Cache) ProjectClone(clone fwk.NodeInfo) *cshim.NodeTable {
	return c.projectClone(clone, false)
}

// ProjectEmptied is like ProjectClone, but ignores the node's own figure. Only the clone's pods count.
func (c *Cache) ProjectEmptied(clone fwk.NodeInfo) *cshim.NodeTable {
	return c.projectClone(clone, true)
}

func (c *Cache) projectClone(clone fwk.NodeInfo, emptied bool) *cshim.NodeTable {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	r := c.rowOf(clone.Node().Name)
	if r == nil {
		return nil
	}
	in := r.in
	if c.readSums(clone, &in.Node); emptied {
		in.Usage.Amount = cshim.Amounts{}
	}
	c.sparePods, c.spareHistories = c.sparePods[:0], c.spareHistories[:0]
	present := make(map[types.UID]bool, len(r.pods))
	for _, info := range clone.GetPods() {
		pod := info.GetPod()
		present[pod.UID] = true
		if p := c.pods[pod.UID]; p != nil && p.row == r {
			c.addSpare(p.figures, c.historyOf(p))
			continue
		}
		rules, _ := podinfo.Rules(pod, &c.spareRules)
		c.addSpare(podinfo.Pod(info, rules), c.history.OfPending(pod, podinfo.LikesOf(pod, rules, r.node)))
	}
	for _, p := range r.pods {
		if !present[p.pod.UID] && !emptied {
			victim := p.figures
			victim.Flags |= cshim.PodVictim
			c.addSpare(victim, c.historyOf(p))
		}
	}
	table := cshim.NewNodeTable(&c.args.Settings, 1)
	c.projectSpares(r, &in, table, 0, &cshim.NodeFigures{})
	return table
}

// logFailure is for calls that fail only past the library's limit of a million nodes.
func logFailure(err error) {
	if err != nil {
		utilruntime.HandleError(err)
	}
}
