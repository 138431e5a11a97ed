package cshim

// #include "plimsoll_usage.h"
import "C"

// NodeTable holds what can be worked out of each node before the pod to be placed is known.
type NodeTable struct {
	settings *Settings
	slots    int
	cells    []C.int64_t
}

// NewNodeTable returns a table of empty slots.
func NewNodeTable(settings *Settings, slots int) *NodeTable {
	return &NodeTable{settings, slots, make([]C.int64_t, C.PL_TABLE_COLUMNS*slots)}
}

// Slots is the size of the table.
func (t *NodeTable) Slots() int { return t.slots }

// ProjectNode writes a slot from a node and its pods, each with its history. A nil node empties it.
func (t *NodeTable) ProjectNode(slot int32, cluster *Cluster, node *NodeInfo, pods []PodInfo, histories []PodHistory, figures *NodeFigures) error {
	if len(histories) != len(pods) {
		return errBadCall
	}
	at := C.struct_pl_place{slot: C.int32_t(slot), slots: C.int32_t(t.slots)}
	return check(C.pl_project_node(t.settings.c(), as[cCluster](cluster), as[cNodeInfo](node), first[cPodInfo](pods),
		first[cPodHistory](histories), length(pods), t.c(), at, as[cNodeFigures](figures)))
}

// LearnCluster updates what the nodes together tell, and says whether it changed.
func (t *NodeTable) LearnCluster(cluster *Cluster) bool {
	scratch := make([]C.int64_t, t.slots)
	return C.pl_learn_cluster(t.c(), length(scratch), first[C.int64_t](scratch), as[cCluster](cluster)) > 0
}

func (t *NodeTable) c() *C.int64_t { return first[C.int64_t](t.cells) }
