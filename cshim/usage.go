package cshim

/*
#cgo noescape pl_accept_figure
#cgo nocallback pl_accept_figure
#include "plimsoll_usage.h"
*/
import "C"

import "unsafe"

type (
	cPodInfo     = C.struct_pl_pod_info
	cPodHistory  = C.struct_pl_pod_history
	cCluster     = C.struct_pl_cluster
	cNodeClock   = C.struct_pl_node_clock
	cNodeInfo    = C.struct_pl_node_info
	cNodeFigures = C.struct_pl_node_figures
	cPodFigures  = C.struct_pl_pod_figures
)

// withSize is as, for a struct that starts with its size.
func withSize[To, From any](mirror *From) *To {
	if mirror != nil {
		*as[uint32](mirror) = uint32(unsafe.Sizeof(*mirror))
	}
	return as[To](mirror)
}

func allWithSize[To, From any](mirrors []From) *To {
	for i := range mirrors {
		withSize[To](&mirrors[i])
	}
	return first[To](mirrors)
}

// PodFlags mirrors pl_pod_flag.
type PodFlags int32

// The flags of a pod.
const (
	PodOnEveryNode PodFlags = C.PL_POD_ON_EVERY_NODE
	PodHasRun      PodFlags = C.PL_POD_HAS_RUN
	PodWasOverdue  PodFlags = C.PL_POD_WAS_OVERDUE
	PodVictim      PodFlags = C.PL_POD_VICTIM
	PodHidesMemory PodFlags = C.PL_POD_HIDES_MEMORY
	PodWasOnTrial  PodFlags = C.PL_POD_WAS_ON_TRIAL
	PodRunsToEnd   PodFlags = C.PL_POD_RUNS_TO_END
)

// PodInfo mirrors pl_pod_info.
type PodInfo struct {
	size                      uint32
	Flags                     PodFlags
	Request, Limit            Amounts
	ExpectedMemory, OOMMemory int64
	Usage                     Usage
	BoundMs, AdmittedMs       int64
	FirstStartMs, LastStartMs int64
	LastRunMs, CrashedMs      int64
	leftMs, nodeSeenMs        int64
}

// StillInFigure says whether a node's figure of this time still includes a departed pod.
func (p *PodInfo) StillInFigure(nodeAtMs int64) bool {
	return C.pl_still_in_figure(withSize[cPodInfo](p), C.int64_t(nodeAtMs)) > 0
}

// LikeUsage mirrors pl_like_usage.
type LikeUsage struct {
	Warm, Young, Start        Amounts
	Peak, trialUntilMs, alone int64
}

// WorkloadUsage mirrors pl_workload_usage.
type WorkloadUsage struct{ Peak, Highest, CPUPeak, WatchedMs int64 }

// PodHistory mirrors pl_pod_history.
type PodHistory struct {
	size             uint32
	MostUsed, WarmMs int64
	Like, Fallback   LikeUsage
	Workload         WorkloadUsage
}

// EstimateSource says where an estimate came from.
type EstimateSource int32

// The sources.
const (
	FromDefault    EstimateSource = C.PL_FROM_DEFAULT
	FromRequest    EstimateSource = C.PL_FROM_REQUEST
	FromAnnotation EstimateSource = C.PL_FROM_ANNOTATION
	FromWarmPods   EstimateSource = C.PL_FROM_WARM_PODS
	FromYoungPods  EstimateSource = C.PL_FROM_YOUNG_PODS
	FromStartSize  EstimateSource = C.PL_FROM_START_SIZE
)

// Size mirrors pl_size.
type Size struct {
	Stated, Evidence, Estimate, Likely, Peak, Scored, unknown int64
	Source                                                    EstimateSource
	FromFallback                                              Flag
}

// Cluster mirrors pl_cluster.
type Cluster struct {
	size                                   uint32
	SystemKnown                            Flag
	SystemMemory, SampledMs, measuredNodes int64
	medianBp                               Amounts
	NowMs                                  int64
}

// NodeClock mirrors pl_node_clock.
type NodeClock struct {
	size                         uint32
	own                          Flag
	CreatedMs, InheritedMs, AtMs int64
	lagMs                        int64
}

// AcceptFigure takes a node's figure from a sample, and says whether it may be used.
func (s *Settings) AcceptFigure(usage Usage, capacity Amounts, clock *NodeClock, cluster *Cluster) bool {
	return C.pl_accept_figure(s.c(), as[C.struct_pl_usage](&usage), as[C.int64_t](&capacity), withSize[cNodeClock](clock), withSize[cCluster](cluster)) > 0
}

// IsFresh says whether a node has a figure on which the line holds.
func (s *Settings) IsFresh(clock *NodeClock, nowMs int64) bool {
	return C.pl_is_fresh(s.c(), withSize[cNodeClock](clock), C.int64_t(nowMs)) > 0
}

// Depart marks a pod as having left the node just now.
func (c *NodeClock) Depart(pod *PodInfo, nowMs int64) {
	C.pl_depart(withSize[cNodeClock](c), C.int64_t(nowMs), withSize[cPodInfo](pod))
}

// Baseline mirrors pl_baseline.
type Baseline struct {
	Memory, AtMs int64
}

// NodeInfo mirrors pl_node_info.
type NodeInfo struct {
	size    uint32
	Emptied Flag
	Node
	HugePages int64
	Baseline  Baseline
}

// NodeFigures mirrors pl_node_figures.
type NodeFigures struct {
	size                         uint32
	Fresh, Empty, FollowsCluster Flag
	Figures
	Peak     Amounts
	Highest  int64
	Baseline Baseline
}

// PodFigures mirrors pl_pod_figures.
type PodFigures struct {
	size                         uint32
	Measured, Warm, CrashLooping Flag
	Used, Count, Estimate        Amounts
	Peak, Highest                int64
}

// CountPod returns a bound pod's part in its node's figures.
func (s *Settings) CountPod(cluster *Cluster, node *NodeInfo, pod *PodInfo, history *PodHistory) (figures PodFigures) {
	C.pl_count_pod(s.c(), withSize[cCluster](cluster), withSize[cNodeInfo](node), withSize[cPodInfo](pod),
		withSize[cPodHistory](history), withSize[cPodFigures](&figures))
	return figures
}

// NodeTable is a Board with the further columns that a Placement needs.
type NodeTable struct{ Board }

// NewNodeTable returns a table of empty slots.
func NewNodeTable(settings *Settings, slots int) *NodeTable {
	return &NodeTable{Board{settings, slots, make([]C.int64_t, C.PL_TABLE_COLUMNS*slots)}}
}

// ProjectNode writes a slot from a node and its pods, each with its history. A nil node empties it.
func (t *NodeTable) ProjectNode(slot int32, cluster *Cluster, node *NodeInfo, pods []PodInfo, histories []PodHistory, figures *NodeFigures) error {
	if len(histories) != len(pods) {
		return errBadCall
	}
	at := C.struct_pl_place{slot: C.int32_t(slot), slots: C.int32_t(t.slots)}
	return check(C.pl_project_node(t.settings.c(), withSize[cCluster](cluster), withSize[cNodeInfo](node), allWithSize[cPodInfo](pods),
		allWithSize[cPodHistory](histories), length(pods), t.c(), at, withSize[cNodeFigures](figures)))
}

// LearnCluster updates what the nodes together tell, and says whether it changed.
func (t *NodeTable) LearnCluster(cluster *Cluster) bool {
	scratch := make([]C.int64_t, t.slots)
	return C.pl_learn_cluster(t.c(), length(scratch), first[C.int64_t](scratch), withSize[cCluster](cluster)) > 0
}
