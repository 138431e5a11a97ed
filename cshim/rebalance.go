package cshim

// #include "plimsoll.h"
import "C"

type (
	cReplica = C.struct_pl_replica
	cBalance = C.struct_pl_balance
)

// Replica mirrors pl_replica.
type Replica struct {
	CreatedMs           int64
	Pool, Seat, OwnSeat int32
	Ready, Stays        Flag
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
	Owed       int32
	moverCount int32
	movers     [C.PL_MAX_MOVERS]Mover
}

// Movers are the pods that may move next, best first.
func (b *Balance) Movers() []Mover { return b.movers[:b.moverCount] }

// Weigh says what the pools are owed, and which replicas could move to repay it.
func (r *Rules) Weigh(replicas []Replica, balance *Balance) {
	C.pl_rebalance(r.c(), first[cReplica](replicas), length(replicas), as[cBalance](balance))
}
