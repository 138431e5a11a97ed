package cshim

// #include "plimsoll.h"
import "C"

// Usage mirrors pl_usage.
type Usage struct {
	Amount Amounts
	AtMs   int64
}

// Lesson mirrors pl_lesson.
type Lesson struct{ Warm, Young Amounts }

// Pod mirrors pl_pod.
type Pod struct {
	Request, Limit            Amounts
	ExpectedMemory            int64
	Own, Family               Lesson
	Usage                     Usage
	NodeCapacity              Amounts
	AdmittedMs                int64
	FirstStartMs, LastStartMs int64
	LeftMs, NodeSeenMs        int64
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

// Learn updates a lesson from replicas, unless none of them is measured.
func (s *Settings) Learn(replicas []Pod, lesson *Lesson) {
	scratch := make([]C.int64_t, len(replicas))
	C.pl_learn(s.c(), first[cPod](replicas), length(replicas), first[C.int64_t](scratch), as[cLesson](lesson))
}

// Estimate completes a demand.
func (s *Settings) Estimate(pod *Pod, demand *Demand) {
	C.pl_estimate(s.c(), as[cPod](pod), as[cDemand](demand))
}

// Lingers says whether a node's figure of this time still includes a departed pod.
func (p *Pod) Lingers(nodeAtMs int64) bool { return C.pl_lingers(as[cPod](p), C.int64_t(nodeAtMs)) > 0 }
