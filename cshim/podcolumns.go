package cshim

// #include "plimsoll.h"
import "C"

import "slices"

// Column numbers one of the PodColumns.
type Column int32

// The columns that the caller fills.
const (
	ColumnZone      Column = C.PL_COLUMN_ZONE
	ColumnZoneLabel Column = C.PL_COLUMN_ZONE_LABEL
	ColumnFreeGPUs  Column = C.PL_COLUMN_FREE_GPUS
	ColumnPool      Column = C.PL_COLUMN_POOL
	ColumnRank      Column = C.PL_COLUMN_RANK
)

// Closed is the rank of a node that a trial may not use.
const Closed = C.PL_CLOSED

// TermColumns are what is known of each slot under one term. Only those that its kind reads need filling.
type TermColumns struct{ Count, Domain, Eligible []int32 }

// PodColumns has one pod's rules, and what they say of each node. Slices that it returns last until its next call.
type PodColumns struct {
	Plan
	table *NodeTable
	cells []int32
}

// Reset readies the columns for another pod, keeping their memory.
func (s *PodColumns) Reset(table *NodeTable) {
	s.table, s.Plan = table, Plan{slots: int32(table.slots)}
	s.cells = s.cells[:0]
	s.extend(C.PL_POD_COLUMNS)
}

func (s *PodColumns) extend(columns int) {
	more := columns * s.table.slots
	s.cells = slices.Grow(s.cells, more)[:len(s.cells)+more]
}

// Column has an entry for each slot.
func (s *PodColumns) Column(column Column) []int32 {
	return s.cells[int(column)*s.table.slots:][:s.table.slots]
}

// AddTerm copies a term and its columns in. It returns false if there are MaxTerms already.
func (s *PodColumns) AddTerm(term Term, columns TermColumns) bool {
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
func (s *PodColumns) TermColumns(term int32) TermColumns {
	base := Column(C.PL_POD_COLUMNS + term*C.PL_TERM_COLUMNS)
	return TermColumns{s.Column(base + C.PL_TERM_COUNT), s.Column(base + C.PL_TERM_DOMAIN), s.Column(base + C.PL_TERM_ELIGIBLE)}
}

// Outranked returns the criterion by which a slot loses to a rival, if it does.
func (s *PodColumns) Outranked(slot, rival int32) (by Criterion, loses bool) {
	index := int32(C.pl_outranked(s.plan(), s.c(), C.int32_t(slot), C.int32_t(rival)))
	if index < 0 || index >= s.criterionCount {
		return Criterion{}, false
	}
	return s.criteria[index], true
}

// Missed returns the rule under which the chosen slot is not the pod's first choice, and the slots that are.
func (s *PodColumns) Missed(verdicts []Verdict, chosen int32) (Rule, []int32, error) {
	if len(verdicts) != s.table.slots {
		return RuleNone, nil, errBadCall
	}
	var miss C.struct_pl_miss
	err := check(C.pl_missed(s.plan(), first[C.uint8_t](verdicts), s.c(), C.int32_t(chosen), &miss))
	return Rule(miss.rule), s.Column(C.PL_COLUMN_ORDER)[:miss.count], err
}

func (s *PodColumns) plan() *cPlan  { return as[cPlan](&s.Plan) }
func (s *PodColumns) c() *C.int32_t { return first[C.int32_t](s.cells) }
