package report

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/nodecache"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// The scheduler uses a status message as a format string, so nothing here has a percent sign.

// They are worded alike for every node, since the scheduler counts equal messages together.
var refusals = map[cshim.Verdict]string{
	cshim.AtSplitMax:     "node(s) were in a pool that has reached the pod's split-max",
	cshim.NotFirstChoice: "node(s) were passed over while the pod waits for its first choice",
	cshim.RuledOut:       args.PassedOver,
	cshim.OverMemory:     "node(s) would be over the memory line",
	cshim.OverCPU:        "node(s) would be over the CPU line",
}

// Refusal is Filter's answer for a verdict.
func Refusal(verdict cshim.Verdict) *fwk.Status {
	if verdict == 0 {
		return nil
	}
	reason := verdict.Reason()
	if reason&cshim.Curable != 0 {
		return fwk.NewStatus(fwk.Unschedulable, refusals[reason])
	}
	return fwk.NewStatus(fwk.UnschedulableAndUnresolvable, refusals[reason])
}

// heldByLine begins the message of a pod that the line holds, and the time follows it.
const heldByLine = "Plimsoll holds the pod at the line, since "

// LineSinceMs reads since when the line has held a pod, by the message that an earlier leader wrote.
// The condition's own time will not do: it dates from any earlier reason to be Pending.
func LineSinceMs(pod *v1.Pod) int64 {
	for _, condition := range pod.Status.Conditions {
		if _, rest, held := strings.Cut(condition.Message, heldByLine); held && condition.Type == v1.PodScheduled {
			text, _, _ := strings.Cut(rest, ".")
			if since, err := time.Parse(time.RFC3339, text); err == nil {
				return max(since.UnixMilli(), 0)
			}
		}
	}
	return 0
}

// HeldAtSplitMax is the message of a pod that its split-max holds.
const HeldAtSplitMax = "Plimsoll holds the pod: each pool that has room has reached its split-max."

// Waits is the message of a pod that waits for a pool, or with no name for its heaviest term.
func Waits(pool string, untilMs int64) string {
	awaited, until := "a node that meets its heaviest node affinity term", "for as long as it takes"
	if pool != "" {
		awaited = fmt.Sprintf("room in the pool %q", pool)
	}
	if untilMs != cshim.Forever {
		until = "until " + moment(untilMs)
	}
	return fmt.Sprintf("Plimsoll holds the pod: it waits for %s, %s.", awaited, until)
}

// Load is a node with a pod on it, in one resource.
type Load struct {
	Node           nodecache.NodeFigures
	Resource       cshim.Resource
	Size           cshim.Size
	Like, Fallback podinfo.Likeness
	Overdue        bool
	ByNominated    bool // it is over the line only with the pods that are nominated to it
}

var resourceWords = [cshim.Measured]string{cshim.Memory: "memory", cshim.CPU: "CPU"}

func (l Load) String() string {
	n, r := &l.Node, l.Resource
	percent := 100 * float64(n.Projected[r]+l.Size.Estimate) / float64(max(n.Allocatable[r], 1))
	return fmt.Sprintf("%.1f percent of its %s (used %s, projected %s, this pod %s, requested %s, allocatable %s)",
		percent, resourceWords[r], amount(r, n.Used[r]), amount(r, n.Projected[r]),
		amount(r, l.Size.Estimate), amount(r, n.Requested[r]), amount(r, n.Allocatable[r]))
}

// OverLine continues a sentence about a node that the line refuses.
func (l Load) OverLine() string {
	line := strconv.FormatFloat(float64(l.Node.CeilingBp[l.Resource])/100, 'f', -1, 64)
	return fmt.Sprintf("would be at %s, over the %s line of %s percent%s", l, resourceWords[l.Resource], line, l.whichLine())
}

func (l Load) whichLine() string {
	switch {
	case l.ByNominated:
		return " once the pods nominated to it arrive"
	case l.Overdue:
		return " and over the looser one that follows maxHold"
	}
	return ""
}

// Held returns the message of a pod whose coolest node this is, and its cause: the message less the
// figures that keep changing.
func (l Load) Held(sinceMs, nowMs int64) (message, cause string) {
	source := EstimateSource(l.Size, l.Like, l.Fallback)
	message = fmt.Sprintf("%s%s. As of %s the coolest node, %s, %s. The pod's estimate is %s.",
		heldByLine, moment(sinceMs), moment(nowMs), l.Node.Object.Name, l.OverLine(), source)
	return message, fmt.Sprint(sinceMs, l.Resource, l.Overdue, source)
}

var likeWords = map[podinfo.Likeness]string{
	podinfo.SameRevision:   "pods of its revision",
	podinfo.OtherRevisions: "pods of its other revisions",
	podinfo.SameNodeSize:   "pods of its DaemonSet on nodes of the same size",
	podinfo.SameController: "pods of its controller with the same images, requests and limits",
	podinfo.SameGroup:      "pods of its group with the same images, requests and limits",
	podinfo.LookAlikes:     "look-alikes in its namespace",
}

// EstimateSource says where an estimate came from, to follow "is".
func EstimateSource(size cshim.Size, like, fallback podinfo.Likeness) string {
	if size.FromFallback.On() {
		like = fallback
	}
	switch size.Source {
	case cshim.FromRequest:
		return "its request"
	case cshim.FromAnnotation:
		return "from its annotation " + podinfo.Prefix + "expected-memory"
	case cshim.FromWarmPods:
		return "from what the mature " + likeWords[like] + " use"
	case cshim.FromYoungPods:
		return "from what the young " + likeWords[like] + " use"
	case cshim.FromStartSize:
		return "from the start size of earlier " + likeWords[like]
	}
	return "a default, since it has no request and no like pod has been measured"
}

// amount has enough digits for a reader to check the percentage beside it, even on a small node.
func amount(r cshim.Resource, value int64) string {
	const gi = 1 << 30
	switch {
	case r == cshim.CPU:
		return fmt.Sprintf("%dm", value)
	case value > 0 && value%gi == 0:
		return fmt.Sprintf("%dGi", value/gi)
	case value >= 10*gi:
		return fmt.Sprintf("%.2fGi", float64(value)/gi)
	}
	return fmt.Sprintf("%dMi", value>>20)
}

func moment(ms int64) string { return time.UnixMilli(ms).UTC().Format(time.RFC3339) }
