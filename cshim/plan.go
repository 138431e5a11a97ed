package cshim

// #include "plimsoll.h"
import "C"

// TermKind is the kind of one of a pod's soft or spread rules.
type TermKind int32

// The kinds.
const (
	NodeAffinity    TermKind = C.PL_NODE_AFFINITY
	PodAffinity     TermKind = C.PL_POD_AFFINITY
	PodAntiAffinity TermKind = C.PL_POD_ANTI_AFFINITY
	SoftTaints      TermKind = C.PL_SOFT_TAINTS
	SoftSpread      TermKind = C.PL_SOFT_SPREAD
	HardSpread      TermKind = C.PL_HARD_SPREAD
)

// Term mirrors pl_term.
type Term struct {
	Kind                                 TermKind
	Weight, Domains, MaxSkew, MinDomains int32
	MatchesSelf                          Flag
}

// Rule is one of the rules that put nodes into classes.
type Rule int32

// The rules, in order of precedence.
const (
	RuleNone        Rule = C.PL_RULE_NONE
	RuleSplit       Rule = C.PL_RULE_SPLIT
	RulePreferences Rule = C.PL_RULE_PREFERENCES
	RuleTaints      Rule = C.PL_RULE_TAINTS
	RuleSpread      Rule = C.PL_RULE_SPREAD
	RulePoolSpread  Rule = C.PL_RULE_POOL_SPREAD
	RuleApart       Rule = C.PL_RULE_APART
	RuleRank        Rule = C.PL_RULE_RANK
	RuleGPUs        Rule = C.PL_RULE_GPUS
	RuleWarmth      Rule = C.PL_RULE_WARMTH
)

// Criterion mirrors pl_criterion.
type Criterion struct {
	Rule   Rule
	Term   int32
	Column Column
}

// Plan mirrors pl_plan.
type Plan struct {
	Demand                 Demand
	CreatedMs, WaitUntilMs int64
	slots, termCount       int32
	AwaitedWeight          int32
	criterionCount         int32
	gathering              C.struct_pl_gathering // only C uses it
	Choice                 Choice
	terms                  [MaxTerms]Term
	criteria               [7 + 2*MaxTerms]Criterion
}

// Terms are the pod's rules, in the order in which they were added.
func (p *Plan) Terms() []Term { return p.terms[:p.termCount] }

// Criteria is empty for a pod that no rule touches.
func (p *Plan) Criteria() []Criterion { return p.criteria[:p.criterionCount] }
