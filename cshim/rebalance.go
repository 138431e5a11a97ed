package cshim

// #include "plimsoll.h"
import "C"

type (
	cReplica = C.struct_pl_replica
	cHistory = C.struct_pl_history
	cBalance = C.struct_pl_balance
)

// Anchors is a set of reasons why a pod stays where it is.
type Anchors int32

// The anchors.
const (
	NotAsked     Anchors = C.PL_NOT_ASKED
	NotReplaced  Anchors = C.PL_NOT_REPLACED
	LocalVolume  Anchors = C.PL_LOCAL_VOLUME
	DoNotDisrupt Anchors = C.PL_DO_NOT_DISRUPT
)

// Replica mirrors pl_replica.
type Replica struct {
	CreatedMs           int64
	Pool, Seat, OwnSeat int32
	Ready               Flag
	Anchors             Anchors
}

// History mirrors pl_history.
type History struct {
	MovedMs, PauseUntilMs    int64
	Owed, Replicas, Setbacks int32
}

// Mover mirrors pl_mover.
type Mover struct {
	pools          uint64
	Replica, First int32
}

// Helps says whether a replacement in this pool would repay a seat.
func (m Mover) Helps(pool int32) bool { return m.pools>>uint32(pool)&1 != 0 }

// Balance mirrors pl_balance.
type Balance struct {
	NowMs                           int64
	Desired, InFlux, Owed, Replicas int32
	Setback                         Flag
	moverCount                      int32
	movers                          [C.PL_MAX_MOVERS]Mover
}

// Movers are the pods that may move next, best first.
func (b *Balance) Movers() []Mover { return b.movers[:b.moverCount] }

// Weigh judges a workload's last move, and completes the balance.
func (r *Rules) Weigh(replicas []Replica, history *History, balance *Balance) {
	C.pl_rebalance(r.c(), first[cReplica](replicas), length(replicas), as[cHistory](history), as[cBalance](balance))
}

// Eviction is the API server's answer to one.
type Eviction int32

// The answers.
const (
	Evicted        Eviction = C.PL_EVICTED
	OverBudget     Eviction = C.PL_OVER_BUDGET
	EvictionFailed Eviction = C.PL_EVICTION_FAILED
)

// Record notes the answer to the eviction of one of a balance's movers.
func (h *History) Record(balance *Balance, answer Eviction) {
	C.pl_record_eviction(as[cBalance](balance), C.int32_t(answer), as[cHistory](h))
}
