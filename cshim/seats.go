package cshim

// #include "plimsoll_seats.h"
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

// ListSeats returns the seats that the first replicas of a pool take, in turn.
func (r *Rules) ListSeats(pool int32, count int) []int32 {
	seats := make([]int32, count)
	C.pl_list_seats(r.c(), C.int32_t(pool), first[C.int32_t](seats), length(seats))
	return seats
}

// OwnSeat returns the seat of a StatefulSet pod's ordinal, or 0 if its pool already has its share of the set.
func (r *Rules) OwnSeat(placed *PerPool, ordinalSeat, replicas int32) int32 {
	return int32(C.pl_own_seat(r.c(), as[C.int32_t](placed), C.int32_t(ordinalSeat), C.int32_t(replicas)))
}

// MaxSeatKeys is how many topology keys a scale-down keeps replicas spread over.
const MaxSeatKeys = C.PL_MAX_SEAT_KEYS

// SeatsByDomain says whether each domain of the one topology key numbers its replicas from 1.
func (r *Rules) SeatsByDomain(keys int) bool { return C.pl_seats_by_domain(r.c(), C.int32_t(keys)) > 0 }

// Seating is the table of pl_renumber. Each column has an entry for every replica.
type Seating struct {
	Seats, Pools, Nodes, Zones, OtherPods []int32
	Domains                               [][]int32 // for each topology key
	table                                 []int32
}

// NewSeating returns an empty table.
func NewSeating(replicas, keys int) *Seating {
	table := make([]int32, replicas*C.PL_SEATING_COLUMNS)
	column := func(index int) []int32 { return table[index*replicas:][:replicas:replicas] }
	s := &Seating{
		Seats: column(C.PL_SEATING_SEAT), Pools: column(C.PL_SEATING_POOL), Nodes: column(C.PL_SEATING_NODE),
		Zones: column(C.PL_SEATING_ZONE), OtherPods: column(C.PL_SEATING_OTHER_PODS), table: table,
	}
	for key := range min(keys, MaxSeatKeys) {
		s.Domains = append(s.Domains, column(C.PL_SEATING_DOMAINS+key))
	}
	return s
}

// NeedsSeats says whether a workload with no rule needs seats to stay apart. It reads Nodes and Zones.
func (s *Seating) NeedsSeats(clusterNodes int) bool {
	return C.pl_needs_seats(&C.struct_pl_seating{count: length(s.Seats)}, first[C.int32_t](s.table), C.int32_t(clusterNodes)) > 0
}

// Renumber replaces the seats with those under which a scale-down keeps the split and the spread.
func (r *Rules) Renumber(s *Seating, pack bool) error {
	replicas := len(s.table) / C.PL_SEATING_COLUMNS
	seating := C.struct_pl_seating{
		count: C.int32_t(replicas), key_count: length(s.Domains), pack: C.int32_t(FlagOf(pack)),
	}
	return check(C.pl_renumber(r.c(), &seating, first[C.int32_t](s.table), first[C.int64_t](make([]int64, replicas))))
}

// Shares returns each pool's share of the replicas, and how many replicas the pools are owed.
func (r *Rules) Shares(placed *PerPool) (wanted PerPool, owed int32) {
	owed = int32(C.pl_shares(r.c(), as[C.int32_t](placed), as[C.int32_t](&wanted)))
	return wanted, owed
}
