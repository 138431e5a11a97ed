package move

import (
	"fmt"
	"slices"
	"strconv"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// causeNames are label values of a metric, and are stored on pods.
var causeNames = map[cshim.Cause]string{
	cshim.CauseSplit:      "split",
	cshim.CausePreference: "preference",
	cshim.CauseSpread:     "spread",
	cshim.CauseHotNode:    "hot_node",
	cshim.CauseEmptyNode:  "empty_node",
}

var disappointments = map[cshim.Cause]string{
	cshim.CauseSplit:      "The last eviction brought this workload no nearer to its split",
	cshim.CausePreference: "The last evictions brought this workload no nearer to its preferences",
	cshim.CauseSpread:     "The last evictions brought this workload no nearer to its spread",
	cshim.CauseHotNode:    "The last pod evicted from a hot node was not replaced on another",
	cshim.CauseEmptyNode:  "The last pod evicted to empty a node was not replaced on another",
}

var resourceNames = [cshim.Measured]string{cshim.Memory: "memory", cshim.CPU: "CPU"}

func amount(r cshim.Resource, value int64) string {
	switch {
	case r == cshim.CPU:
		return fmt.Sprintf("%dm", value)
	case value >= 1<<30:
		return fmt.Sprintf("%.2fGi", float64(value)/(1<<30))
	}
	return fmt.Sprintf("%dMi", value>>20)
}

func (p *pass) resourceOver(node int32) cshim.Resource { return max(p.Nodes[node].Over, cshim.Memory) }

// load continues a sentence about a node that is over its line.
func (p *pass) load(node int32) string {
	n, r := &p.Nodes[node], p.resourceOver(node)
	return fmt.Sprintf("uses %.1f percent of its %s (%s of %s), over its line of %s percent",
		100*float64(n.Used[r])/float64(max(n.Allocatable[r], 1)), resourceNames[r], amount(r, n.Used[r]), amount(r, n.Allocatable[r]),
		strconv.FormatFloat(float64(n.CeilingBp[r])/100, 'f', -1, 64))
}

// aim continues "to ...".
func (p *pass) aim(pod int32, cause cshim.Cause) string {
	source := p.Pods[pod].Node
	switch cause {
	case cshim.CauseHotNode:
		return fmt.Sprintf("relieve node %s, which %s", p.nodes[source].Name, p.load(source))
	case cshim.CauseEmptyNode:
		return fmt.Sprintf("empty node %s, whose pods would all fit on other nodes", p.nodes[source].Name)
	case cshim.CauseSplit:
		return "bring the split back"
	case cshim.CauseSpread:
		return "restore its spread"
	}
	return "meet its preferences"
}

// purpose is the aim of a move, and what it gains.
func (p *pass) purpose(move cshim.Move) string {
	aim, pod, target := p.aim(move.Pod, move.Cause), &p.Pods[move.Pod], p.nodes[move.Target]
	switch move.Cause {
	case cshim.CauseHotNode:
		r := p.resourceOver(pod.Node)
		return fmt.Sprintf("%s: this frees %s", aim, amount(r, pod.Used[r]))
	case cshim.CauseSplit:
		w := p.workloads[pod.Workload]
		return fmt.Sprintf("%s: pool %s has room again, and the split is short of %d replicas",
			aim, podinfo.Quote(podinfo.PoolLabel(target, w.split.SplitBy())), p.Workloads[w.index].Counts.Owed)
	case cshim.CauseSpread:
		return fmt.Sprintf("%s: node %s has too many of its replicas in its domain, and node %s too few", aim, p.nodes[pod.Node].Name, target.Name)
	case cshim.CausePreference:
		return fmt.Sprintf("%s: node %s meets them better than node %s", aim, target.Name, p.nodes[pod.Node].Name)
	}
	return aim
}

var obstacles = map[cshim.Blocker]string{
	cshim.BlockerOfNode:       "it belongs to its node",
	cshim.BlockerLeaving:      "it is already leaving",
	cshim.BlockerNoController: "it has no controller to replace it",
	cshim.BlockerJob:          "it is a Job's, and an eviction counts against the Job's backoffLimit",
	cshim.BlockerGang:         "it is scheduled together with a group of pods",
	cshim.BlockerOptedOut:     `it has ` + podinfo.Prefix + `rebalance: "false"`,
	cshim.BlockerLoneReplica:  `it is the only replica, and would be down meanwhile. ` + askHint,
	cshim.BlockerNotWhole:     "its workload is not whole: a replica is missing or not ready, or a rollout is under way",
	cshim.BlockerBudget:       "a disruption budget allows no eviction just now",
	cshim.BlockerPaused:       "moves of its workload are paused, after one that failed or did not help",
}

const askHint = `To allow that, annotate the pod itself ` + podinfo.Prefix + `rebalance: "true"`

// obstacle continues "but ...".
func (p *pass) obstacle(blocked cshim.Blocked) string {
	pod := p.pods[blocked.Pod].pod
	switch blocked.Blocker {
	case cshim.BlockerOtherProfile:
		return "it belongs to the scheduler " + podinfo.Quote(pod.Spec.SchedulerName)
	case cshim.BlockerProtected:
		return "it is protected by the annotation " + markOn(pod.Annotations, podMarks)
	case cshim.BlockerUnknownController:
		return fmt.Sprintf("its controller, of the kind %s, may not replace it. %s", podinfo.Quote(podinfo.ControllerKind(pod)), askHint)
	case cshim.BlockerLocalVolume:
		volume := p.localVolume(pod)
		if volume == nil { // its claim has been deleted since the pass began
			return "a volume is on its node"
		}
		if volume.EmptyDir != nil {
			return fmt.Sprintf("its emptyDir volume %s would be lost. If it may be, name it in the annotation %s", podinfo.Quote(volume.Name), disposableVolumes)
		}
		return fmt.Sprintf("its volume %s is on its node", podinfo.Quote(volume.Name))
	case cshim.BlockerNoRoom:
		if refusal := p.refusals[blocked.Pod]; refusal != "" {
			return "no node would take its replacement. Of those with room, the best was refused: " + refusal
		}
		return fmt.Sprintf("no node that its rules allow has room for its %s of memory", amount(cshim.Memory, p.Pods[blocked.Pod].Need[cshim.Memory]))
	}
	return obstacles[blocked.Blocker]
}

// allBlocked leaves out the replacements of earlier moves, which are where they should be.
func (p *pass) allBlocked() []cshim.Blocked {
	return slices.DeleteFunc(append(p.Blocked(), p.blocked...), func(b cshim.Blocked) bool { return b.Blocker == cshim.BlockerArriving })
}
