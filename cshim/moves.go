package cshim

// #include "plimsoll_moves.h"
import "C"

import "slices"

type (
	cMovePod      = C.struct_pl_move_pod
	cMoveNode     = C.struct_pl_move_node
	cMoveWorkload = C.struct_pl_move_workload
	cMovePass     = C.struct_pl_move_pass
	cMove         = C.struct_pl_move
	cMoveRules    = C.struct_pl_move_rules
)

// None stands in place of an index.
const None = C.PL_NONE

// MaxPlanned is the most moves that one pass plans.
const MaxPlanned = C.PL_MAX_PLANNED

// Cause is why a pod moves.
type Cause int32

// The causes.
const (
	CauseUnknown    Cause = C.PL_CAUSE_UNKNOWN
	CauseSplit      Cause = C.PL_CAUSE_SPLIT
	CausePreference Cause = C.PL_CAUSE_PREFERENCE
	CauseSpread     Cause = C.PL_CAUSE_SPREAD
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
	BlockerProtected         Blocker = C.PL_BLOCKER_PROTECTED
	BlockerOptedOut          Blocker = C.PL_BLOCKER_OPTED_OUT
	BlockerUnknownController Blocker = C.PL_BLOCKER_UNKNOWN_CONTROLLER
	BlockerLoneReplica       Blocker = C.PL_BLOCKER_LONE_REPLICA
	BlockerNotWhole          Blocker = C.PL_BLOCKER_NOT_WHOLE
	BlockerBudget            Blocker = C.PL_BLOCKER_BUDGET
	BlockerPaused            Blocker = C.PL_BLOCKER_PAUSED
	BlockerNoRoom            Blocker = C.PL_BLOCKER_NO_ROOM
)

// MovePod mirrors pl_move_pod.
type MovePod struct {
	Workload                  int32
	Facts                     PodFacts
	Siblings, Priority, Node  int32
	Request, Used, Peak, Need Amounts
	Blocker                   Blocker
	Target                    int32
	nextReplica, mark         int32
}

// NodeFacts is a set of facts that bear on moves to and from a node.
type NodeFacts int32

// The facts about a node.
const (
	NodeInService NodeFacts = C.PL_NODE_IN_SERVICE
	NodeKept      NodeFacts = C.PL_NODE_KEPT
	NodeEvicting  NodeFacts = C.PL_NODE_EVICTING
)

// NodeHistory mirrors pl_node_history.
type NodeHistory struct {
	HotSinceMs, SpareSinceMs, EmptyingMs, EvictingMs, LookedMs, PauseUntilMs int64
	Setbacks                                                                 int32
	Emptied, Hot, Stuck, Evicting, Relieving                                 Flag
	RelievedBp                                                               int32
}

// MoveNode mirrors pl_move_node.
type MoveNode struct {
	Facts                                                 NodeFacts
	FirstPod, PodCount                                    int32
	CeilingBp                                             [Measured]int32
	SampledMs, FreshUntilMs                               int64
	Allocatable, Used, Projected, Peak, Requested         Amounts
	FreePods                                              int32
	Over                                                  Resource
	History                                               NodeHistory
	fullness, tenants, pinned, arrivals, drained, visited int32
}

// Resume takes over a move off the node that an earlier leader made.
func (n *MoveNode) Resume(cause Cause, movedMs, nowMs int64) {
	C.pl_resume_move(as[cMoveNode](n), C.int32_t(cause), C.int64_t(movedMs), C.int64_t(nowMs))
}

// MoveCounts mirrors pl_move_counts.
type MoveCounts struct{ Replicas, Owed, AtSource, AtTarget int32 }

// WorkloadHistory mirrors pl_workload_history.
type WorkloadHistory struct {
	MovedMs, PauseUntilMs, LookedMs, RepairedMs int64
	Before                                      MoveCounts
	Cause                                       Cause
	Setbacks, Repairs                           int32
	OverBudget                                  Flag
}

// MoveWorkload mirrors pl_move_workload.
type MoveWorkload struct {
	Asks                   Flag
	Ready, Desired, InFlux int32
	Deleted                Flag
	Counts                 MoveCounts
	DisturbedMs            int64
	History                WorkloadHistory
	Setback                Flag
	firstReplica, planned  int32
}

// Resume takes over a pause that an earlier leader began.
func (w *MoveWorkload) Resume(untilMs int64, setbacks int32, nowMs int64) {
	C.pl_resume_pause(as[cMoveWorkload](w), C.int64_t(untilMs), C.int32_t(setbacks), C.int64_t(nowMs))
}

