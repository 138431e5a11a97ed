package check

import "plimsoll.dev/plimsoll/internal/kubectl/workload"

// Code names a kind of finding.
type Code = string

// The codes. Those that the scheduler has as events have the same names.
const (
	RefusedByServer             Code = "RefusedByServer"
	UnknownScheduler            Code = "UnknownScheduler"
	NoNodeMatches               Code = "NoNodeMatches"
	NoNodeLargeEnough           Code = "NoNodeLargeEnough"
	TaintNotTolerated           Code = "TaintNotTolerated"
	TooManyReplicas             Code = "TooManyReplicas"
	LabelMisspelled             Code = "LabelMisspelled"
	TopologyKeyMissing          Code = "TopologyKeyMissing"
	SelectorMatchesNothing      Code = "SelectorMatchesNothing"
	SelectorMissesOwnPods       Code = "SelectorMissesOwnPods"
	SpreadCountsTaintedDomains  Code = "SpreadCountsTaintedDomains"
	SpreadCountsUnusableDomains Code = "SpreadCountsUnusableDomains"
	SpreadCountsOldRevisions    Code = "SpreadCountsOldRevisions"
	PreferenceVoidsSpread       Code = "PreferenceVoidsSpread"
	InvalidAnnotation           Code = "InvalidAnnotation"
	MisplacedAnnotation         Code = "MisplacedAnnotation"
	RuleHasNoEffect             Code = "RuleHasNoEffect"
	NotPlacedByPlimsoll         Code = "NotPlacedByPlimsoll"
	SplitWithoutWorkload        Code = "SplitWithoutWorkload"
	SplitMaxUnderReplicas       Code = "SplitMaxUnderReplicas"
	PoolHasNoNodes              Code = "PoolHasNoNodes"
	PoolOutOfReach              Code = "PoolOutOfReach"
	FarOverRequests             Code = "FarOverRequests"
)

// Codes lists them all.
var Codes = []Code{
	RefusedByServer, UnknownScheduler, NoNodeMatches, NoNodeLargeEnough, TaintNotTolerated, TooManyReplicas, LabelMisspelled, TopologyKeyMissing,
	SelectorMatchesNothing, SelectorMissesOwnPods, SpreadCountsTaintedDomains, SpreadCountsUnusableDomains, SpreadCountsOldRevisions, PreferenceVoidsSpread,
	InvalidAnnotation, MisplacedAnnotation, RuleHasNoEffect, NotPlacedByPlimsoll,
	SplitWithoutWorkload, SplitMaxUnderReplicas, PoolHasNoNodes, PoolOutOfReach, FarOverRequests,
}

// Severity says whether a finding fails the check.
type Severity string

// Advice is for what may well be meant, or may yet come right.
const (
	Error  Severity = "error"
	Advice Severity = "advice"
)

func errorIf(certain bool) Severity {
	if certain {
		return Error
	}
	return Advice
}

// Finding is one mistake, and the way out of it.
type Finding struct {
	Object   workload.ID `json:"object"`
	Severity Severity    `json:"severity"`
	Code     Code        `json:"code"`
	Problem  string      `json:"problem"`
	Fix      string      `json:"fix"`
}

// findings are those of one object.
type findings struct {
	id   workload.ID
	list []Finding
	seen map[Finding]bool
}

func (f *findings) report(severity Severity, code Code, problem, fix string) {
	if f.seen == nil {
		f.seen = map[Finding]bool{}
	}
	if finding := (Finding{f.id, severity, code, problem, fix}); !f.seen[finding] {
		f.seen[finding], f.list = true, append(f.list, finding)
	}
}
