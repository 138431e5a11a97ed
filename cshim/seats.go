package cshim

// #include "plimsoll.h"
import "C"

// PerPool holds a figure for each pool, and for NoPool.
type PerPool [PoolEntries]int32

// Choice mirrors pl_choice.
type Choice struct {
	Placed, Waiting PerPool
	OwnSeat, First  int32
	Rank, AtMax     PerPool
}

// ChoosePool orders the pools for the next replica.
func (r *Rules) ChoosePool(choice *Choice) { C.pl_choose_pool(r.c(), as[cChoice](choice)) }

// TakeSeat returns the lowest seat of a pool that is not taken.
func (r *Rules) TakeSeat(pool int32, taken []int32) int32 {
	return int32(C.pl_take_seat(r.c(), C.int32_t(pool), first[C.int32_t](taken), length(taken)))
}

// Shares returns each pool's share of the replicas, and how many replicas the pools are owed.
func (r *Rules) Shares(placed *PerPool) (wanted PerPool, owed int32) {
	owed = int32(C.pl_shares(r.c(), as[C.int32_t](placed), as[C.int32_t](&wanted)))
	return wanted, owed
}

// Survey mirrors pl_survey.
type Survey struct {
	InService, Usable int32
	Pinned            Flag
}

// WorthWaiting says whether waiting can do any good.
func (s Survey) WorthWaiting() bool { return C.pl_worth_waiting(*as[cSurvey](&s)) > 0 }
