package cshim

// #include "plimsoll.h"
import "C"

// Node mirrors pl_node.
type Node struct {
	Capacity, Allocatable, Requested   Amounts
	ScoredAllocatable, ScoredRequested [MaxScored]int64
	Usage                              Usage
	CreatedMs                          int64
	FreePods, MemoryCeilingBp          int32
}

// Figures mirrors pl_figures.
type Figures struct {
	Used, Projected Amounts
	FreshUntilMs    int64
	CeilingBp       [Measured]int32
}

// Verdict is a set of findings about one node for one pod.
type Verdict uint8

// The findings.
const (
	Empty          Verdict = C.PL_EMPTY
	OverMemory     Verdict = C.PL_OVER_MEMORY
	OverCPU        Verdict = C.PL_OVER_CPU
	AtSplitMax     Verdict = C.PL_AT_SPLIT_MAX
	NotFirstChoice Verdict = C.PL_NOT_FIRST_CHOICE
	Full           Verdict = C.PL_FULL
	RuledOut       Verdict = C.PL_RULED_OUT
	PastLine       Verdict = C.PL_PAST_LINE

	OverLine = OverMemory | OverCPU
)

// Hold mirrors pl_hold.
type Hold struct {
	WaitUntilMs, LineSinceMs, RetryMs int64
	reason                            int32
	Coolest                           int32
}

// Reason is the one finding that holds the pod, or 0.
func (h *Hold) Reason() Verdict { return Verdict(h.reason) }

// Board holds what is known of each node before the pod is.
type Board struct {
	settings *Settings
	slots    int
	cells    []C.int64_t
}

// NewBoard returns a board of empty slots.
func NewBoard(settings *Settings, slots int) *Board {
	return &Board{settings, slots, make([]C.int64_t, C.PL_BOARD_COLUMNS*slots)}
}

// Slots is the size of the board.
func (b *Board) Slots() int { return b.slots }

// Project writes a slot from a node and its pods. A nil node empties it.
func (b *Board) Project(slot int32, node *Node, pods []Pod, figures *Figures) error {
	at := C.struct_pl_place{slot: C.int32_t(slot), slots: C.int32_t(b.slots)}
	return check(C.pl_project(b.settings.c(), as[cNode](node), first[cPod](pods), length(pods), b.c(), at,
		as[cFigures](figures)))
}

// Admit holds the line: it writes a verdict for each slot.
func (b *Board) Admit(demand *Demand, verdicts []Verdict) error {
	if len(verdicts) != b.slots {
		return errBadCall
	}
	return check(C.pl_admit(b.settings.c(), b.c(), length(verdicts), as[cDemand](demand), first[C.uint8_t](verdicts)))
}

// Diagnose explains why a pod is held, from the verdicts of the nodes that only Plimsoll refused.
func (b *Board) Diagnose(demand *Demand, refusals []Verdict, hold *Hold) error {
	if len(refusals) != b.slots {
		return errBadCall
	}
	return check(C.pl_diagnose(b.settings.c(), b.c(), length(refusals), as[cDemand](demand),
		first[C.uint8_t](refusals), as[cHold](hold)))
}

func (b *Board) c() *C.int64_t { return first[C.int64_t](b.cells) }
