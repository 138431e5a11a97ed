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
