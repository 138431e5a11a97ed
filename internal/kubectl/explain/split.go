package explain

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/cycle"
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

func (e *explainer) checkSplit(replica *v1.Pod, details *cycle.Explanation, next string) []Cause {
	placed := details.Choice.Placed
	wanted, owed := details.Rules.Shares(&placed)
	var short []string
	for pool := range int32(cshim.PoolEntries) {
		if int(pool) < len(details.Rules.Pools()) || placed[pool]+wanted[pool] > 0 {
			e.Split = append(e.Split, Pool{poolName(details.Rules, pool), wanted[pool], placed[pool]})
		}
		if wanted[pool] > placed[pool] {
			short = append(short, fmt.Sprintf("%s has %d of the %d that it should", poolName(details.Rules, pool), placed[pool], wanted[pool]))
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
	case next != "" && details.Pool(next) == details.Choice.First:
		return append(causes, cause("RoomAgain", "There is room there now, so the next pod or rollout mends it.%s", e.aboutRebalancing(replica)))
	default:
		return append(causes, cause("NoRoom", "No node of pool %s can take a pod of it now.", poolName(details.Rules, details.Choice.First)))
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
