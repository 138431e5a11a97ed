package seats

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// sequenceKey tells apart the replicas that draw on different seats: those of each pool, or of each domain.
type sequenceKey struct {
	pool   int32
	domain string
}

func sequenceOf(node *v1.Node, rules *cshim.Rules, topologyKeys []string) sequenceKey {
	switch {
	case rules.HasSeats.On():
		return sequenceKey{pool: podinfo.PoolOf(node, rules)}
	case rules.SeatsByDomain(len(topologyKeys)):
		return sequenceKey{domain: node.Labels[topologyKeys[0]]}
	}
	return sequenceKey{}
}

// sequence finds the lowest free seat of those that C lists, without looking at every replica.
type sequence struct {
	key     sequenceKey
	holders map[int32]int32 // by seat; more than one only until the workload is renumbered
	listed  []int32         // the first seats, rising
	next    int             // each listed seat before this one is held, or is in freed
	freed   []int32         // falling, so that the lowest is the cheapest to take
}

func (s *sequence) lowestFree(rules *cshim.Rules) int32 {
	for ; len(s.freed) > 0; s.freed = s.freed[:len(s.freed)-1] {
		if seat := s.freed[len(s.freed)-1]; s.holders[seat] == 0 {
			return seat
		}
	}
	for ; ; s.next++ {
		if s.next == len(s.listed) {
			s.listed = rules.ListSeats(s.key.pool, 2*len(s.listed)+8)
		}
		// The last seat repeats, for all who come after.
		if seat := s.listed[s.next]; s.holders[seat] == 0 || s.next > 0 && seat == s.listed[s.next-1] {
			return seat
		}
	}
}

func (s *sequence) release(seat int32) {
	if s.holders[seat]--; s.holders[seat] > 0 {
		return
	}
	delete(s.holders, seat)
	_, passed := slices.BinarySearch(s.listed[:s.next], seat)
	at, known := slices.BinarySearchFunc(s.freed, seat, func(a, b int32) int { return cmp.Compare(b, a) })
	if passed && !known {
		s.freed = slices.Insert(s.freed, at, seat)
	}
}

// relist is for when the split has changed.
func (s *sequence) relist() { s.listed, s.next, s.freed = nil, 0, nil }
