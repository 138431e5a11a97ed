package cshim

// #include "plimsoll.h"
import "C"

import "slices"

// Column numbers a column of a Sheet.
type Column int32

// The columns that the caller fills.
const (
	ColumnZone      Column = C.PL_COLUMN_ZONE
	ColumnZoneLabel Column = C.PL_COLUMN_ZONE_LABEL
	ColumnFreeGPUs  Column = C.PL_COLUMN_FREE_GPUS
	ColumnPool      Column = C.PL_COLUMN_POOL
)

// TermColumns are what is known of each slot under one term. Only those that its kind reads need filling.
type TermColumns struct{ Count, Domain, Eligible []int32 }

// Sheet is the working memory for one pod. Slices that it returns last until its next call.
type Sheet struct {
	Plan
	board *Board
	cells []int32
}

// Reset readies the sheet for another pod, keeping its memory.
func (s *Sheet) Reset(board *Board) {
	s.board, s.Plan = board, Plan{slots: int32(board.slots)}
	s.cells = s.cells[:0]
	s.extend(C.PL_SHEET_COLUMNS)
}

func (s *Sheet) extend(columns int) {
	more := columns * s.board.slots
	s.cells = slices.Grow(s.cells, more)[:len(s.cells)+more]
}

// Column has an entry for each slot.
func (s *Sheet) Column(column Column) []int32 {
	return s.cells[int(column)*s.board.slots:][:s.board.slots]
}

// AddTerm copies a term and its columns in. It returns false if there are MaxTerms already.
func (s *Sheet) AddTerm(term Term, columns TermColumns) bool {
	if s.termCount == MaxTerms {
		return false
	}
	s.extend(C.PL_TERM_COLUMNS)
	s.terms[s.termCount] = term
	to := s.TermColumns(s.termCount)
	s.termCount++
	copy(to.Count, columns.Count)
	copy(to.Domain, columns.Domain)
	copy(to.Eligible, columns.Eligible)
	return true
}

// TermColumns returns what was added with a term.
func (s *Sheet) TermColumns(term int32) TermColumns {
	base := Column(C.PL_SHEET_COLUMNS + term*C.PL_TERM_COLUMNS)
	return TermColumns{s.Column(base + C.PL_TERM_COUNT), s.Column(base + C.PL_TERM_DOMAIN), s.Column(base + C.PL_TERM_ELIGIBLE)}
}

// Classify turns the split and the terms into criteria, and adds split-max and wait to the verdicts.
func (s *Sheet) Classify(rules *Rules, replicaSlots []int32, verdicts []Verdict) error {
	if len(verdicts) != s.board.slots {
		return errBadCall
	}
	return check(C.pl_classify(s.board.settings.c(), rules.c(), first[C.int32_t](replicaSlots), length(replicaSlots),
		s.plan(), s.c(), first[C.uint8_t](verdicts)))
}

// Ranking lists slots, best first, with the class of each.
type Ranking struct {
	Slots, Classes []int32
	Trimmed        bool // the best class has more nodes than are listed
}

// Rank lists the head of the best class, or the whole cluster, less the slots with a barred finding.
// The slot at rotation wins a tie.
func (s *Sheet) Rank(verdicts []Verdict, barred Verdict, whole bool, rotation int32) (Ranking, error) {
	if len(verdicts) != s.board.slots {
		return Ranking{}, errBadCall
	}
	asked := search{barred: int32(barred), whole: FlagOf(whole), rotation: rotation}
	count := C.pl_rank(s.board.settings.c(), s.board.c(), s.plan(), first[C.uint8_t](verdicts), s.c(), as[cSearch](&asked))
	if err := check(count); err != nil {
		return Ranking{}, err
	}
	return Ranking{s.Column(C.PL_COLUMN_ORDER)[:count], s.Column(C.PL_COLUMN_VALUE)[:count], asked.trimmed.On()}, nil
}

// Score returns a score from 0 to 100 for each of the slots.
func (s *Sheet) Score(slots []int32) ([]int32, error) {
	copy(s.Column(C.PL_COLUMN_ORDER), slots)
	if err := check(C.pl_score(s.board.settings.c(), s.board.c(), s.plan(), s.c(), length(slots))); err != nil {
		return nil, err
	}
	return s.Column(C.PL_COLUMN_VALUE)[:len(slots)], nil
}

// Outranked returns the criterion by which a slot loses to a rival, if it does.
func (s *Sheet) Outranked(slot, rival int32) (by Criterion, loses bool) {
	index := int32(C.pl_outranked(s.plan(), s.c(), C.int32_t(slot), C.int32_t(rival)))
	if index < 0 || index >= s.criterionCount {
		return Criterion{}, false
	}
	return s.criteria[index], true
}

// Missed returns the rule under which the chosen slot is not the pod's first choice, and the slots that are.
func (s *Sheet) Missed(verdicts []Verdict, chosen int32) (Rule, []int32, error) {
	if len(verdicts) != s.board.slots {
		return RuleNone, nil, errBadCall
	}
	var miss C.struct_pl_miss
	err := check(C.pl_missed(s.plan(), first[C.uint8_t](verdicts), s.c(), C.int32_t(chosen), &miss))
	return Rule(miss.rule), s.Column(C.PL_COLUMN_ORDER)[:miss.count], err
}

func (s *Sheet) plan() *cPlan  { return as[cPlan](&s.Plan) }
func (s *Sheet) c() *C.int32_t { return first[C.int32_t](s.cells) }
