package cshim

// #include "plimsoll_marks.h"
import "C"

type (
	cMarkPod  = C.struct_pl_mark_pod
	cMarkNode = C.struct_pl_mark_node
	cMarkPass = C.struct_pl_mark_pass
)

// MarkPod mirrors pl_mark_pod.
type MarkPod struct {
	Request, Used, Estimate Amounts
	NeedsPool               Flag
	target                  int32
}

// MarkFacts is a set of facts that bear on whether a node is marked.
type MarkFacts int32

// The facts.
const (
	MarkInService MarkFacts = C.PL_MARK_IN_SERVICE
	MarkRemovable MarkFacts = C.PL_MARK_REMOVABLE
	MarkEmpty     MarkFacts = C.PL_MARK_EMPTY
)

// MarkHistory mirrors pl_mark_history.
type MarkHistory struct {
	triedMs, refusedMs, spareSinceMs, restUntilMs int64
	Needed                                        Flag
}

// MarkNode mirrors pl_mark_node.
type MarkNode struct {
	Facts                                        MarkFacts
	FirstPod, PodCount                           int32
	CeilingBp                                    [Measured]int32
	Allocatable, Requested, Projected            Amounts
	History                                      MarkHistory
	Marked                                       Flag
	room                                         int64
	understated, fullness, queue, fate, arrivals int32
}

// markPass mirrors pl_mark_pass.
type markPass struct {
	nodeCount, podCount          int32
	nowMs, afterMs               int64
	pod, targetCount, planned    int32
	asksWhy                      Flag
	node, next, dryRuns, inDoubt int32
}

// The answers to a trial in which no node takes the pod.
const (
	NoRoom      = C.PL_NO_ROOM
	RoomOnPaper = C.PL_ROOM_ON_PAPER
)

// Trial is what pl_next_trial asks.
type Trial struct {
	Pod, Planned int32
	Targets      []int64
	AsksWhy      bool
}

// DecideMarks makes a whole pass. try returns the answer to a trial, and how many dry runs that took.
func DecideMarks(nodes []MarkNode, pods []MarkPod, nowMs, afterMs int64, try func(Trial) (answer, dryRuns int32, err error)) error {
	state := &markPass{nodeCount: int32(len(nodes)), podCount: int32(len(pods)), nowMs: nowMs, afterMs: afterMs}
	order, targets := make([]int64, len(nodes)), make([]int64, len(nodes))
	pass, cNodes, cPods := as[cMarkPass](state), first[cMarkNode](nodes), first[cMarkPod](pods)
	if err := check(C.pl_begin_marks(pass, cNodes, cPods, first[C.int64_t](order))); err != nil {
		return err
	}
	for C.pl_next_trial(pass, cNodes, cPods, first[C.int64_t](order), first[C.int64_t](targets)) > 0 {
		answer, dryRuns, err := try(Trial{state.pod, state.planned, targets[:state.targetCount], state.asksWhy.On()})
		if err == nil {
			err = check(C.pl_answer_trial(pass, cNodes, cPods, C.int32_t(answer), C.int32_t(dryRuns)))
		}
		if err != nil {
			return err
		}
	}
	return check(C.pl_end_marks(pass, cNodes))
}
