package nodecache

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

type row struct {
	slot      int32
	info      fwk.NodeInfo
	node      *v1.Node
	residents []*resident // in the order of info's pods
	in        cshim.Node
	out       cshim.Figures

	generation int64 // of info, when it was last read
	outdated   bool  // listed in Table.outdated
}

// Sync brings the table up to the snapshot. A pod-group cycle assumes pods in the snapshot without
// moving a generation, so in and after one the pods themselves are compared.
func (t *Table) Sync(nodes []fwk.NodeInfo, inPodGroup bool) {
	// The snapshot makes a new list whenever a node comes or goes.
	if len(nodes) != len(t.listed) || (len(nodes) > 0 && &nodes[0] != &t.listed[0]) {
		t.relist(nodes)
	}
	comparePods := inPodGroup || t.assumedIn
	t.assumedIn = inPodGroup
	for i, info := range nodes {
		if generation := generationOf(info); generation != t.generations[i] || (comparePods && !t.listedRows[i].hasPodsOf(info)) {
			t.generations[i], t.newest = generation, max(t.newest, generation)
			t.read(t.listedRows[i])
		}
	}
	t.settle()
}

// generationOf avoids a call, so that the CPU fetches many nodes at once: this is the loop that every pod pays for.
func generationOf(info fwk.NodeInfo) int64 {
	if concrete, ok := info.(*framework.NodeInfo); ok {
		return concrete.Generation
	}
	return info.GetGeneration()
}

// Pods are assumed at the end of the list, and forgotten in the reverse order.
func (r *row) hasPodsOf(info fwk.NodeInfo) bool {
	pods := info.GetPods()
	return len(pods) == len(r.residents) && (len(pods) == 0 || pods[len(pods)-1] == r.residents[len(pods)-1].info)
}

func (t *Table) relist(nodes []fwk.NodeInfo) {
	before := t.byName
	t.byName, t.byInfo = make(map[string]*row, len(nodes)), make(map[*framework.NodeInfo]int32, len(nodes))
	t.listed, t.listedRows, t.generations = nodes, make([]*row, len(nodes)), make([]int64, len(nodes))
	for i, info := range nodes {
		name := info.Node().Name
		r := before[name]
		if delete(before, name); r == nil {
			r = &row{slot: -1, generation: -1}
		}
		r.info, t.byName[name], t.listedRows[i], t.generations[i] = info, r, r, r.generation
	}
	for _, gone := range before {
		t.vacate(gone)
	}
	if len(nodes) > len(t.rows) {
		t.grow(len(nodes))
	}
	for _, r := range t.listedRows {
		if r.slot < 0 {
			r.slot, t.freeSlots = t.freeSlots[0], t.freeSlots[1:]
			t.rows[r.slot] = r
		}
		if concrete, ok := r.info.(*framework.NodeInfo); ok {
			t.byInfo[concrete] = r.slot
		}
	}
}

func (t *Table) vacate(r *row) {
	for _, gone := range r.residents {
		t.moveOut(gone)
	}
	delete(t.departed, r.node.Name)
	t.rows[r.slot], t.freeSlots = nil, append(t.freeSlots, r.slot)
	t.touchNode(r.slot)
	logFailure(t.board.Project(r.slot, nil, nil, &r.out))
}

// grow leaves little room to spare, since every pod pays for every slot.
func (t *Table) grow(nodes int) {
	slots := nodes + nodes/32 + 8
	for slot := len(t.rows); slot < slots; slot++ {
		t.freeSlots = append(t.freeSlots, int32(slot))
	}
	t.rows = append(t.rows, make([]*row, slots-len(t.rows))...)
	t.nodeVersions = append(t.nodeVersions, make([]uint64, slots-len(t.nodeVersions))...)
	t.board = cshim.NewBoard(&t.args.Settings, slots)
	t.columns.Clear()
	t.tallies.grow(slots)
	for _, r := range t.rows {
		if r != nil {
			t.outdate(r)
		}
	}
}

func (t *Table) read(r *row) {
	r.generation = r.info.GetGeneration()
	if node := r.info.Node(); node != r.node {
		t.readNode(r, node)
	}
	t.readSums(r.info, &r.in)
	t.readPods(r)
	t.outdate(r)
}

func (t *Table) readNode(r *row, node *v1.Node) {
	rules, wrong := podinfo.NodeRules(node, &t.spareRules)
	if len(wrong) > 0 {
		t.complain(node, wrong)
	}
	r.node = node
	r.in.MemoryCeilingBp = rules.MemoryCeilingBp
	r.in.Capacity = podinfo.Listed(node.Status.Capacity)
	r.in.CreatedMs = podinfo.Millis(node.CreationTimestamp)
	r.in.Usage = podinfo.Usage(t.sample.Node(node))
	t.touchNode(r.slot)
}

func (t *Table) readSums(info fwk.NodeInfo, in *cshim.Node) {
	allocatable, requested := info.GetAllocatable(), info.GetRequested()
	in.Allocatable, in.Requested = podinfo.Measured(allocatable), podinfo.Measured(requested)
	in.ScoredAllocatable = podinfo.Scored(t.args.Scored, allocatable, in.Allocatable)
	in.ScoredRequested = podinfo.Scored(t.args.Scored, requested, podinfo.Measured(info.GetNonZeroRequested()))
	in.FreePods = int32(min(allocatable.GetAllowedPodNumber()-len(info.GetPods()), cshim.Unlimited))
}

func (t *Table) readPods(r *row) {
	pods := r.info.GetPods()
	kept := 0
	for kept < min(len(pods), len(r.residents)) && pods[kept] == r.residents[kept].info {
		kept++
	}
	unseen := slices.Clone(r.residents[kept:])
	for _, old := range unseen {
		old.seen = false
	}
	clear(r.residents[kept:])
	r.residents = r.residents[:kept]
	for _, info := range pods[kept:] {
		r.residents = append(r.residents, t.moveIn(r, info))
	}
	for _, old := range unseen {
		if old.seen {
			continue
		}
		t.moveOut(old)
		// One that is still a resident has only changed. One that Depart saw may have left many samples ago.
		if t.residents[old.pod.UID] == nil && !old.departed {
			t.recordDeparture(r.node, old.pod, old.figures)
		}
	}
}

func (t *Table) touchNode(slot int32) {
	t.nodeVersion++
	t.nodeVersions[slot] = t.nodeVersion
}