// Move mirrors pl_move.
type Move struct {
	Pod, Target int32
	Cause       Cause
}

// Blocked mirrors pl_blocked.
type Blocked struct {
	Pod     int32
	Cause   Cause
	Blocker Blocker
}

// MovePass mirrors pl_move_pass.
type MovePass struct {
	nodeCount, podCount, workloadCount                           int32
	NowMs, AfterMs                                               int64
	HotNodes, EmptyNodes                                         Flag
	MaxAtOnce                                                    int32
	Pack, NewLeader                                              Flag
	OverCount, HotCount, UnderWay                                int32
	CutShort                                                     Flag
	moveCount, blockedCount                                      int32
	Asked                                                        Move
	moves                                                        [MaxPlanned]Move
	blocked                                                      [C.PL_MAX_BLOCKED]Blocked
	node, nodeFirstMove, starting, dryRuns, heating, sparesKnown int32
}

// MovePlanner is one pass and the arrays that it works on.
type MovePlanner struct {
	Pass      *MovePass
	Nodes     []MoveNode
	Pods      []MovePod
	Workloads []MoveWorkload
	targets   []int64
}

// Begin judges the nodes and the moves under way.
func (p *MovePlanner) Begin() error {
	pass := p.Pass
	pass.nodeCount, pass.podCount, pass.workloadCount = int32(len(p.Nodes)), int32(len(p.Pods)), int32(len(p.Workloads))
	p.targets = make([]int64, len(p.Nodes))
	return check(C.pl_begin_moves(p.pass(), p.nodes(), p.pods(), p.workloads()))
}

// NextDryRun sets Pass.Asked, and returns the nodes to try for it. With none, the cause is planned.
// The result lasts until the next call.
func (p *MovePlanner) NextDryRun(cause Cause) ([]int64, error) {
	return head(p.targets, C.pl_next_dry_run(p.pass(), p.nodes(), p.pods(), p.workloads(), C.int32_t(cause), first[C.int64_t](p.targets)))
}

// AskRepair is NextDryRun for a pod that would restore a rule. It must be answered even with no node to try.
func (p *MovePlanner) AskRepair(pod int32) ([]int64, error) {
	return head(p.targets, C.pl_ask_repair(p.pass(), p.nodes(), p.pods(), p.workloads(), C.int32_t(pod), first[C.int64_t](p.targets)))
}

// Answer takes a node or None, and says whether that planned a move.
func (p *MovePlanner) Answer(target int32, cause Cause) bool {
	return C.pl_answer_dry_run(p.pass(), p.nodes(), p.pods(), p.workloads(), C.int32_t(target), C.int32_t(cause)) > 0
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

// Moves is the plan so far.
func (p *MovePlanner) Moves() []Move { return p.Pass.moves[:p.Pass.moveCount] }

// Blocked lists the pods of hot and spare nodes that should move and cannot.
func (p *MovePlanner) Blocked() []Blocked { return slices.Clone(p.Pass.blocked[:p.Pass.blockedCount]) }

// MayEvict is the gate.
func (p *MovePlanner) MayEvict(pod int32) bool {
	return C.pl_may_evict(p.pass(), p.pods(), p.workloads(), C.int32_t(pod)) > 0
}

// Eviction is the API server's answer to one.
type Eviction int32

// The answers.
const (
	Evicted        Eviction = C.PL_EVICTED
	OverBudget     Eviction = C.PL_OVER_BUDGET
	EvictionFailed Eviction = C.PL_EVICTION_FAILED
)

// Record notes the API server's answer to an eviction.
func (p *MovePlanner) Record(move Move, answer Eviction) {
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

// MoveRules mirrors pl_move_rules.
type MoveRules struct {
	Source int32
	Cause  Cause
	Barred int32
	Served Cause
}

// AllowedMoves returns the indexes of the slots to which the rules let a pod move, best first.
func (s *PodColumns) AllowedMoves(verdicts []Verdict, rules *MoveRules, slots []int32) ([]int64, error) {
	if len(verdicts) != s.table.slots {
		return nil, errBadCall
	}
	order := make([]int64, len(slots))
	return head(order, C.pl_allowed_moves(s.plan(), s.c(), first[C.uint8_t](verdicts), as[cMoveRules](rules),
		first[C.int32_t](slots), length(slots), first[C.int64_t](order)))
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

// RestoredRule returns the cause that a move between two slots would serve.
func (s *PodColumns) RestoredRule(source, target int32) Cause {
	return Cause(max(C.pl_restored_rule(s.plan(), s.c(), C.int32_t(source), C.int32_t(target)), 0))
}
