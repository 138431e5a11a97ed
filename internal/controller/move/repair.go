package move

import (
	"cmp"
	"context"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// planRepairs plans for the workloads that ask to be rebalanced. The split is the higher rule.
func (p *pass) planRepairs(ctx context.Context) error {
	due, err := p.DueWorkloads()
	for _, i := range due {
		w := p.workloads[i]
		for again := true; again && err == nil && p.MayLook(w.index); again = again && p.toTheEnd {
			if again, err = p.repairSplit(ctx, w); !again && err == nil {
				again, err = p.repairClass(ctx, w)
			}
			if !again && err == nil {
				again, err = p.repairApart(ctx, w)
			}
		}
	}
	return err
}

// repair asks about one pod, and plans its move if it has a target and nothing blocks it. If not, the
// cause in blocked is the one that a move would have served, if any.
func (p *pass) repair(ctx context.Context, pod int32, cause cshim.Cause, closeNodes func()) (planned bool, blocked cshim.Blocked, err error) {
	if err := p.AskRepair(pod); err != nil {
		return false, blocked, err
	}
	closeNodes()
	planned, err = p.answer(ctx, cause)
	blocked = cshim.Blocked{Pod: pod, Cause: p.landings[pod].Serves, Blocker: cmp.Or(p.Pods[pod].Blocker, cshim.BlockerNoRoom)}
	if cause == cshim.CauseSplit {
		blocked.Cause = cause
	}
	if history := &p.Workloads[p.Pods[pod].Workload].History; history.Pause.UntilMs > p.Pass.NowMs { // its eviction was refused
		if blocked.Blocker = cshim.BlockerPaused; history.OverBudget.On() {
			blocked.Blocker = cshim.BlockerBudget
		}
	}
	return planned, blocked, err
}

func (p *pass) repairSplit(ctx context.Context, w *workload) (planned bool, err error) {
	p.wanting[w] = nil
	if w.split == nil {
		return false, nil
	}
	movers, owed := p.splitMovers(w, false)
	if len(movers) == 0 {
		movers, _ = p.splitMovers(w, true)
		if len(movers) > 0 {
			p.blocked = append(p.blocked, cshim.Blocked{Pod: movers[0].Replica, Cause: cshim.CauseSplit, Blocker: p.Pods[movers[0].Replica].Blocker})
		}
		return false, nil
	}
	tried := map[types.UID]bool{}
	for _, mover := range movers {
		kind := likeness(p.pods[mover.Replica].pod)
		if tried[kind] {
			continue
		}
		tried[kind] = true
		notOwed := func() { p.closeWhere(func(node *v1.Node) bool { return !mover.Helps(podinfo.PoolOf(node, w.split)) }) }
		planned, blocked, err := p.repair(ctx, mover.Replica, cshim.CauseSplit, notOwed)
		if planned || err != nil {
			return planned, err
		}
		if blocked.Blocker != cshim.BlockerNoRoom { // a new node would not help
			p.blocked = append(p.blocked, blocked)
			return false, nil
		}
	}
	p.blocked = append(p.blocked, cshim.Blocked{Pod: movers[0].Replica, Cause: cshim.CauseSplit, Blocker: cshim.BlockerNoRoom})
	p.wanting[w] = movers[:min(len(movers), int(owed))]
	return false, nil
}

// splitMovers lists the pods whose replacements could repay a seat, by their indexes in the pass.
func (p *pass) splitMovers(w *workload, evenBlocked bool) (movers []cshim.Mover, owed int32) {
	var spare cshim.Rules
	own := p.Listers.Resolve(w.asker, nil)
	replicas := make([]cshim.Replica, len(w.members))
	for i, m := range w.members {
		if m.listed == cshim.None { // bound so lately that the snapshot lacks it
			return nil, 0
		}
		replicas[i] = cshim.Replica{
			CreatedMs: podinfo.Millis(m.pod.CreationTimestamp), Pool: p.poolOf(w, p.nodeOf(m.listed).Name),
			Seat: m.seat, OwnSeat: p.Listers.OwnSeat(m.pod, w.key), Ready: cshim.FlagOf(true),
		}
		// A member of a group may have another split, which its replacement would follow.
		rules := p.Listers.Resolve(m.pod, &spare)
		follows := m.asks && rules.SplitBy() == own.SplitBy() && slices.Equal(rules.Pools(), own.Pools())
		if pod := &p.Pods[m.listed]; !follows || pod.Target != cshim.None || (pod.Blocker != cshim.BlockerNone && !evenBlocked) {
			replicas[i].Stays = cshim.FlagOf(true)
		}
	}
	var balance cshim.Balance
	w.split.Weigh(replicas, &balance)
	for _, mover := range balance.Movers() {
		mover.Replica = w.members[mover.Replica].listed
		movers = append(movers, mover)
	}
	return movers, balance.Owed
}

// repairClass looks for a replica that its preferences or spread rules would now put elsewhere.
func (p *pass) repairClass(ctx context.Context, w *workload) (planned bool, err error) {
	var first cshim.Blocked
	for _, members := range p.askersByController(w) {
		misplaced, err := p.misplaced(ctx, members)
		if err != nil {
			return false, err
		}
		for _, i := range misplaced {
			pod := members[i].listed
			planned, blocked, err := p.repair(ctx, pod, cshim.CausePreference, func() { p.closeHarmful(pod) })
			if planned || err != nil {
				return planned, err
			}
			if first.Cause == cshim.CauseUnknown {
				first = blocked
			}
		}
	}
	if first.Cause != cshim.CauseUnknown {
		p.blocked = append(p.blocked, first)
	}
	return false, nil
}

// repairApart is for a workload that says nothing of its own about where its replicas go.
func (p *pass) repairApart(ctx context.Context, w *workload) (planned bool, err error) {
	pod := p.GatheredReplica(w.index)
	if pod == cshim.None || !p.pods[pod].asks || w.split != nil || placesItsReplicas(p.pods[pod].pod) {
		return false, nil
	}
	planned, blocked, err := p.repair(ctx, pod, cshim.CauseApart, func() { p.closeHarmful(pod) })
	if !planned && blocked.Cause != cshim.CauseUnknown {
		p.blocked = append(p.blocked, blocked)
	}
	return planned, err
}

func placesItsReplicas(pod *v1.Pod) bool {
	affinity := pod.Spec.Affinity
	return len(pod.Spec.TopologySpreadConstraints) > 0 || affinity != nil && (affinity.PodAffinity != nil || affinity.PodAntiAffinity != nil)
}

// askersByController lists first the pods that a scale-down would remove first. The pods of one
// controller have the same rules, and those of a group need not.
func (p *pass) askersByController(w *workload) (lists [][]*member) {
	byController := map[types.UID][]*member{}
	for _, m := range w.members {
		if m.asks && m.listed != cshim.None && p.Pods[m.listed].Target == cshim.None && hasSoftRules(m.pod) {
			byController[controllerOf(m.pod)] = append(byController[controllerOf(m.pod)], m)
		}
	}
	for _, uid := range slices.Sorted(maps.Keys(byController)) {
		slices.SortFunc(byController[uid], func(a, b *member) int { return cmp.Or(cmp.Compare(b.seat, a.seat), byAge(b.pod, a.pod)) })
		lists = append(lists, byController[uid])
	}
	return lists
}

func hasSoftRules(pod *v1.Pod) bool {
	return pod.Spec.Affinity != nil || len(pod.Spec.TopologySpreadConstraints) > 0
}

func (p *pass) misplaced(ctx context.Context, members []*member) ([]int64, error) {
	type kind struct {
		blocker  cshim.Blocker
		likeness types.UID
	}
	pods, kinds, numbers := make([]*v1.Pod, len(members)), make([]int32, len(members)), map[kind]int32{}
	for i, m := range members {
		// A pod's class stands for its place under rules about other pods, so only its volumes set it apart.
		k := kind{blocker: p.Pods[m.listed].Blocker}
		if hasClaims(m.pod) {
			k.likeness = m.pod.UID
		}
		if _, known := numbers[k]; !known {
			numbers[k] = int32(len(numbers))
		}
		pods[i], kinds[i] = m.pod, numbers[k]
	}
	return p.fork.Misplaced(ctx, pods, kinds)
}

// likeness is equal for pods whose replacements would fit the same nodes.
func likeness(pod *v1.Pod) types.UID {
	if podinfo.ControllerKind(pod) == "ReplicaSet" && !hasClaims(pod) && !heedsOtherPods(pod) {
		return controllerOf(pod)
	}
	return pod.UID
}

func hasClaims(pod *v1.Pod) bool {
	return len(pod.Spec.ResourceClaims) > 0 ||
		slices.ContainsFunc(pod.Spec.Volumes, func(volume v1.Volume) bool { return volume.PersistentVolumeClaim != nil || volume.Ephemeral != nil })
}

func heedsOtherPods(pod *v1.Pod) bool {
	affinity := pod.Spec.Affinity
	return affinity != nil && affinity.PodAffinity != nil && len(affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0 ||
		affinity != nil && affinity.PodAntiAffinity != nil && len(affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0 ||
		slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, func(rule v1.TopologySpreadConstraint) bool {
			return rule.WhenUnsatisfiable == v1.DoNotSchedule
		})
}
