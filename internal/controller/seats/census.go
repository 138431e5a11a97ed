package seats

import (
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/labels"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// Census lists the bound pods of each workload that has a split or wants seats. It reads the
// informers, because the scheduler's snapshot is only as new as the last pod that was placed.
type Census map[podinfo.Workload][]Sitter

// TakeCensus counts the pods of one profile.
func TakeCensus(listers *podinfo.Listers, profile string) Census {
	pods, _ := listers.Pods.List(labels.Everything()) // a lister never fails
	census, spare := Census{}, new(cshim.Rules)
	for _, pod := range pods {
		if pod.Spec.SchedulerName != profile || pod.Spec.NodeName == "" || !podinfo.IsLive(pod) {
			continue
		}
		rules, _ := podinfo.Rules(pod, spare)
		if !rules.HasSeats.On() && !Wanted(pod, rules) {
			continue
		}
		workload := podinfo.WorkloadOf(pod, rules)
		if node, err := listers.Nodes.Get(pod.Spec.NodeName); err == nil && workload.Exists() {
			census[workload] = append(census[workload], Sitter{pod, node, rules.Seat})
		}
	}
	return census
}

// OffSplit is how many replicas would have to move for every split to hold.
func (c Census) OffSplit() (replicas int) {
	spare := new(cshim.Rules)
	for _, sitters := range c {
		rules, _ := podinfo.Rules(sitters[0].Pod, spare)
		if !rules.HasSeats.On() {
			continue
		}
		var placed cshim.PerPool
		for _, sitter := range sitters {
			placed[podinfo.PoolOf(sitter.Node, rules)]++
		}
		_, owed := rules.Shares(&placed)
		replicas += int(owed)
	}
	return replicas
}

// Repair seats the bound pods that have no seat and no claim, oldest first.
func (l *Ledger) Repair(census Census) {
	spare := new(cshim.Rules)
	for workload, sitters := range census {
		seatless := slices.DeleteFunc(slices.Clone(sitters), func(s Sitter) bool { return s.Seat != 0 })
		slices.SortFunc(seatless, func(a, b Sitter) int { return a.Pod.CreationTimestamp.Compare(b.Pod.CreationTimestamp.Time) })
		for _, sitter := range seatless {
			if rules, _ := podinfo.Rules(sitter.Pod, spare); Wanted(sitter.Pod, rules) && l.claimOf(workload, sitter.Pod) == nil {
				l.retries.Add(l.Take(sitter.Pod, rules, sitter.Node, slices.Values(sitters)))
			}
		}
	}
	l.dropSettledClaims()
}

// A claim outlives its write by one repair, because the snapshot can be behind the informer.
func (l *Ledger) dropSettledClaims() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for workload, claims := range l.claims {
		for uid, claim := range claims {
			pod := l.live(claim)
			if pod == nil || claim.shown {
				delete(claims, uid)
				continue
			}
			claim.shown = pod.Spec.NodeName != "" && pod.Annotations[podinfo.SeatAnnotation] == strconv.Itoa(int(claim.Seat))
		}
		if len(claims) == 0 {
			delete(l.claims, workload)
		}
	}
}
