package cycle

import (
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/report"
)

// Filter gives C's verdict on a node. For the snapshot's own nodes it is a look-up.
func (c *Cycle) Filter(info fwk.NodeInfo) *fwk.Status {
	if c.env.Args.Observe || c.scratch == nil {
		return nil
	}
	current := c.nodes.Current()
	if !c.Placement.RefusesAny.On() && current && c.nodes.Unchanged(info) {
		return nil
	}
	slot, exact, found := c.nodes.Slot(info)
	if !found {
		return nil
	}
	verdict := c.Verdicts[slot]
	if !exact || !current {
		verdict = c.verdictOn(slot, c.env.Nodes.ProjectClone(info))
	}
	if verdict &= c.Placement.Refusing(); verdict != 0 && c.refusals[slot] == 0 {
		c.refusals[slot] = verdict &^ cshim.RuledOut
	}
	return report.Refusal(verdict)
}

// verdictOn is for a node whose pods differ from the snapshot's.
func (c *Cycle) verdictOn(slot int32, changed *cshim.NodeTable) cshim.Verdict {
	if changed == nil {
		return 0
	}
	verdict, err := c.AdmitChanged(slot, changed)
	if err != nil {
		utilruntime.HandleError(err)
		return 0
	}
	return verdict
}

// PreScore has C score all the feasible nodes in one call.
func (c *Cycle) PreScore(nodes []fwk.NodeInfo) error {
	c.slots = c.slots[:0]
	for _, info := range nodes {
		if slot, _, found := c.nodes.Slot(info); found {
			c.slots = append(c.slots, slot)
		}
	}
	if len(c.scores) < c.nodes.Slots() {
		c.scores = make([]int32, c.nodes.Slots())
	}
	return c.withTable(func() error {
		scores, err := c.ScoreNodes(c.slots)
		for i, score := range scores {
			c.scores[c.slots[i]] = score
		}
		c.preScored = err == nil
		return err
	})
}

// Score is a look-up, unless the profile has left PreScore out.
func (c *Cycle) Score(info fwk.NodeInfo) (score int64) {
	slot, _, found := c.nodes.Slot(info)
	switch {
	case !found:
		return 0
	case c.preScored:
		return int64(c.scores[slot])
	}
	_ = c.withTable(func() error { // which also keeps the other nodes' goroutines off the sheet
		scores, err := c.ScoreNodes([]int32{slot})
		if err == nil {
			score = int64(scores[0])
		}
		return err
	})
	return score
}
