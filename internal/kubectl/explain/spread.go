package explain

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"plimsoll.dev/plimsoll/internal/cycle"
	"plimsoll.dev/plimsoll/internal/kubectl/check"
)

// Spread is how the pods lie under one spread rule, as Plimsoll counts them.
type Spread struct {
	TopologyKey string           `json:"topologyKey"`
	MaxSkew     int32            `json:"maxSkew"`
	Skew        int32            `json:"skew"`
	Domains     map[string]int32 `json:"domains"`
}

func (e *explainer) countSpread(details *cycle.Explanation, term int32, rule *v1.TopologySpreadConstraint) Spread {
	s := Spread{TopologyKey: rule.TopologyKey, MaxSkew: rule.MaxSkew, Domains: map[string]int32{}}
	for _, node := range e.World.Nodes {
		if count, counts := details.Matches(term, node.Name); counts {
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
