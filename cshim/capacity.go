package cshim

// #include "plimsoll_capacity.h"
import "C"

type (
	cPodLoad  = C.struct_pl_pod_load
	cNodeLoad = C.struct_pl_node_load
)

// PodLoad mirrors pl_pod_load.
type PodLoad struct {
	Pods          int32
	Request, Peak Amounts
}

func (p *PodLoad) c() *cPodLoad { return as[cPodLoad](p) }

// NodeFate mirrors pl_node_fate.
type NodeFate int32

// The fates of a node.
const (
	FateUntried NodeFate = C.PL_FATE_UNTRIED
	FateKept    NodeFate = C.PL_FATE_KEPT
	FateGivenUp NodeFate = C.PL_FATE_GIVEN_UP
)

// Risk mirrors pl_risk.
type Risk int32

// The risks, the gravest last.
const (
	NoRisk              Risk = C.PL_NO_RISK
	RequestsDoNotFit    Risk = C.PL_REQUESTS_DO_NOT_FIT
	PeakOverLine        Risk = C.PL_PEAK_OVER_LINE
	PeakOverAllocatable Risk = C.PL_PEAK_OVER_ALLOCATABLE
)

// NodeLoad mirrors pl_node_load. Add must be called before any other method.
type NodeLoad struct {
	Fate                               NodeFate
	Closed                             Flag
	FreePods                           int32
	CeilingBp                          [Measured]int32
	Allocatable, Requested, Peak, Line Amounts
	FullnessBp                         int64
}

func (n *NodeLoad) c() *cNodeLoad { return as[cNodeLoad](n) }

// Add puts a load on the node.
func (n *NodeLoad) Add(pod *PodLoad) { C.pl_add_load(n.c(), pod.c()) }

// Remove takes a load off the node.
func (n *NodeLoad) Remove(pod *PodLoad) { C.pl_remove_load(n.c(), pod.c()) }

// Share is the largest share of the node that a pod takes, in hundredths of a percent.
func (n *NodeLoad) Share(pod *PodLoad) int32 { return int32(C.pl_pod_share(n.c(), pod.c())) }

// UnlistedShare is the memory that each of so many pods may take with it, of what only the node's figure shows.
func (n *NodeLoad) UnlistedShare(unlistedBytes int64, pods int) int64 {
	return int64(C.pl_unlisted_share(n.c(), C.int64_t(unlistedBytes), C.int32_t(pods)))
}

// Risk is the gravest to the node's memory.
func (n *NodeLoad) Risk() Risk { return Risk(C.pl_node_risk(n.c())) }

// NextToGiveUp chooses the node to try to do without.
func NextToGiveUp(nodes []NodeLoad) (index int, found bool) {
	index = int(C.pl_next_to_give_up(first[cNodeLoad](nodes), length(nodes)))
	return index, index >= 0 && index < len(nodes)
}

// NextTarget chooses the node to try a pod on. There is an entry of barred for each node.
func NextTarget(nodes []NodeLoad, pod *PodLoad, barred []bool) (index int, found bool) {
	index = int(C.pl_next_target(first[cNodeLoad](nodes), length(nodes), pod.c(), first[C.uint8_t](barred[:len(nodes)])))
	return index, index >= 0 && index < len(nodes)
}
