package explain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// The codes of the two sentences that follow what a pod waits for.
const (
	until = "Until"
	frees = "Frees"
)

func refusedCondition(pod *v1.Pod) *v1.PodCondition {
	for i, condition := range pod.Status.Conditions {
		if condition.Type == v1.PodScheduled && condition.Status == v1.ConditionFalse {
			return &pod.Status.Conditions[i]
		}
	}
	return nil
}

func (e *explainer) tellPending(c *comparison) error {
	pod, byPlimsoll := c.pod, e.Setup.Places(c.pod.Spec.SchedulerName)
	switch {
	case len(pod.Spec.SchedulingGates) > 0:
		var gates []string
		for _, gate := range pod.Spec.SchedulingGates {
			gates = append(gates, gate.Name)
		}
		e.say("Gated", "It has the scheduling gates %s. No scheduler tries it until whoever set them removes them.", screen.List(gates, 3))
	case pod.Status.NominatedNodeName != "":
		e.say("Nominated", "Its scheduler has nominated %s. It waits there for preempted pods to end, or for its volumes.", pod.Status.NominatedNodeName)
	case byPlimsoll && c.plimsoll.Node != "":
		e.tellUntried(pod, c.plimsoll.Node)
	case !byPlimsoll && c.stock.Node != "":
		e.tellUntried(pod, c.stock.Node)
	case !byPlimsoll || c.details == nil:
		e.tellNoFit(pod)
	default:
		return e.tellHold(c)
	}
	return nil
}

func (e *explainer) tellUntried(pod *v1.Pod, node string) {
	condition := refusedCondition(pod)
	if condition == nil {
		e.say("Untried", "%s would take it, but no scheduler has tried it. See that one named %s is running.", node, pod.Spec.SchedulerName)
		return
	}
	e.say("Placeable", "%s would take it now, so its next try should succeed, unless its scheduler knows more than is read here.", node)
	e.say("SchedulerSays", "Its scheduler last said: %s", screen.Clip(condition.Message, 400))
}

func (e *explainer) tellHold(c *comparison) error {
	hold, coolest, err := c.details.Hold(c.plimsoll.Refusal.Diagnosis.NodeToStatus)
	if err != nil {
		return err
	}
	switch hold.Reason() {
	case cshim.OverMemory, cshim.OverCPU:
		if err := e.tellLine(c, &hold, coolest); err != nil {
			return err
		}
		if hold.WaitUntilMs > 0 {
			e.say(wait, "It passes over other nodes %s, to wait for %s.", e.deadline(hold.WaitUntilMs), c.awaited())
		}
	case cshim.NotFirstChoice:
		e.tellWait(c, &hold)
	case cshim.AtSplitMax:
		e.tellSplitMax()
	default:
		e.tellNoFit(c.pod)
	}
	return nil
}

func (e *explainer) deadline(ms int64) string {
	if ms == cshim.Forever {
		return "with no time limit"
	}
	return "until " + screen.Moment(time.UnixMilli(ms), e.TakenAt)
}

func (c *comparison) awaited() string {
	if terms := c.details.AwaitedTerms; len(terms) > 0 {
		return "a node with " + describeNodes(&terms[0])
	}
	return "room in pool " + c.poolName(c.details.Choice.First)
}

func (e *explainer) tellWait(c *comparison, hold *cshim.Hold) {
	wanted := slices.DeleteFunc(slices.Clone(e.Nodes), func(n Node) bool { return !c.details.IsFirstChoice(n.Name) })
	state := "There is no such node now."
	if len(wanted) > 0 {
		state = fmt.Sprintf("None there now will do: %s.", countReasons(wanted))
	}
	e.say(wait, "Plimsoll holds it: it waits for %s, as its %swait asks. %s", c.awaited(), podinfo.Prefix, state)
	end := "removing the annotation from the pod"
	if own := e.World.Rules().Of(c.pod); own.Source(cshim.KeyWait) != cshim.FromPod {
		end = "annotating the pod with " + podinfo.Prefix + "wait=0"
	}
	if hold.WaitUntilMs == cshim.Forever {
		e.say(until, "Its wait is forever, so time alone will not free it.")
	} else {
		e.say(until, "It waits %s, and then takes the next best node.", e.deadline(hold.WaitUntilMs))
	}
	e.say(frees, "What would free it: %s, room there, or %s.", end, e.newNode())
}

func (e *explainer) tellSplitMax() {
	full := slices.DeleteFunc(slices.Clone(e.Nodes), func(n Node) bool { return n.Rule != splitMax })
	e.say(splitMax, "Plimsoll holds it: no pool that has room may have more, since %s.", countReasons(full))
	e.say(until, "split-max has no time limit.")
	e.say(frees, "What would free it: room in another pool, a replica leaving a full pool, or a higher split-max.")
}

func (e *explainer) tellNoFit(pod *v1.Pod) {
	e.say("NoNodeFits", "No node passes the stock rules: %s.", countReasons(e.Nodes))
	e.say(until, "It waits until the cluster changes.")
	var ways []string
	for _, node := range e.Nodes {
		if way := e.remedy(pod, e.World.Node(node.Name), node.Rule); way != "" && !slices.Contains(ways, way) {
			ways = append(ways, way)
		}
	}
	e.say(frees, "What would free it: %s.", strings.Join(append(ways[:min(len(ways), 3)], "a new node that suits it"), ", or "))
}
