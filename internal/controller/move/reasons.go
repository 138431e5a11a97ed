package move

import (
	"cmp"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// Reason is why a pod does not move, or a node is not emptied.
type Reason struct {
	Code   string // for programs
	Why    string // a clause, in which "it" is the pod if there is one, and else the node
	Remedy string // a sentence with the switch or the annotation that would lift it, if there is one
}

func (r Reason) String() string {
	if r.Remedy == "" {
		return r.Why
	}
	return r.Why + ". " + r.Remedy
}

// Stay is a node that the plan leaves in use.
type Stay struct {
	Node *v1.Node
	Pod  *v1.Pod // the first that keeps it, if any
	Reason
	Spare bool // there is room for all of its pods on other nodes
}

const askHint = `To allow that, annotate the pod itself ` + podinfo.Prefix + `rebalance: "true"`

var plainReasons = map[cshim.Blocker]Reason{
	cshim.BlockerOfNode:       {"StaticPod", "it belongs to its node", ""},
	cshim.BlockerLeaving:      {"NotWhole", "it is already leaving", ""},
	cshim.BlockerArriving:     {"NotWhole", "it has just been placed, and is not yet ready", ""},
	cshim.BlockerNoController: {"NoController", "it has no controller to replace it", "A Deployment of one replica would move"},
	cshim.BlockerJob:          {"Job", "it is a Job's, and an eviction counts against the Job's backoffLimit", ""},
	cshim.BlockerGang:         {"PodGroup", "it is scheduled together with a group of pods", ""},
	cshim.BlockerDevice:       {"NotChecked", "it claims a device, and only a real claim can show which node has one free", ""},
	cshim.BlockerOptedOut:     {"Protected", `it has ` + podinfo.Prefix + `rebalance: "false"`, "To let it move, remove that annotation or default"},
	cshim.BlockerUnmeasured:   {"NotMeasured", "it has no usage figure", ""},
	cshim.BlockerNotWhole:     {"NotWhole", "its workload is not whole: a replica is missing or not ready, or a rollout is under way", ""},
	cshim.BlockerPaused:       {"Paused", "moves of its workload are paused, after one that failed or did not help", ""},
}

func (p *pass) obstacle(blocked cshim.Blocked) Reason {
	m := p.pods[blocked.Pod]
	pod := m.pod
	switch blocked.Blocker {
	case cshim.BlockerOtherProfile:
		if podinfo.OptsOut(pod) { // no remedy: Plimsoll's own replicas could not start without the stock scheduler
			return Reason{Code: "OtherScheduler", Why: "it has opted out by its label " + podinfo.SchedulerLabel}
		}
		return Reason{"OtherScheduler", "it belongs to the scheduler " + podinfo.Quote(pod.Spec.SchedulerName), "To let it move, give it the schedulerName " + podinfo.Quote(p.profile)}
	case cshim.BlockerProtected:
		return Reason{"Protected", "it is protected by the annotation " + podProtection(pod, p.Now()), "To let it move, remove that annotation"}
	case cshim.BlockerUnknownController:
		return Reason{"UnknownController", fmt.Sprintf("its controller, of the kind %s, may not replace it", podinfo.Quote(podinfo.ControllerKind(pod))), askHint}
	case cshim.BlockerLoneReplica:
		if p.Pods[blocked.Pod].Facts&cshim.PodSurges != 0 {
			return Reason{"LoneReplica", "it is the only replica, which moves unasked only to empty a node", askHint}
		}
		return Reason{"LoneReplica", "it is the only replica, and would be down meanwhile", askHint}
	case cshim.BlockerLocalVolume:
		return Reason{"LocalVolume", fmt.Sprintf("its volume %s is on its node", p.volumeWith(pod, cshim.PodLocalVolume)), ""}
	case cshim.BlockerSharedVolume:
		return Reason{"SharedVolume", fmt.Sprintf("another pod shares its volume %s, which only one node can attach", p.volumeWith(pod, cshim.PodSharedVolume)), ""}
	case cshim.BlockerEmptyDir:
		return Reason{"EmptyDir", fmt.Sprintf("its emptyDir volume %s would be lost", p.volumeWith(pod, cshim.PodEmptyDir)),
			fmt.Sprintf(`If it may be, set moves.deleteEmptyDirData, or annotate the pod %s: "true"`, safeToEvict)}
	case cshim.BlockerBudgetForbids, cshim.BlockerBudget:
		return p.budgetReason(m, blocked.Blocker)
	case cshim.BlockerNoRoom:
		return p.roomReason(blocked.Pod)
	}
	return plainReasons[blocked.Blocker]
}

// volumeWith quotes the name of the first volume of which a fact holds.
func (p *pass) volumeWith(pod *v1.Pod, fact cshim.PodFacts) string {
	// Its claim may have been deleted since the pass began.
	i := max(slices.IndexFunc(pod.Spec.Volumes, func(volume v1.Volume) bool { return p.volumeFacts(pod, &volume) == fact }), 0)
	return podinfo.Quote(pod.Spec.Volumes[i].Name)
}

func (p *pass) budgetReason(m *member, blocker cshim.Blocker) Reason {
	budgets := p.namespaceOf(m.pod).budgetsOf(m.pod)
	slices.SortFunc(budgets, func(a, b *budget) int { return cmp.Compare(a.Name, b.Name) })
	switch refusal := p.byKey[m.key].refusal; {
	case blocker == cshim.BlockerBudget && refusal != "":
		return Reason{"Refused", "the API server refuses its eviction just now: " + refusal, ""}
	case blocker == cshim.BlockerBudget:
		return Reason{"DisruptionBudget", "a disruption budget allows no eviction just now", ""}
	case len(budgets) > 1:
		return Reason{"DisruptionBudget", fmt.Sprintf("the disruption budgets %s and %s both cover it, so the API server evicts it for neither",
			podinfo.Quote(budgets[0].Name), podinfo.Quote(budgets[1].Name)), "To let it move, leave it one"}
	}
	return Reason{"DisruptionBudget", fmt.Sprintf("the disruption budget %s can never allow its eviction", podinfo.Quote(budgets[0].Name)), "To let it move, give the budget maxUnavailable: 1"}
}

func (p *pass) roomReason(pod int32) Reason {
	landing, size := p.landings[pod], p.Pods[pod].Size
	switch landing.Obstacle {
	case cshim.LacksRequests:
		return Reason{"NoRoom", "no node that it may use has room for its requests", ""}
	case cshim.LacksMemory:
		return Reason{"NoRoom", fmt.Sprintf("no node that it may use has room for its %s of memory, with every pod at its peak", amount(cshim.Memory, size.Peak)), ""}
	case cshim.LacksCPU:
		return Reason{"NoRoom", "the nodes that have memory for it have too little CPU to spare", ""}
	case cshim.WorseByRules:
		return Reason{"PodRules", "the nodes that have room would be worse for its split, its preferences or its spread", ""}
	case cshim.LessApart:
		return Reason{"PodRules", "the nodes that have room would leave its workload on one node, or in one zone", ""}
	case cshim.NoObstacle:
		return Reason{"PodRules", "no node would take its replacement. Of those with room, the best was refused: " + cmp.Or(landing.Refusal, "a filter failed"), ""}
	}
	if landing.Refusal != "" {
		return Reason{"PodRules", "no node would take its replacement: " + landing.Refusal, ""}
	}
	return Reason{"NoRoom", "no other node is open to it: each is refused by its selectors, taints or another pod's rules, or is empty, hot or unmeasured", ""}
}

func (p *pass) stay(i int32) Stay {
	node, state := p.nodes[i], &p.Nodes[i]
	stay := Stay{Node: node, Spare: state.Spare.On()}
	switch state.Stay {
	case cshim.StayPod:
		stay.Pod, stay.Reason = p.pods[state.Holder.Pod].pod, p.obstacle(state.Holder)
	case cshim.StayKept:
		if stay.Reason = (Reason{"ControlPlane", "it is a control-plane node", ""}); !IsControlPlane(node) {
			stay.Reason = Reason{"Protected", "it has the annotation " + nodeProtection(node), "To let it go, remove that annotation"}
		}
	case cshim.StayOutOfService:
		stay.Reason = Reason{"OutOfService", "it is cordoned, starting or not ready, and is left to whoever is dealing with it", ""}
	case cshim.StayUnmeasured:
		stay.Reason = Reason{"NotMeasured", "it has no fresh usage figure, or a pod of it has none", ""}
	case cshim.StayCrowded:
		stay.Reason = Reason{"NotTried", fmt.Sprintf("it has more than %d pods", cshim.MaxTenants), ""}
	case cshim.StayPaused:
		stay.Reason = Reason{"Paused", "its emptying is paused, after a move that did not help", ""}
	default:
		stay.Reason = Reason{"TakesPods", "it takes the pods of other nodes", ""}
	}
	return stay
}

// allBlocked leaves out the replacements of earlier moves, which are where they should be.
func (p *pass) allBlocked() []cshim.Blocked {
	return slices.DeleteFunc(append(p.Blocked(), p.blocked...), func(b cshim.Blocked) bool { return b.Blocker == cshim.BlockerArriving })
}
