package cshim

// #include "plimsoll_moves.h"
import "C"

import (
	"slices"
	"time"
)

type (
	cMovePod      = C.struct_pl_move_pod
	cMoveNode     = C.struct_pl_move_node
	cMoveWorkload = C.struct_pl_move_workload
	cMovePass     = C.struct_pl_move_pass
	cMove         = C.struct_pl_move
)

// None stands in place of an index.
const None = C.PL_NONE

// MoveTimeout is how long a replacement may take to be ready.
const MoveTimeout = C.PL_MOVE_TIMEOUT_MS * time.Millisecond

// MaxTenants is the most pods that a node may have, and still be emptied.
const MaxTenants = C.PL_MAX_TENANTS

// Cause is why a pod moves.
type Cause int32

// The causes.
const (
	CauseUnknown    Cause = C.PL_CAUSE_UNKNOWN
	CauseSplit      Cause = C.PL_CAUSE_SPLIT
	CausePreference Cause = C.PL_CAUSE_PREFERENCE
	CauseSpread     Cause = C.PL_CAUSE_SPREAD
	CauseApart      Cause = C.PL_CAUSE_APART
	CauseHotNode    Cause = C.PL_CAUSE_HOT_NODE
	CauseEmptyNode  Cause = C.PL_CAUSE_EMPTY_NODE
)

// PodFacts is a set of facts that bear on whether a pod may move.
type PodFacts int32

// The facts about a pod.
const (
	PodOfNode            PodFacts = C.PL_POD_OF_NODE
	PodLeaving           PodFacts = C.PL_POD_LEAVING
	PodOtherProfile      PodFacts = C.PL_POD_OTHER_PROFILE
	PodNoController      PodFacts = C.PL_POD_NO_CONTROLLER
	PodOfJob             PodFacts = C.PL_POD_OF_JOB
	PodOfGang            PodFacts = C.PL_POD_OF_GANG
	PodLocalVolume       PodFacts = C.PL_POD_LOCAL_VOLUME
	PodProtected         PodFacts = C.PL_POD_PROTECTED
	PodOptedOut          PodFacts = C.PL_POD_OPTED_OUT
	PodUnknownController PodFacts = C.PL_POD_UNKNOWN_CONTROLLER
	PodArriving          PodFacts = C.PL_POD_ARRIVING
	PodAsksItself        PodFacts = C.PL_POD_ASKS_ITSELF
	PodSharedVolume      PodFacts = C.PL_POD_SHARED_VOLUME
	PodClaimsDevice      PodFacts = C.PL_POD_CLAIMS_DEVICE
	PodEmptyDir          PodFacts = C.PL_POD_EMPTY_DIR
	PodBudgetForbids     PodFacts = C.PL_POD_BUDGET_FORBIDS
	PodBudgetNeedsSurge  PodFacts = C.PL_POD_BUDGET_NEEDS_SURGE
	PodUnmeasured        PodFacts = C.PL_POD_UNMEASURED
	PodSurges            PodFacts = C.PL_POD_SURGES
	PodMemoryVolume      PodFacts = C.PL_POD_MEMORY_VOLUME
	PodResized           PodFacts = C.PL_POD_RESIZED
)

// Blocker is what keeps a pod where it is.
type Blocker int32

// The blockers.
const (
	BlockerNone              Blocker = C.PL_BLOCKER_NONE
	BlockerOfNode            Blocker = C.PL_BLOCKER_OF_NODE
	BlockerLeaving           Blocker = C.PL_BLOCKER_LEAVING
	BlockerArriving          Blocker = C.PL_BLOCKER_ARRIVING
	BlockerOtherProfile      Blocker = C.PL_BLOCKER_OTHER_PROFILE
	BlockerNoController      Blocker = C.PL_BLOCKER_NO_CONTROLLER
	BlockerJob               Blocker = C.PL_BLOCKER_JOB
	BlockerGang              Blocker = C.PL_BLOCKER_GANG
	BlockerLocalVolume       Blocker = C.PL_BLOCKER_LOCAL_VOLUME
	BlockerSharedVolume      Blocker = C.PL_BLOCKER_SHARED_VOLUME
	BlockerDevice            Blocker = C.PL_BLOCKER_DEVICE
	BlockerProtected         Blocker = C.PL_BLOCKER_PROTECTED
	BlockerOptedOut          Blocker = C.PL_BLOCKER_OPTED_OUT
	BlockerUnknownController Blocker = C.PL_BLOCKER_UNKNOWN_CONTROLLER
	BlockerLoneReplica       Blocker = C.PL_BLOCKER_LONE_REPLICA
	BlockerBudgetForbids     Blocker = C.PL_BLOCKER_BUDGET_FORBIDS
	BlockerEmptyDir          Blocker = C.PL_BLOCKER_EMPTY_DIR
	BlockerUnmeasured        Blocker = C.PL_BLOCKER_UNMEASURED
	BlockerNotWhole          Blocker = C.PL_BLOCKER_NOT_WHOLE
	BlockerBudget            Blocker = C.PL_BLOCKER_BUDGET
	BlockerPaused            Blocker = C.PL_BLOCKER_PAUSED
	BlockerNoRoom            Blocker = C.PL_BLOCKER_NO_ROOM
)

