package explain

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/cycle"
	"plimsoll.dev/plimsoll/internal/kubectl/check"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// Pool is one pool of a split.
type Pool struct {
	Name   string `json:"name"`
	Wanted int32  `json:"wanted"`
	Actual int32  `json:"actual"`
}

// Spread is how the pods lie under one spread rule, as Plimsoll counts them.
type Spread struct {
	TopologyKey string           `json:"topologyKey"`
	MaxSkew     int32            `json:"maxSkew"`
	Skew        int32            `json:"skew"`
	Domains     map[string]int32 `json:"domains"`
}

// weigh reads the split and the spread of a pod's workload from the counts that the scheduler
// would make for one more replica, and returns what is wrong with them.
func (e *explainer) weigh(ctx context.Context, replica *v1.Pod) (imbalances []Cause, err error) {
	decision, err := e.plimsoll.Decide(ctx, e.another(replica))
	if err != nil {
		return nil, fmt.Errorf("the scheduler fails on pod %s: %w", replica.Name, err)
	}
	account := cycle.Explain(decision.State)
	if account == nil || !podinfo.WorkloadOf(replica, account.Rules).Exists() {
		return nil, nil
	}
	if account.Rules.HasSeats.On() {
		imbalances = e.weighSplit(replica, account, decision.Node)
	} else if len(account.Rules.Pools()) == 0 && weightsLookLikeShares(replica) && e.Subject.Kind != workload.Pod {
		imbalances = append(imbalances, notShares(replica, " For shares, use "+podinfo.Prefix+"split."))
	}
	for nth, term := range termsOf(account.Terms, cshim.SoftSpread, cshim.HardSpread) {
		rule := &replica.Spec.TopologySpreadConstraints[nth]
		s := e.countSpread(account, term, rule)
		if e.Spread = append(e.Spread, s); s.Skew > s.MaxSkew {
			imbalances = append(imbalances, cause("Uneven", "Its spread over %s is %s: a skew of %d against a maxSkew of %d.", s.TopologyKey, s.counts(), s.Skew, s.MaxSkew))
			imbalances = append(imbalances, e.whyUneven(replica, rule)...)
		}
	}
	return imbalances, nil
}

func (e *explainer) weighSplit(replica *v1.Pod, account *cycle.Explanation, next string) []Cause {
	placed := account.Choice.Placed
	wanted, owed := account.Rules.Shares(&placed)
	var short []string
	for pool := range int32(cshim.PoolEntries) {
		if int(pool) < len(account.Rules.Pools()) || placed[pool]+wanted[pool] > 0 {
			e.Split = append(e.Split, Pool{poolName(account.Rules, pool), wanted[pool], placed[pool]})
		}
		if wanted[pool] > placed[pool] {
			short = append(short, fmt.Sprintf("%s has %d of the %d that it should", poolName(account.Rules, pool), placed[pool], wanted[pool]))
		}
	}
	if owed == 0 {
		return nil
	}
	causes := []Cause{cause("OffSplit", "Its split is %s off: %s.", screen.Count(int(owed), "pod"), screen.List(short, 3))}
	switch {
	case !e.Setup.Places(replica.Spec.SchedulerName):
		causes = append(causes, cause("SplitIgnored", "Its pods go to %s, which knows no split.", replica.Spec.SchedulerName))
	case podinfo.ControllerKind(replica) == "ReplicaSet" && !slices.ContainsFunc(e.workload.Pods, hasSeat):
		causes = append(causes, cause("SplitIgnored", "None of its pods has a seat, so it seems that Plimsoll did not place them."))
	case next != "" && account.Pool(next) == account.Choice.First:
		return append(causes, cause("RoomAgain", "There is room there now, so the next pod or rollout mends it.%s", e.aboutRebalancing(replica)))
	default:
		return append(causes, cause("NoRoom", "No node of pool %s can take a pod of it now.", poolName(account.Rules, account.Choice.First)))
	}
	if weightsLookLikeShares(replica) {
		causes = append(causes, notShares(replica, ""))
	}
	return causes
}

