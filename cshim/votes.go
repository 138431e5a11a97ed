package cshim

// #include "plimsoll_votes.h"
import "C"

import "slices"

type (
	cVotes   = C.struct_pl_votes
	cSpread  = C.struct_pl_spread
	cPull    = C.struct_pl_pull
	cWeights = C.struct_pl_weights
)

// Vote numbers a column of a Ballot.
type Vote int

// The votes.
const (
	VoteOwn      Vote = C.PL_VOTE_OWN
	VoteSpread   Vote = C.PL_VOTE_SPREAD
	VoteAffinity Vote = C.PL_VOTE_AFFINITY
	VoteTotal    Vote = C.PL_VOTE_TOTAL
)

// The weight that the own score comes with, and the most that a vote may have.
const (
	OwnWeight     = C.PL_OWN_WEIGHT
	MaxVoteWeight = C.PL_MAX_VOTE_WEIGHT
)

// SpreadRule mirrors pl_spread.
type SpreadRule struct {
	MaxSkew, Domains, Blank int32
	PerNode                 Flag
}

// Pull mirrors pl_pull.
type Pull struct{ Slot, Pods, Weight int32 }

// Weights mirrors pl_weights.
type Weights struct{ Spread, Affinity int32 }

// votes mirrors pl_votes.
type votes struct {
	slots           int32
	weights         Weights
	NeedsEveryLabel Flag
	hasAffinity     Flag // only C uses it
	imagesDiffer    Flag // only C uses it
	spreadCount     int32
	spreads         [MaxTerms]SpreadRule // only C uses it
}

// Ballot has what the votes of upstream's spread and affinity scores need to know of one pod.
type Ballot struct {
	votes
	cells  []int32
	listed int32 // the nodes of the last Cast
}

func (b *Ballot) reset(slots int) {
	b.votes, b.cells, b.listed = votes{slots: int32(slots)}, b.cells[:0], 0
	b.extend(C.PL_VOTE_COLUMNS)
}

func (b *Ballot) extend(columns int) {
	more := columns * int(b.slots)
	b.cells = slices.Grow(b.cells, more)[:len(b.cells)+more]
}

// SetWeights gives each vote its weight. Until then they have none.
func (b *Ballot) SetWeights(weights Weights) { b.weights = weights }

// AddSpread leaves out the rules past MaxTerms.
func (b *Ballot) AddSpread(rule SpreadRule, columns TermColumns) error {
	if b.spreadCount == MaxTerms {
		return nil
	}
	if min(length(columns.Count), length(columns.Domain), length(columns.Eligible)) < C.int32_t(b.slots) {
		return errBadCall
	}
	b.extend(C.PL_SPREAD_COLUMNS)
	return check(C.pl_add_spread(b.c(), b.cCells(), as[cSpread](&rule),
		first[C.int32_t](columns.Count), first[C.int32_t](columns.Domain), first[C.int32_t](columns.Eligible)))
}

// AddPulls adds those of one topology key.
func (b *Ballot) AddPulls(domainOfSlot []int32, domains int32, pulls []Pull) error {
	if len(domainOfSlot) < int(b.slots) {
		return errBadCall
	}
	return check(C.pl_add_pulls(b.c(), b.cCells(), first[C.int32_t](domainOfSlot), C.int32_t(domains), first[cPull](pulls), length(pulls)))
}

// AddImages takes the KiB of the pod's images that each slot holds, and may part the zones by that.
func (b *Ballot) AddImages(heldKiB []int32, nodes int, zones []int32) error {
	if min(len(heldKiB), len(zones)) < int(b.slots) {
		return errBadCall
	}
	return check(C.pl_add_images(b.c(), first[C.int32_t](heldKiB), C.int32_t(nodes), first[C.int32_t](zones)))
}

// Cast works out the spread and affinity votes for a list of nodes.
func (b *Ballot) Cast(slots []int32) error {
	b.listed = 0
	if err := check(C.pl_cast_votes(b.c(), b.cCells(), first[C.int32_t](slots), length(slots))); err != nil {
		return err
	}
	b.listed = int32(len(slots))
	return nil
}

// Votes has an entry for each node of that list. The caller fills VoteOwn.
func (b *Ballot) Votes(vote Vote) []int32 { return b.cells[int(vote)*int(b.slots):][:b.listed] }

// Tally returns each listed node's score.
func (b *Ballot) Tally(counted Weights) ([]int32, error) {
	err := check(C.pl_tally(b.c(), b.cCells(), as[cWeights](&counted), C.int32_t(b.listed)))
	return b.Votes(VoteTotal), err
}

// Outscored returns the position of a listed node that is clearly better than the chosen one, or else chosen.
func (b *Ballot) Outscored(chosen int) (int, error) {
	better := C.pl_outscored(b.c(), b.cCells(), C.int32_t(b.listed), C.int32_t(chosen))
	return int(better), check(better)
}

func (b *Ballot) c() *cVotes         { return as[cVotes](&b.votes) }
func (b *Ballot) cCells() *C.int32_t { return first[C.int32_t](b.cells) }
