package cycle

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/report"
)

// Explanation is what Plimsoll made of a cycle, for kubectl plimsoll. It holds until the next cycle.
type Explanation struct {
	Rules        *cshim.Rules
	Demand       cshim.Demand
	Choice       cshim.Choice
	Terms        []cshim.Term
	AwaitedTerms []v1.NodeSelectorTerm

	cycle  *Cycle
	counts map[int32]map[int32]int32 // by term and domain
}

// Explain returns nil if Plimsoll had no part in the cycle, as when an earlier PreFilter refused the pod.
func Explain(state fwk.CycleState) *Explanation {
	c := Of(state)
	if c == nil || c.scratch == nil {
		return nil
	}
	return &Explanation{
		Rules: c.Rules, Demand: c.Demand, Choice: c.Choice, Terms: c.Terms(), AwaitedTerms: c.awaitedTerms(),
		cycle: c, counts: map[int32]map[int32]int32{},
	}
}

func (e *Explanation) slot(node string) int32 {
	slot, _ := e.cycle.nodes.SlotOf(node)
	return slot
}

// EstimateSource says where the pod's estimate came from, to follow "is".
func (e *Explanation) EstimateSource(r cshim.Resource) string {
	return report.EstimateSource(e.cycle.Placement.Sizes[r], e.cycle.likes.Like.By, e.cycle.likes.Fallback.By)
}

// Refusal is why Filter refused a node.
func (e *Explanation) Refusal(node string) cshim.Verdict { return e.cycle.refusals[e.slot(node)] }

// IsFirstChoice is false only for the nodes that a waiting pod passes over.
func (e *Explanation) IsFirstChoice(node string) bool {
	return e.cycle.Verdicts[e.slot(node)]&cshim.NotFirstChoice == 0
}

// Pool is the pool of the pod's split that a node is in.
func (e *Explanation) Pool(node string) int32 { return e.Value(cshim.ColumnPool, node) }

// Outranked returns the criterion by which a node loses to a rival, if it does.
func (e *Explanation) Outranked(node, rival string) (by cshim.Criterion, loses bool) {
	return e.cycle.Outranked(e.slot(node), e.slot(rival))
}

// Value is a node's entry in a column, such as that of a criterion.
func (e *Explanation) Value(column cshim.Column, node string) int32 {
	return e.cycle.Column(column)[e.slot(node)]
}

// Matches is what a term counts at a node: on the node itself, or for a term about pods, in its domain.
// The node counts for nothing if it has no domain, or lies outside a spread rule.
func (e *Explanation) Matches(term int32, node string) (count int32, counts bool) {
	columns, slot, kind := e.cycle.TermColumns(term), e.slot(node), e.Terms[term].Kind
	if kind == cshim.NodeAffinity || kind == cshim.SoftTaints {
		return columns.Count[slot], true
	}
	inside := func(slot int) bool {
		return columns.Domain[slot] != 0 && (kind == cshim.PodAffinity || kind == cshim.PodAntiAffinity || columns.Eligible[slot] != 0)
	}
	if e.counts[term] == nil {
		e.counts[term] = map[int32]int32{}
		for other, domain := range columns.Domain {
			if inside(other) {
				e.counts[term][domain] += columns.Count[other]
			}
		}
	}
	return e.counts[term][columns.Domain[slot]], inside(int(slot))
}

// Votes are the parts of a node's score, each times its weight. They are 0 for a node that was not scored.
func (e *Explanation) Votes(node string) (load, spread, affinity int64) {
	c, weights := e.cycle, e.cycle.env.Voting().Cast
	i := slices.Index(c.slots, e.slot(node))
	if i < 0 || !c.preScored {
		return 0, 0, 0
	}
	vote := func(v cshim.Vote, weight int32) int64 { return int64(weight * c.Ballot.Votes(v)[i]) }
	return vote(cshim.VoteOwn, 1), vote(cshim.VoteSpread, weights.Spread), vote(cshim.VoteAffinity, weights.Affinity)
}

// Hold says what holds a pod that found no node, and names the coolest node if that is the line.
func (e *Explanation) Hold(statuses fwk.NodeToStatusReader) (hold cshim.Hold, coolest string, err error) {
	if hold, err = e.cycle.diagnose(context.Background(), statuses); err == nil && hold.Coolest >= 0 {
		coolest = e.cycle.nodes.Name(hold.Coolest)
	}
	return hold, coolest, err
}

// Relief is how far a node's projected use must fall for the line to admit the pod, or else
// cshim.NeedsLargerNode or cshim.NeedsEmptyNode.
func (e *Explanation) Relief(node string, r cshim.Resource) (int64, error) {
	relief, err := e.cycle.Relief(e.slot(node))
	return relief[r], err
}

// FreedWhenOverdue says whether, on today's figures, a node that the line refuses would take the pod after maxHold.
func (e *Explanation) FreedWhenOverdue() bool {
	c := e.cycle
	pod := c.Placement.Pod
	pod.HeldSinceMs = 1 // as long ago as can be
	return c.nodes.Table.HasRoom(pod, c.Demand.NowMs, c.refusedByLine())
}