// aboutRebalancing recommends it only to a workload that has not chosen, and whose pods could move.
func (e *explainer) aboutRebalancing(replica *v1.Pod) string {
	switch rules := e.World.Rules().Of(replica); {
	case podinfo.ControllerKind(replica) == "Job":
	case rules.Rebalance.On():
		return " It has rebalance, so Plimsoll should move pods back. If it does not, see its events, and that the scheduler may evict."
	case rules.Source(cshim.KeyRebalance) == cshim.FromNowhere:
		return fmt.Sprintf(" With %srebalance, Plimsoll moves pods back by itself.", podinfo.Prefix)
	}
	return ""
}

func hasSeat(pod *v1.Pod) bool { return metav1.HasAnnotation(pod.ObjectMeta, podinfo.SeatAnnotation) }

func weightsLookLikeShares(pod *v1.Pod) bool {
	terms, sum := workload.NodePreferences(pod), int32(0)
	for _, term := range terms {
		sum += term.Weight
	}
	return len(terms) > 1 && sum == 100
}

func notShares(pod *v1.Pod, more string) Cause {
	var weights []string
	for _, term := range workload.NodePreferences(pod) {
		weights = append(weights, fmt.Sprint(term.Weight))
	}
	return cause("WeightsAreNotShares", "Its affinity weights of %s are not shares: every pod, by itself, favours the heaviest.%s", screen.List(weights, 4), more)
}

func (e *explainer) countSpread(account *cycle.Explanation, term int32, rule *v1.TopologySpreadConstraint) Spread {
	s := Spread{TopologyKey: rule.TopologyKey, MaxSkew: rule.MaxSkew, Domains: map[string]int32{}}
	for _, node := range e.World.Nodes {
		if count, counts := account.Matches(term, node.Name); counts {
			s.Domains[node.Labels[rule.TopologyKey]] = count
		}
	}
	if counts := slices.Collect(maps.Values(s.Domains)); len(counts) > 0 {
		s.Skew = slices.Max(counts) - slices.Min(counts)
	}
	return s
}

// counts writes "4/2", or for many domains the extremes.
func (s *Spread) counts() string {
	const most = 6
	counts := slices.Sorted(maps.Values(s.Domains))
	if len(counts) > most {
		return fmt.Sprintf("from %d to %d pods in each of %d domains", counts[0], counts[len(counts)-1], len(counts))
	}
	var parts []string
	for _, count := range slices.Backward(counts) {
		parts = append(parts, fmt.Sprint(count))
	}
	return strings.Join(parts, "/")
}

// whyUneven leaves a selector that misses the pod to the findings.
func (e *explainer) whyUneven(replica *v1.Pod, rule *v1.TopologySpreadConstraint) []Cause {
	switch {
	case !check.SelectsOwn(replica, rule):
		return nil
	case rule.WhenUnsatisfiable != v1.DoNotSchedule:
		return []Cause{cause("SoftSpread", "The rule is ScheduleAnyway: one vote among several to the stock scheduler, and to Plimsoll binding only where there is room.")}
	case check.CountsOldRevisions(replica, rule) && e.hasHadRollout():
		return []Cause{cause(check.SpreadCountsOldRevisions, "It has had a rollout, in which the stock scheduler counts the old replicas too. %s", check.RevisionFix)}
	case check.CountsOldRevisions(replica, rule) && e.Lacks("replicasets"):
		return []Cause{cause(check.SpreadCountsOldRevisions, "If it has had a rollout, the stock scheduler counted the old replicas too. %s", check.RevisionFix)}
	}
	return []Cause{cause("SpreadDrifted", "The rule holds only when a pod is placed. A scale-down, a deleted pod or a new domain has upset it since.")}
}

func (e *explainer) hasHadRollout() bool {
	sets := 0
	for _, object := range e.Others {
		if set, ok := object.(*appsv1.ReplicaSet); ok && set.Namespace == e.workload.Namespace {
			if owner := metav1.GetControllerOfNoCopy(set); owner != nil && owner.Name == e.workload.Name {
				sets++
			}
		}
	}
	return sets > 1
}