// MovePod mirrors pl_move_pod.
type MovePod struct {
	Workload                           int32
	Facts                              PodFacts
	Siblings, Priority, Node           int32
	Request, Used, Count, Estimate     Amounts
	Highest                            int64
	Size                               Inherited
	Blocker                            Blocker
	Target                             int32
	order, nextReplica, mark, failures int32
}

// NodeFacts is a set of facts that bear on moves to and from a node.
type NodeFacts int32

// The facts about a node.
const (
	NodeInService NodeFacts = C.PL_NODE_IN_SERVICE
	NodeKept      NodeFacts = C.PL_NODE_KEPT
	NodeEvicting  NodeFacts = C.PL_NODE_EVICTING
	NodeSkipped   NodeFacts = C.PL_NODE_SKIPPED
)

// Stay is why a node is not being emptied.
type Stay int32

// The reasons.
const (
	StayNone         Stay = C.PL_STAY_NONE
	StayKept         Stay = C.PL_STAY_KEPT
	StayOutOfService Stay = C.PL_STAY_OUT_OF_SERVICE
	StayUnmeasured   Stay = C.PL_STAY_UNMEASURED
	StayCrowded      Stay = C.PL_STAY_CROWDED
	StayPaused       Stay = C.PL_STAY_PAUSED
	StayPod          Stay = C.PL_STAY_POD
	StayWaiting      Stay = C.PL_STAY_WAITING
)

// Pause mirrors pl_pause.
type Pause struct{ UntilMs, Setbacks int64 }

// NodeHistory mirrors pl_node_history.
type NodeHistory struct {
	HotSinceMs, SpareSinceMs, EmptyingMs, EvictingMs, LookedMs int64
	EmptyingPause, ReliefPause                                 Pause
	relief                                                     C.struct_pl_departures // only C uses it
	Blocker                                                    Blocker
	unfinished                                                 int32
	Emptied, Hot, Stuck, Evicting, Relieving                   Flag
	RelievedBp                                                 int32
}

// MoveNode mirrors pl_move_node.
type MoveNode struct {
	Facts                                                                   NodeFacts
	Zone, FirstPod, PodCount                                                int32
	CeilingBp                                                               [Measured]int32
	SampledMs, FreshUntilMs                                                 int64
	Allocatable, Requested, Used, Projected, Peak                           Amounts
	Hidden                                                                  int64
	History                                                                 NodeHistory
	NoGainSinceMs                                                           int64
	Over                                                                    Resource
	Stay                                                                    Stay
	Holder                                                                  Blocked
	Spare                                                                   Flag
	fullness, load, tenants, pinned, unmeasured, arrivals, drained, visited int32
}

// Resume takes over a move off the node that an earlier leader made.
func (n *MoveNode) Resume(cause Cause, movedMs, nowMs int64) {
	C.pl_resume_move(as[cMoveNode](n), C.int32_t(cause), C.int64_t(movedMs), C.int64_t(nowMs))
}

// MoveCounts mirrors pl_move_counts.
type MoveCounts struct{ Replicas, Owed, AtSource, AtTarget int32 }

// WorkloadHistory mirrors pl_workload_history.
type WorkloadHistory struct {
	MovedMs, LastMovedMs                 int64
	Pause                                Pause
	NoSurgeUntilMs, LookedMs, RepairedMs int64
	Before                               MoveCounts
	Cause                                Cause
	Repairs                              int32
	OverBudget                           Flag
}

// MoveWorkload mirrors pl_move_workload.
type MoveWorkload struct {
	Asks                   Flag
	Ready, Desired, InFlux int32
	Deleted                Flag
	Source                 int32
	OldPodRuns             Flag
	Counts                 MoveCounts
	DisturbedMs            int64
	History                WorkloadHistory
	Setback                Flag
	firstReplica, planned  int32
}

// Resume takes over a pause that an earlier leader began.
func (w *MoveWorkload) Resume(pause Pause, nowMs int64) {
	C.pl_resume_pause(as[cMoveWorkload](w), *as[C.struct_pl_pause](&pause), C.int64_t(nowMs))
}

// Move mirrors pl_move.
type Move struct {
	Pod, Target int32
	Cause       Cause
	Surges      Flag
}

// Blocked mirrors pl_blocked.
type Blocked struct {
	Pod     int32
	Cause   Cause
	Blocker Blocker
}

// MovePass mirrors pl_move_pass.
type MovePass struct {
	nodeCount, podCount, workloadCount                                   int32
	Zones                                                                int32
	NowMs, AfterMs                                                       int64
	HotNodes, EmptyNodes                                                 Flag
	MaxAtOnce                                                            int32
	Pack, NewLeader                                                      Flag
	MaxTrials                                                            int32
	OverCount, HotCount, UnderWay                                        int32
	CutShort                                                             Flag
	MoveCount, blockedCount                                              int32
	Asked                                                                Move
	CPUMarginBp                                                          int32
	InEarnest                                                            Flag
	blocked                                                              [C.PL_MAX_BLOCKED]Blocked
	largest                                                              int64
	node, nodeFirstMove, attempts, starting, trials, heating, unfinished int32
}

