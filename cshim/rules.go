package cshim

/*
#cgo noescape pl_parse
#cgo nocallback pl_parse
#include "plimsoll_seats.h"
*/
import "C"

import (
	"slices"
	"unsafe"
)

// Key is the meaning of an annotation.
type Key int32

// The keys.
const (
	KeyUnknown         Key = C.PL_KEY_UNKNOWN
	KeySplitBy         Key = C.PL_KEY_SPLIT_BY
	KeySplit           Key = C.PL_KEY_SPLIT
	KeySplitMax        Key = C.PL_KEY_SPLIT_MAX
	KeySplitMin        Key = C.PL_KEY_SPLIT_MIN
	KeyWait            Key = C.PL_KEY_WAIT
	KeyGroup           Key = C.PL_KEY_GROUP
	KeyExpectedMemory  Key = C.PL_KEY_EXPECTED_MEMORY
	KeyPreferences     Key = C.PL_KEY_PREFERENCES
	KeyRebalance       Key = C.PL_KEY_REBALANCE
	KeySeat            Key = C.PL_KEY_SEAT
	KeyMemoryCeiling   Key = C.PL_KEY_MEMORY_CEILING
	KeyResize          Key = C.PL_KEY_RESIZE
	KeyWrittenRequests Key = C.PL_KEY_WRITTEN_REQUESTS
)

// Status says what is wrong with an annotation.
type Status int32

// The statuses.
const (
	OK           Status = C.PL_OK
	UnknownKey   Status = C.PL_UNKNOWN_KEY
	Unreadable   Status = C.PL_UNREADABLE
	Negative     Status = C.PL_NEGATIVE
	TooLarge     Status = C.PL_TOO_LARGE
	TooLong      Status = C.PL_TOO_LONG
	TooManyPools Status = C.PL_TOO_MANY_POOLS
	AllZero      Status = C.PL_ALL_ZERO
	NamedTwice   Status = C.PL_NAMED_TWICE
	MinAboveMax  Status = C.PL_MIN_ABOVE_MAX
	Ambiguous    Status = C.PL_AMBIGUOUS
)

// Special pools and counts.
const (
	NoPool      = C.PL_NO_POOL
	PoolEntries = C.PL_POOL_ENTRIES
	Unlimited   = C.PL_UNLIMITED
)

// Pool mirrors pl_pool.
type Pool struct {
	name     [64]byte
	Weight   int64
	Min, Max int32
}

// Name is in lower case.
func (p *Pool) Name() string { return text(p.name[:]) }

// SharesRest says whether the pool has, in place of a weight, a part of what percentages leave of 100.
func (p *Pool) SharesRest() bool { return p.Weight == C.PL_REST }

// Rules mirrors pl_rules.
type Rules struct {
	WaitMs, ExpectedMemory int64
	Preferences            int32
	Rebalance              Flag
	Seat, MemoryCeilingBp  int32
	HasSeats               Flag
	poolCount              int32
	splitBy                [320]byte
	group                  [256]byte
	pools                  [MaxPools]Pool
	Resize                 Resize
}

// SplitBy is the label that names pools, or empty for capacity type.
func (r *Rules) SplitBy() string { return text(r.splitBy[:]) }

// Group is empty for a pod in none.
func (r *Rules) Group() string { return text(r.group[:]) }

// Pools is empty without a split.
func (r *Rules) Pools() []Pool { return r.pools[:r.poolCount] }

// HasRest says whether FitRest could change anything.
func (r *Rules) HasRest() bool {
	return slices.ContainsFunc(r.Pools(), func(pool Pool) bool { return pool.SharesRest() })
}

// FitRest returns a copy of the rules in which pools that have no nodes have no part in the rest.
func (r *Rules) FitRest(nodes *PerPool) *Rules {
	fitted := *r
	C.pl_fit_rest(fitted.c(), as[C.int32_t](nodes))
	return &fitted
}

// Note is an annotation, its name without the prefix. Parse sets Key and Status.
type Note struct {
	Name, Value string
	Key         Key
	Status      Status
}

// Parse reads the annotations of a pod, or of a node, into the rules.
func (r *Rules) Parse(notes []Note, onNode bool) {
	joined := make([]byte, 1, 256) // never empty, so never a null pointer
	add := func(part string) (at, size C.int32_t) {
		part = part[:min(len(part), MaxText+1)] // enough for C to call it too long
		joined = append(joined, part...)
		return C.int32_t(len(joined) - len(part)), C.int32_t(len(part))
	}
	spans := make([]cNote, len(notes))
	for i, note := range notes {
		spans[i].name_at, spans[i].name_length = add(note.Name)
		spans[i].value_at, spans[i].value_length = add(note.Value)
	}
	C.pl_parse(first[C.char](joined), length(joined), first[cNote](spans), length(spans),
		C.int32_t(FlagOf(onNode)), r.c())
	for i, span := range spans {
		notes[i].Key, notes[i].Status = Key(span.key), Status(span.status)
	}
}

// PoolOf returns the pool of a node that has this label value.
func (r *Rules) PoolOf(value string) int32 {
	return int32(C.pl_pool_of(r.c(), as[C.char](unsafe.StringData(value)), C.int32_t(len(value))))
}

func (r *Rules) c() *cRules { return as[cRules](r) }
