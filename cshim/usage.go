package cshim

/*
#cgo noescape pl_accept_figure
#cgo nocallback pl_accept_figure
#include "plimsoll_usage.h"
*/
import "C"

type (
	cPodInfo     = C.struct_pl_pod_info
	cPodHistory  = C.struct_pl_pod_history
	cCluster     = C.struct_pl_cluster
	cNodeClock   = C.struct_pl_node_clock
	cNodeInfo    = C.struct_pl_node_info
	cNodeFigures = C.struct_pl_node_figures
	cPodFigures  = C.struct_pl_pod_figures
)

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
	PodPlanned     PodFlags = C.PL_POD_PLANNED
	PodOnItsWayOut PodFlags = C.PL_POD_ON_ITS_WAY_OUT
)

// Inherited mirrors pl_inherited.
type Inherited struct {
	Use  Amounts
	Peak int64
}

// PodInfo mirrors pl_pod_info.
type PodInfo struct {
	Flags                     PodFlags
	Request, Limit            Amounts
	ExpectedMemory, OOMMemory int64
	Inherited                 Inherited
	Usage                     Usage
	BoundMs, AdmittedMs       int64
	FirstStartMs, LastStartMs int64
	LastRunMs, CrashedMs      int64
	leftMs, nodeSeenMs        int64
}

// StillInFigure says whether a node's figure of this time still includes a departed pod.
func (p *PodInfo) StillInFigure(nodeAtMs int64) bool {
	return C.pl_still_in_figure(as[cPodInfo](p), C.int64_t(nodeAtMs)) > 0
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
	SystemKnown                            Flag
	systemSeen                             int64
	SystemMemory, SampledMs, measuredNodes int64
	medianBp                               Amounts
	NowMs                                  int64
}

// NodeClock mirrors pl_node_clock.
type NodeClock struct {
	own                          Flag
	CreatedMs, InheritedMs, AtMs int64
	lagMs                        int64
}

// AcceptFigure takes a node's figure from a sample, and says whether it may be used.
func (s *Settings) AcceptFigure(usage Usage, capacity Amounts, clock *NodeClock, cluster *Cluster) bool {
	return C.pl_accept_figure(s.c(), as[C.struct_pl_usage](&usage), as[C.int64_t](&capacity), as[cNodeClock](clock), as[cCluster](cluster)) > 0
}

// IsFresh says whether a node has a figure on which the line holds.
func (s *Settings) IsFresh(clock *NodeClock, nowMs int64) bool {
	return C.pl_is_fresh(s.c(), as[cNodeClock](clock), C.int64_t(nowMs)) > 0
}

// Depart marks a pod as having left the node just now.
func (c *NodeClock) Depart(pod *PodInfo, nowMs int64) {
	C.pl_depart(as[cNodeClock](c), C.int64_t(nowMs), as[cPodInfo](pod))
}

// Baseline mirrors pl_baseline.
type Baseline struct {
	Memory, AtMs, Before int64
}

// NodeInfo mirrors pl_node_info.
type NodeInfo struct {
	Emptied Flag
	Node
	HugePages int64
	Baseline  Baseline
}

// NodeFigures mirrors pl_node_figures.
type NodeFigures struct {
	Fresh, Empty, FollowsCluster Flag
	Figures
	Peak            Amounts
	Highest, Hidden int64
	Baseline        Baseline
}

// PodFigures mirrors pl_pod_figures.
type PodFigures struct {
	Measured, Warm        Flag
	Used, Count, Estimate Amounts
	Peak, Highest         int64
}

// CountPod returns a bound pod's part in its node's figures.
func (s *Settings) CountPod(cluster *Cluster, node *NodeInfo, pod *PodInfo, history *PodHistory) (figures PodFigures) {
	C.pl_count_pod(s.c(), as[cCluster](cluster), as[cNodeInfo](node), as[cPodInfo](pod),
		as[cPodHistory](history), as[cPodFigures](&figures))
	return figures
}
