package explain

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/cycle"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// imbalances reads the split and the spread of a pod's workload from the counts that the scheduler
// would make for one more replica, and returns what is wrong with them.
func (e *explainer) imbalances(ctx context.Context, replica *v1.Pod) (imbalances []Cause, err error) {
	decision, err := e.plimsoll.Decide(ctx, e.another(replica))
	if err != nil {
		return nil, fmt.Errorf("the scheduler fails on pod %s: %w", replica.Name, err)
	}
	details := cycle.Explain(decision.State)
	if details == nil || !podinfo.WorkloadOf(replica, details.Rules).Exists() {
		return nil, nil
	}
	if details.Rules.HasSeats.On() {
		imbalances = e.checkSplit(replica, details, decision.Node)
	} else if len(details.Rules.Pools()) == 0 && weightsLookLikeShares(replica) && e.Subject.Kind != workload.Pod {
		imbalances = append(imbalances, notShares(replica, " For shares, use "+podinfo.Prefix+"split."))
	}
	for nth, term := range termsOf(details.Terms, cshim.SoftSpread, cshim.HardSpread) {
		rule := &replica.Spec.TopologySpreadConstraints[nth]
		s := e.countSpread(details, term, rule)
		if e.Spread = append(e.Spread, s); s.Skew > s.MaxSkew {
			imbalances = append(imbalances, cause("Uneven", "Its spread over %s is %s: a skew of %d against a maxSkew of %d.", s.TopologyKey, s.counts(), s.Skew, s.MaxSkew))
			imbalances = append(imbalances, e.whyUneven(replica, rule)...)
		}
	}
	return imbalances, nil
}
