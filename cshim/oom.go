package cshim

// #include "plimsoll_history.h"
import "C"

type (
	cOOMKill = C.struct_pl_oom_kill
	cRunning = C.struct_pl_running
)

// OOMKill mirrors pl_oom_kill.
type OOMKill struct{ Limit, RanMs, Usual int64 }

// Running mirrors pl_running.
type Running struct{ Used, AgeMs int64 }

// OOMCause mirrors pl_oom_cause.
type OOMCause int32

// The causes that can be told.
const (
	OOMOfNode      OOMCause = C.PL_OOM_OF_NODE
	OOMAtStart     OOMCause = C.PL_OOM_AT_START
	OOMLimitTooLow OOMCause = C.PL_OOM_LIMIT_TOO_LOW
	OOMLeak        OOMCause = C.PL_OOM_LEAK
)

// JudgeOOMKill says why a container ran out of memory, from what its replicas use now.
func (s *Settings) JudgeOOMKill(replicas []Running, kill *OOMKill) OOMCause {
	scratch := make([]C.int64_t, len(replicas))
	return OOMCause(C.pl_judge_oom_kill(s.c(), first[cRunning](replicas), length(replicas), first[C.int64_t](scratch), as[cOOMKill](kill)))
}