// MovePlanner is one pass and the arrays that it works on.
type MovePlanner struct {
	Pass      *MovePass
	Nodes     []MoveNode
	Pods      []MovePod
	Workloads []MoveWorkload
	Ranks     []int32 // by node, for the trial of Pass.Asked
}

// Begin judges the nodes and the moves under way.
func (p *MovePlanner) Begin() error {
	pass := p.Pass
	pass.nodeCount, pass.podCount, pass.workloadCount = int32(len(p.Nodes)), int32(len(p.Pods)), int32(len(p.Workloads))
	p.Ranks = make([]int32, len(p.Nodes))
	return check(C.pl_begin_moves(p.pass(), p.nodes(), p.pods(), p.workloads()))
}

// AskMove sets Pass.Asked and Ranks. It returns false once the cause is planned.
func (p *MovePlanner) AskMove(cause Cause) (asked bool, err error) {
	result := C.pl_ask_move(p.pass(), p.nodes(), p.pods(), p.workloads(), C.int32_t(cause), first[C.int32_t](p.Ranks))
	return result > 0, check(result)
}

// AskRepair is AskMove for a pod that would restore a rule.
func (p *MovePlanner) AskRepair(pod int32) error {
	return check(C.pl_ask_repair(p.pass(), p.nodes(), p.pods(), p.workloads(), C.int32_t(pod), first[C.int32_t](p.Ranks)))
}

// Answer takes Pass.Asked with its target or None, and says whether that planned a move.
func (p *MovePlanner) Answer(move Move) bool {
	return C.pl_answer_move(p.pass(), p.nodes(), p.pods(), p.workloads(), *as[cMove](&move)) > 0
}

// GatheredReplica returns a pod to move if a workload is not apart, and otherwise None.
func (p *MovePlanner) GatheredReplica(workload int32) int32 {
	return int32(C.pl_gathered_replica(p.pass(), p.nodes(), p.pods(), p.workloads(), C.int32_t(workload)))
}

// DueWorkloads lists those whose rules are due for a look.
func (p *MovePlanner) DueWorkloads() ([]int64, error) {
	due := make([]int64, len(p.Workloads))
	return head(due, C.pl_due_workloads(p.pass(), p.workloads(), first[C.int64_t](due)))
}

// MayLook says whether the pass has time for one more look at a workload's rules.
func (p *MovePlanner) MayLook(workload int32) bool {
	return C.pl_may_look(p.pass(), p.workloads(), C.int32_t(workload)) > 0
}

// Blocked lists the pods of hot and spare nodes that should move and cannot.
func (p *MovePlanner) Blocked() []Blocked { return slices.Clone(p.Pass.blocked[:p.Pass.blockedCount]) }

// MayMove is the gate.
func (p *MovePlanner) MayMove(move Move) bool {
	return C.pl_may_move(p.pass(), p.pods(), p.workloads(), *as[cMove](&move)) > 0
}

// MoveAnswer is what the API server said of a move.
type MoveAnswer int32

// The answers.
const (
	MoveStarted     MoveAnswer = C.PL_MOVE_STARTED
	MoveOverBudget  MoveAnswer = C.PL_MOVE_OVER_BUDGET
	MoveFailed      MoveAnswer = C.PL_MOVE_FAILED
	MoveCannotSurge MoveAnswer = C.PL_MOVE_CANNOT_SURGE
)

// Record notes the API server's answer.
func (p *MovePlanner) Record(move Move, answer MoveAnswer) {
	C.pl_record_move(p.pass(), p.nodes(), p.pods(), p.workloads(), *as[cMove](&move), C.int32_t(answer))
}

func (p *MovePlanner) pass() *cMovePass          { return as[cMovePass](p.Pass) }
func (p *MovePlanner) nodes() *cMoveNode         { return first[cMoveNode](p.Nodes) }
func (p *MovePlanner) pods() *cMovePod           { return first[cMovePod](p.Pods) }
func (p *MovePlanner) workloads() *cMoveWorkload { return first[cMoveWorkload](p.Workloads) }

// head cuts a list to the count that a call returned.
func head(list []int64, count C.int32_t) ([]int64, error) { return list[:max(count, 0)], check(count) }

// Strict returns a copy of the rules in which soft rules are ordered, whatever the pod or the profile says.
func (r *Rules) Strict() *Rules {
	strict := *r
	strict.Preferences = C.PL_PREFERENCES_STRICT
	return &strict
}

// Misplaced takes the slots of replicas, and returns the indexes of those that some node outranks.
func (s *PodColumns) Misplaced(verdicts []Verdict, slots, kinds []int32) ([]int64, error) {
	if len(verdicts) != s.table.slots || len(kinds) != len(slots) {
		return nil, errBadCall
	}
	order := make([]int64, len(slots))
	return head(order, C.pl_misplaced(s.plan(), s.c(), first[C.uint8_t](verdicts),
		first[C.int32_t](slots), first[C.int32_t](kinds), length(slots), first[C.int64_t](order)))
}
