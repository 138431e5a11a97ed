package report

import (
	"fmt"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/metrics"
)

type outcome string

const (
	same      outcome = "same"
	refused   outcome = "refused"
	outranked outcome = "outranked"
	outscored outcome = "outscored"
)

var outcomes = []outcome{same, refused, outranked, outscored}

// Observation is what Enforce mode would have made of the node that a pod went to.
type Observation struct {
	outcome outcome
	note    string
}

// Same is the observation that nothing would have differed.
func Same() Observation { return Observation{outcome: same} }

// OverLine is the observation of a node that the line would have refused.
func OverLine(load Load) Observation {
	return Observation{refused, fmt.Sprintf("Plimsoll would have refused %s, which %s.", load.Node.Object.Name, load.OverLine())}
}

// Refused is the observation of a node that split-max or wait would have refused.
func Refused(node string, verdict cshim.Verdict) Observation {
	return Observation{refused, fmt.Sprintf("Plimsoll would have refused %s: %s.", node, Refusal(verdict).Message())}
}

var ruleWords = map[cshim.Rule]string{
	cshim.RuleSplit:       "the pod's split",
	cshim.RulePreferences: "the pod's preferences",
	cshim.RuleTaints:      "PreferNoSchedule taints",
	cshim.RuleSpread:      "the pod's spread rules",
	cshim.RulePoolSpread:  "the spread of the pod's pool",
	cshim.RuleApart:       "where the pod's other replicas run",
	cshim.RuleWarmth:      "how near each is to its line, or how busy its CPU is",
}

// Outranked is the observation of a node that is of a worse class than another.
func Outranked(node, better string, by cshim.Rule) Observation {
	return Observation{outranked, fmt.Sprintf("Plimsoll would have chosen a node such as %s over %s, because of %s.", better, node, ruleWords[by])}
}

// Outscored is the observation of a node that only the score would have passed over.
func Outscored(node, better string) Observation {
	return Observation{outscored, fmt.Sprintf("Plimsoll would have chosen %s over %s, because of its score, which goes by use and not by requests alone.", better, node)}
}

// OtherStrategy is the observation of a pod that would have been packed, where the stock scores spread. That is
// so of nearly every pod, and an event for each would bury the refusals.
func OtherStrategy() Observation { return Observation{outcome: outscored} }

// Observed reports on a pod that has been bound.
func (r *Reporter) Observed(pod *v1.Pod, o Observation) {
	metrics.ObservedPods.WithLabelValues(r.profile, string(o.outcome)).Inc()
	if o.note != "" {
		r.record(pod, v1.EventTypeNormal, WouldDiffer, "", o.note)
	}
}
