// Package nodecache keeps the scheduler's snapshot and the latest sample as columns of integers.
//
// Everything here is derived, and refreshed only where it changed, so the work for a pod does not
// grow with the number of running pods.
package nodecache

import (
	"sync"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/utils/lru"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/plugin/usage"
)

// The bounds of the caches that are keyed by what users write.
const (
	maxColumns    = 256
	maxTallies    = 128
	maxIndexes    = 8
	maxRemembered = 4096
)

// Fleet guards a Table, which samples and departures reach from other goroutines.
type Fleet struct {
	mutex sync.RWMutex
	table Table
}

// Table has a slot for each node. A node keeps its slot for as long as it exists.
type Table struct {
	args    *args.Args
	listers *podinfo.Listers
	nowMs   func() int64
	// complain is told of a node's wrong annotations.
	complain func(*v1.Node, []cshim.Note)

	// Only Sync changes these, so a scheduling cycle reads them without the lock.
	rows   []*row // by slot; nil where empty
	byInfo map[*framework.NodeInfo]int32
	byName map[string]*row
	newest int64 // of the snapshot's generations

	listed      []fwk.NodeInfo // the snapshot's list, as last seen
	listedRows  []*row
	generations []int64
	assumedIn   bool // the last Sync saw pods that were assumed in the snapshot alone
	freeSlots   []int32

	board     *cshim.Board
	sample    *usage.Sample
	residents map[types.UID]*resident
	departed  map[string]departures // by node name

	workloads  map[podinfo.Workload]*workload
	families   map[podinfo.Family]*family
	remembered *lru.Cache // podinfo.Family → cshim.Lesson, of families that have no pods
	unlearned  map[*family]struct{}
	outdated   []*row

	nodeVersion  uint64   // rises when any node object changes
	nodeVersions []uint64 // by slot: its value when that node did
	columns      *lru.Cache
	tallies      tallies

	spareRules cshim.Rules
	sparePods  []cshim.Pod
}

// New returns an empty fleet.
func New(args *args.Args, listers *podinfo.Listers, nowMs func() int64, complain func(*v1.Node, []cshim.Note)) *Fleet {
	return &Fleet{table: Table{
		args: args, listers: listers, nowMs: nowMs, complain: complain,
		byName:     map[string]*row{},
		board:      cshim.NewBoard(&args.Settings, 0),
		residents:  map[types.UID]*resident{},
		departed:   map[string]departures{},
		workloads:  map[podinfo.Workload]*workload{},
		families:   map[podinfo.Family]*family{},
		remembered: lru.New(maxRemembered),
		unlearned:  map[*family]struct{}{},
		columns:    lru.New(maxColumns),
	}}
}

// Use runs a function that has the table to itself.
func (f *Fleet) Use(use func(*Table)) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	use(&f.table)
}

// Slot finds a node. The NodeInfo is exact if it is the snapshot's own, and not a clone with other pods.
// Only a scheduling cycle may call it.
func (f *Fleet) Slot(info fwk.NodeInfo) (slot int32, exact, found bool) {
	concrete, _ := info.(*framework.NodeInfo)
	if slot, exact = f.table.byInfo[concrete]; exact {
		return slot, true, true
	}
	slot, found = f.SlotOf(info.Node().Name)
	return slot, false, found
}

// Unchanged says, without finding the node, that it has the pods that it had at the last Sync.
// Adding a pod to a clone, or removing one, gives it a generation newer than any before.
func (f *Fleet) Unchanged(info fwk.NodeInfo) bool { return generationOf(info) <= f.table.newest }

// SlotOf is Slot by name.
func (f *Fleet) SlotOf(name string) (slot int32, found bool) {
	if r := f.table.byName[name]; r != nil {
		return r.slot, true
	}
	return 0, false
}

// Info is nil for an empty slot. Only a scheduling cycle may call it.
func (f *Fleet) Info(slot int32) fwk.NodeInfo {
	if r := f.table.rows[slot]; r != nil {
		return r.info
	}
	return nil
}

// Board is replaced when the table grows.
func (t *Table) Board() *cshim.Board { return t.board }

// Node is nil for an empty slot.
func (t *Table) Node(slot int32) *v1.Node {
	if r := t.rows[slot]; r != nil {
		return r.node
	}
	return nil
}

// Figures returns what went into a node's projection, and what came out.
func (t *Table) Figures(slot int32) (cshim.Node, cshim.Figures) {
	if r := t.rows[slot]; r != nil {
		return r.in, r.out
	}
	return cshim.Node{}, cshim.Figures{}
}
