// Package nodecache keeps the scheduler's snapshot and the latest sample as columns of integers.
//
// Everything here is derived, and refreshed only where it changed, so the work for a pod does not
// grow with the number of running pods.
package nodecache

import (
	"sync"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/utils/lru"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/history"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/upstream"
	"plimsoll.dev/plimsoll/internal/usage"
)

// Cache has a slot for each node. Every exported method takes its one lock.
//
// Sync, and the methods that return a column, are for whoever holds the scheduler's snapshot: a
// scheduling cycle, or work between two cycles. A column is the cache's own, and lasts until the next Sync.
type Cache struct {
	args    *args.Args
	listers *podinfo.Listers
	history *history.History
	now     func() time.Time
	// complain is told of a node's wrong annotations.
	complain func(*v1.Node, []cshim.Note)
	syncs    atomic.Uint64

	mutex sync.Mutex
	slotted
	sample   *usage.Sample
	cluster  cshim.Cluster
	clocks   map[string]*clock            // by node name
	departed map[string]departedPods      // by node name
	emptied  sets.Set[string]             // by moves
	overdue  map[types.UID]cshim.PodFlags // of the pods that were placed after maxHold

	spareRules     cshim.Rules
	sparePods      []cshim.PodInfo
	spareHistories []cshim.PodHistory
}

// slotted is the part of the cache that is indexed by slot. It is made anew when the cluster has shrunk.
type slotted struct {
	index     *Index
	table     *cshim.NodeTable
	rows      []*row // nil where empty
	freeSlots []int32
	outdated  []*row

	listed      []fwk.NodeInfo // the snapshot's list, as last seen
	listedSlots []int32
	generations []int64
	newest      int64 // of those
	assumedIn   bool  // the last Sync saw pods that were assumed in the snapshot alone

	pods      map[types.UID]*boundPod
	workloads map[podinfo.Workload]*workload
	revisions map[types.UID][]*workload // of each StatefulSet

	nodeVersion  uint64   // rises when any node object changes
	nodeVersions []uint64 // by slot: its value when that node did
	columns      *lru.Cache
	counters     counters
	terms        heldTerms // nil until they are asked for
}

// New returns an empty cache. The history may be nil.
func New(a *args.Args, listers *podinfo.Listers, history *history.History, now func() time.Time, complain func(*v1.Node, []cshim.Note)) *Cache {
	c := &Cache{
		args: a, listers: listers, history: history, now: now, complain: complain,
		clocks: map[string]*clock{}, departed: map[string]departedPods{}, overdue: map[types.UID]cshim.PodFlags{},
	}
	c.renumber(0)
	return c
}

func (c *Cache) renumber(numbering Numbering) {
	c.slotted = slotted{
		index: &Index{Numbering: numbering}, table: cshim.NewNodeTable(&c.args.Settings, 0),
		pods: map[types.UID]*boundPod{}, workloads: map[podinfo.Workload]*workload{},
		revisions: map[types.UID][]*workload{}, columns: lru.New(maxColumns),
	}
}

// Numbering changes when the nodes are given other slots. Until then, each keeps its own.
type Numbering uint32

// Index finds the snapshot's nodes. It never changes, so the filters' goroutines read it with no lock.
type Index struct {
	Numbering Numbering
	infos     []fwk.NodeInfo
	byInfo    map[fwk.NodeInfo]int32
	byName    map[string]int32
}

// Slots is the size of every column.
func (x *Index) Slots() int { return len(x.infos) }

// Len is the number of nodes.
func (x *Index) Len() int { return len(x.byName) }

// Info is nil for an empty slot. Only the snapshot's holder may look inside it.
func (x *Index) Info(slot int32) fwk.NodeInfo { return x.infos[slot] }

// Name is that of the node in a slot.
func (x *Index) Name(slot int32) string { return x.infos[slot].Node().Name }

// Slot finds a node. The NodeInfo is exact if it is the snapshot's own, and not a clone with other pods.
func (x *Index) Slot(info fwk.NodeInfo) (slot int32, exact, found bool) {
	if slot, exact = x.byInfo[info]; exact {
		return slot, true, true
	}
	slot, found = x.byName[info.Node().Name]
	return slot, false, found
}

// SlotOf is Slot by name.
func (x *Index) SlotOf(name string) (slot int32, found bool) {
	slot, found = x.byName[name]
	return slot, found
}

// View is the cache as one Sync left it.
type View struct {
	*Index
	// Table goes on taking samples, so C may read it only inside Cache.WithTable.
	Table *cshim.NodeTable

	cache  *Cache
	syncs  uint64
	newest int64
}

// Current is false once there has been another Sync, as when a pod group comes back to an earlier pod.
func (v *View) Current() bool { return v.cache.syncs.Load() == v.syncs }

// Unchanged says, without finding the node, that it has the pods that it had at the Sync.
func (v *View) Unchanged(info fwk.NodeInfo) bool { return upstream.Generation(info) <= v.newest }

// WithTable keeps samples out of the node table while a function hands it to C.
func (c *Cache) WithTable(use func(*cshim.NodeTable, Numbering)) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	use(c.table, c.index.Numbering)
}

// Node is nil for a slot that is empty, or of another numbering.
func (c *Cache) Node(numbering Numbering, slot int32) *v1.Node {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if numbering != c.index.Numbering || c.rows[slot] == nil {
		return nil
	}
	return c.rows[slot].node
}

func (c *Cache) rowOf(name string) *row {
	if slot, found := c.index.byName[name]; found {
		return c.rows[slot]
	}
	return nil
}
