package move

import (
	"fmt"
	"hash/crc32"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/metrics"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

const (
	longestNote  = 1000             // the API server refuses an event with more than 1,024 bytes
	repeatAfter  = 30 * time.Minute // within the hour that an event lasts by default
	maxWarnings  = 16384            // that are remembered, so as not to repeat them
	nodesPerPass = 100              // that are warned of. The rest follow in the next passes.
)

// warning is what makes two warnings the same.
type warning struct {
	node     nodeKey
	workload podinfo.Workload
	cause    cshim.Cause
	blocker  cshim.Blocker
}

func (c *Controller) due(w warning) bool {
	if last, seen := c.warned.Get(w); seen && c.Now().Sub(last.(time.Time)) < repeatAfter {
		return false
	}
	c.warned.Add(w, c.Now())
	return true
}

func (c *Controller) event(object runtime.Object, kind, reason, note string) {
	// The recorder counts an event as a repeat, and drops its note, unless its reason or its action differs.
	action := fmt.Sprintf("Rebalance-%08x", crc32.ChecksumIEEE([]byte(note)))
	c.recorder.Eventf(object, nil, kind, reason, action, "%s", strings.ToValidUTF8(note[:min(len(note), longestNote)], ""))
}

func (c *Controller) reportNodes(p *pass) {
	metrics.NodesOverTheLine.WithLabelValues(c.profile).Set(float64(p.Pass.OverCount))
	sent := 0
	for i, node := range p.nodes {
		if p.Nodes[i].Over == cshim.None || sent == nodesPerPass || !c.due(warning{node: keyOf(node)}) {
			continue
		}
		sent++
		note := fmt.Sprintf("The node %s.", p.load(int32(i)))
		if !c.Args.Moves.HotNodes && !c.Args.Observe {
			note += " Plimsoll adds no pod to it. With moves.hotNodes it would also move pods off a node that stays hot."
		}
		c.event(node, v1.EventTypeWarning, "NodeOverTheLine", note)
	}
}

func (c *Controller) reportBlocked(p *pass) {
	for _, blocked := range p.allBlocked() {
		// The owner of another scheduler's pod has not asked for Plimsoll, and can do without its warnings.
		if blocked.Blocker != cshim.BlockerOtherProfile {
			c.cannotMove(p, blocked)
		}
	}
}

func (c *Controller) cannotMove(p *pass, blocked cshim.Blocked) {
	m := p.pods[blocked.Pod]
	w := warning{workload: m.key, cause: blocked.Cause, blocker: blocked.Blocker}
	if blocked.Cause == cshim.CauseHotNode || blocked.Cause == cshim.CauseEmptyNode {
		w.node = keyOf(p.nodes[p.Pods[blocked.Pod].Node])
	}
	if c.due(w) {
		c.event(m.pod, v1.EventTypeWarning, "CannotMove", fmt.Sprintf("The pod should move to %s, but %s.", p.aim(blocked.Pod, blocked.Cause), p.obstacle(blocked).String()))
	}
}

func (c *Controller) reportPause(p *pass, pod *v1.Pod, w *workload, cause string) {
	pause := time.Duration(p.Workloads[w.index].History.Pause.UntilMs-p.Pass.NowMs) * time.Millisecond
	c.event(pod, v1.EventTypeWarning, "RebalanceFailed", fmt.Sprintf("Rebalancing pauses for %v. %s", pause, cause))
}
