package cshim

// #include "plimsoll.h"
import "C"

// Usage mirrors pl_usage.
type Usage struct {
	Amount Amounts
	AtMs   int64
}

// Traits is a set of reasons why the line spares a pod.
type Traits int32

// The traits.
const (
	Daemon         Traits = C.PL_DAEMON
	TiedToNode     Traits = C.PL_TIED_TO_NODE
	SystemCritical Traits = C.PL_SYSTEM_CRITICAL
)

// Demand mirrors pl_demand.
type Demand struct {
	ScoredRequest      [MaxScored]int64
	HeldSinceMs, NowMs int64
	Request, Estimate  Amounts
	Traits             Traits
	Overdue            Flag
}
