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
