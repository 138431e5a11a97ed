package nodecache

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/upstream"
)

type row struct {
	slot int32
	info fwk.NodeInfo
	node *v1.Node
	pods []*boundPod // in the order of info's pods
	in   cshim.NodeInfo
	out  cshim.NodeFigures

	generation int64 // of info, when it was last read
	outdated   bool  // it is to be projected again
}

// Sync brings the cache up to the snapshot. A pod-group cycle assumes pods in the snapshot without
// moving a generation, so in and after one the pods themselves are compared.
func (c *Cache) Sync(nodes []fwk.NodeInfo, inPodGroup bool) View {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	relisted := !upstream.SameNodes(nodes, c.listed)
	if relisted {
		c.relist(nodes)
	}
	comparePods := inPodGroup || c.assumedIn
	c.assumedIn = inPodGroup
	for i, info := range nodes {
		if generation := upstream.Generation(info); generation != c.generations[i] || (comparePods && !c.rows[c.listedSlots[i]].hasPodsOf(info)) {
			c.generations[i], c.newest = generation, max(c.newest, generation)
			c.read(c.rows[c.listedSlots[i]])
		}
	}
	if c.projectOutdated(); relisted {
		for _, r := range c.learnCluster() {
			c.project(r)
		}
	}
	return View{Index: c.index, Table: c.table, cache: c, syncs: c.syncs.Add(1), newest: c.newest}
}

// hasPodsOf compares every pod, because the stock filters for hard rules go by this cache's counts.
func (r *row) hasPodsOf(info fwk.NodeInfo) bool {
	return slices.EqualFunc(info.GetPods(), r.pods, func(now fwk.PodInfo, known *boundPod) bool { return now == known.info })
}

// slotsFor keeps few spare slots, because placing a pod visits every slot, even an empty one.
func slotsFor(nodes int) int { return nodes + nodes/32 + 8 }

func (c *Cache) relist(nodes []fwk.NodeInfo) {
	if len(c.rows) > 2*slotsFor(len(nodes)) {
		c.renumber(c.index.Numbering + 1)
	}
	gone, listed := slices.Clone(c.rows), make([]*row, len(nodes))
	c.listed, c.listedSlots, c.generations = nodes, make([]int32, len(nodes)), make([]int64, len(nodes))
	for i, info := range nodes {
		r := c.rowOf(info.Node().Name)
		if r == nil {
			r = &row{slot: -1, generation: -1}
		} else {
			gone[r.slot] = nil
		}
		r.info, listed[i], c.generations[i] = info, r, r.generation
	}
	for _, r := range gone {
		if r != nil {
			c.vacate(r)
		}
	}
	if len(nodes) > len(c.rows) {
		c.grow(slotsFor(len(nodes)))
	}
	c.index = &Index{
		Numbering: c.index.Numbering, infos: make([]fwk.NodeInfo, len(c.rows)),
		byInfo: make(map[fwk.NodeInfo]int32, len(nodes)), byName: make(map[string]int32, len(nodes)),
	}
	for i, r := range listed {
		if r.slot < 0 {
			r.slot, c.freeSlots = c.freeSlots[0], c.freeSlots[1:]
			c.rows[r.slot] = r
		}
		c.listedSlots[i] = r.slot
		c.index.infos[r.slot], c.index.byInfo[r.info], c.index.byName[r.info.Node().Name] = r.info, r.slot, r.slot
	}
}

func (c *Cache) vacate(r *row) {
	for _, p := range r.pods {
		c.removePod(p)
	}
	c.rows[r.slot], c.freeSlots = nil, append(c.freeSlots, r.slot)
	c.touchNode(r.slot)
	logFailure(c.table.ProjectNode(r.slot, &c.cluster, nil, nil, nil, &r.out))
}

func (c *Cache) grow(slots int) {
	for slot := len(c.rows); slot < slots; slot++ {
		c.freeSlots = append(c.freeSlots, int32(slot))
	}
	c.rows = append(c.rows, make([]*row, slots-len(c.rows))...)
	c.nodeVersions = append(c.nodeVersions, make([]uint64, slots-len(c.nodeVersions))...)
	c.table = cshim.NewNodeTable(&c.args.Settings, slots)
	c.columns.Clear()
	c.counters.grow(slots)
	for _, r := range c.rows {
		if r != nil {
			c.outdate(r)
		}
	}
}

func (c *Cache) read(r *row) {
	r.generation = r.info.GetGeneration()
	if node := r.info.Node(); node != r.node {
		c.readNode(r, node)
	}
	c.readSums(r.info, &r.in.Node)
	c.readPods(r)
	c.outdate(r)
}

func (c *Cache) readNode(r *row, node *v1.Node) {
	rules, wrong := podinfo.NodeRules(node, &c.spareRules)
	if len(wrong) > 0 {
		c.complain(node, wrong)
	}
	r.node = node
	r.in.MemoryCeilingBp, r.in.Emptied = rules.MemoryCeilingBp, cshim.FlagOf(c.emptied.Has(node.Name))
	r.in.Capacity, r.in.HugePages = podinfo.Listed(node.Status.Capacity), podinfo.HugePages(node)
	r.in.CreatedMs = podinfo.Millis(node.CreationTimestamp)
	r.in.Usage, _ = c.usageOf(node)
	c.touchNode(r.slot)
}

func (c *Cache) readSums(info fwk.NodeInfo, in *cshim.Node) {
	allocatable, requested := info.GetAllocatable(), info.GetRequested()
	in.Allocatable, in.Requested = podinfo.Measured(allocatable), podinfo.Measured(requested)
	in.ScoredAllocatable = podinfo.Scored(c.args.Scored, allocatable, in.Allocatable)
	in.ScoredRequested = podinfo.Scored(c.args.Scored, requested, podinfo.Measured(info.GetNonZeroRequested()))
	in.FreePods = int32(min(allocatable.GetAllowedPodNumber()-len(info.GetPods()), cshim.Unlimited))
}

func (c *Cache) readPods(r *row) {
	pods := r.info.GetPods()
	kept := 0
	for kept < min(len(pods), len(r.pods)) && pods[kept] == r.pods[kept].info {
		kept++
	}
	unseen := slices.Clone(r.pods[kept:])
	for _, old := range unseen {
		old.seen = false
	}
	clear(r.pods[kept:])
	r.pods = r.pods[:kept]
	for _, info := range pods[kept:] {
		r.pods = append(r.pods, c.putPod(r, info))
	}
	for _, old := range unseen {
		if old.seen {
			continue
		}
		c.removePod(old)
		// A pod that is still in the cache has changed, and not left. If PodGone has seen it, its departure is
		// recorded already.
		if c.pods[old.pod.UID] == nil && !old.departed && old.foretold == nil {
			c.recordDeparture(r.node, old.pod.UID, old.figures)
		}
	}
}

func (c *Cache) touchNode(slot int32) {
	c.nodeVersion++
	c.nodeVersions[slot] = c.nodeVersion
}
