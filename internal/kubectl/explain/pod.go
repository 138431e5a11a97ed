package explain

import (
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/trial"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

func (e *explainer) explainPod(ctx context.Context, pod *v1.Pod) error {
	imbalances, err := e.imbalances(ctx, pod)
	if err != nil {
		return err
	}
	c, err := e.compare(ctx, pod)
	if err != nil {
		return err
	}
	e.introduce(pod)
	if err := e.tell(c); err != nil {
		return err
	}
	e.tellPast(pod)
	if pod.Spec.NodeName != "" {
		e.Causes = append(e.Causes, imbalances...)
	}
	return nil
}

// hasEnded is true of a pod that had a node, and is now only a record of what became of it.
func hasEnded(pod *v1.Pod) bool {
	return pod.Spec.NodeName != "" && (pod.Status.Phase == v1.PodSucceeded || pod.Status.Phase == v1.PodFailed)
}

// tellEnded makes no choice again, since the pod will never need a node.
func (e *explainer) tellEnded(pod *v1.Pod) {
	e.Pod, e.Node = pod.Name, pod.Spec.NodeName
	e.say("Ended", "Pod %s/%s no longer runs. It was on %s, and its phase is %s.", pod.Namespace, pod.Name, pod.Spec.NodeName, pod.Status.Phase)
	e.tellPast(pod)
	if pod.Status.Reason == "Evicted" {
		e.tellExcess(pod.Spec.NodeName)
	}
}

func (e *explainer) introduce(pod *v1.Pod) {
	name := pod.Namespace + "/" + pod.Name
	switch {
	case pod.Spec.NodeName == "" && !podinfo.IsLive(pod):
		e.say("Gone", "Pod %s never had a node, and no scheduler will try it again. This is how the choice would look now.", name)
	case pod.Spec.NodeName == "":
		e.say("Pending", "Pod %s has been Pending for %s.", name, screen.Span(e.TakenAt.Sub(pod.CreationTimestamp.Time)))
	case pod.DeletionTimestamp != nil:
		e.say("Terminating", "Pod %s is leaving %s. This is how the choice would look now.", name, pod.Spec.NodeName)
	case len(e.World.Nodes) == 0:
		e.say("Bound", "Pod %s is on %s.", name, pod.Spec.NodeName)
	default:
		e.say("Bound", "Pod %s is on %s. This is how the choice looks now, with the pod taken off; it may have looked different when it was made.",
			name, pod.Spec.NodeName)
	}
}

// tell adds the sentences and the table for a comparison.
func (e *explainer) tell(c *comparison) error {
	e.Pod, e.Node, e.Choice, e.StockChoice = c.pod.Name, c.pod.Spec.NodeName, c.plimsoll.Node, c.stock.Node
	e.addNodes(c)
	if c.pod.Spec.NodeName == "" {
		return e.tellPending(c)
	}
	e.tellBound(c)
	if c.details != nil && c.details.Demand.Estimate[cshim.Memory] > c.details.Demand.Request[cshim.Memory] {
		e.say("Estimate", "Its estimate of %s is %s.", screen.Bytes(c.details.Demand.Estimate[cshim.Memory]), c.details.EstimateSource(cshim.Memory))
	}
	if used := e.Usage.Pod(c.pod).MemoryBytes; c.details != nil && cshim.FarOver(c.details.Demand.Estimate[cshim.Memory], used) {
		e.say("Estimate", "It counts here as %s, as a new pod would, and not as the %s that it uses.", screen.Bytes(c.details.Demand.Estimate[cshim.Memory]), screen.Bytes(used))
	}
	return nil
}

func (e *explainer) tellBound(c *comparison) {
	own, best := c.pod.Spec.NodeName, c.plimsoll.Node
	if e.World.Node(own) == nil {
		e.say("NodeGone", "That node is no longer in the cluster.")
		return
	}
	rule, words := c.verdict(own)
	if rule == wait && best != "" { // it had no need to wait, so say what makes the other node its first choice
		if by, how, loses := c.outranking(own, best); loses {
			rule, words = by, how
		}
	}
	instead := "Plimsoll would choose " + best
	if best == "" {
		instead = "Plimsoll would leave it Pending"
	}
	switch rule {
	case chosen, tied:
		e.tellAgreement(c, rule)
		return
	case memoryLine, cpuLine:
		e.say(rule, "%s: with the pod, %s.", instead, c.overLine(own, resourceOf(rule)))
	case preferences:
		e.say(rule, "%s, which better meets the pod's preferences: %s.", instead, c.preferenceGap(own, best))
	case score, shortlist:
		e.say(rule, "%s. No rule sets the two apart, so the score decides%s. With the pod, %s is at %s of its memory and %s at %s.",
			instead, c.plimsoll.mainGap(best, own), own, c.projectedPercent(own, cshim.Memory), best, c.projectedPercent(best, cshim.Memory))
	default:
		e.say(rule, "%s. %s is %s (%s).", instead, own, outcomeOf(rule), words)
	}
	if rule == memoryLine || rule == warmth || rule == score || rule == shortlist {
		e.tellExcess(own)
	}
	e.tellStock(c, own, best)
}

const ruledOut = "ruled out"

func outcomeOf(rule string) string {
	if slices.Contains(rulesByRank[:slices.Index(rulesByRank, memoryLine)], rule) {
		return "outranked"
	}
	return ruledOut
}

func (e *explainer) tellAgreement(c *comparison, rule string) {
	own, lead := c.pod.Spec.NodeName, "Plimsoll would choose it again"
	if rule == tied {
		lead = "To Plimsoll, no node is better"
	}
	if i := slices.IndexFunc(e.Nodes, func(n Node) bool { return n.Rule != chosen && n.Rule != tied }); i >= 0 {
		next := e.Nodes[i]
		lead += fmt.Sprintf(". The next, %s, is %s (%s)", next.Name, outcomeOf(next.Rule), next.Verdict)
	}
	e.say(rule, "%s.", lead)
	e.tellMissedChoice(c)
	if other := c.stock.Node; other != "" && !c.stock.favours(own) && c.row(other).Rule != chosen && c.row(other).Rule != tied {
		e.tellStock(c, other, own)
	}
}

// tellMissedChoice speaks of the nodes that the pod would rather have, and cannot.
func (e *explainer) tellMissedChoice(c *comparison) {
	own := c.pod.Spec.NodeName
	var better []Node
	for _, node := range e.Nodes {
		if rule, _, loses := c.outranking(own, node.Name); loses && (rule == split || rule == preferences) {
			better = append(better, node)
		}
	}
	if len(better) > 0 {
		e.say("PreferenceNotMet", "The nodes that it would rather have are ruled out: %s.", countReasons(better))
	}
}

func resourceOf(rule string) cshim.Resource {
	if rule == cpuLine {
		return cshim.CPU
	}
	return cshim.Memory
}

var (
	resourceNames = [cshim.Measured]string{cshim.Memory: "memory", cshim.CPU: "CPU"}
	amounts       = [cshim.Measured]func(int64) string{cshim.Memory: screen.Bytes, cshim.CPU: screen.Cores}
)

func (c *comparison) overLine(node string, r cshim.Resource) string {
	f, amount := c.figures[node], amounts[r]
	line := "its line of " + screen.Line(f.CeilingBp[r])
	if c.details.Demand.Overdue.On() {
		line = "even the looser line that follows maxHold"
	}
	_, projected, allocatable := c.withPod(node, r)
	percent := 100 * float64(projected) / float64(max(allocatable, 1))
	return fmt.Sprintf("%s would be at %.1f%% of its %s, over %s (%s projected, %s for this pod, of %s)", node, percent,
		resourceNames[r], line, amount(f.Projected[r]), amount(c.details.Demand.Estimate[r]), amount(f.Allocatable[r]))
}

// worstExcess returns the pod that most makes a node fuller than it looks, if one is far over its requests.
func (e *explainer) worstExcess(node string) *trial.Excess {
	for _, excess := range e.Excesses(func(pod *v1.Pod) bool { return pod.Spec.NodeName == node })[node] {
		if cshim.FarOver(excess.RequestedBytes, excess.UsedBytes) {
			return &excess
		}
	}
	return nil
}

func (e *explainer) tellExcess(node string) {
	if excess := e.worstExcess(node); excess != nil {
		e.say("OverRequests", "On %s, %s.", node, excess)
	}
}
