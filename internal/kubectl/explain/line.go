package explain

import (
	"math"
	"time"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
)

func (e *explainer) tellLine(c *comparison, hold *cshim.Hold, coolest string) error {
	rule, _ := c.verdict(coolest)
	r := resourceOf(rule)
	e.say(rule, "Plimsoll holds it: each node that could take it would be over the line. At best, %s.", c.overLine(coolest, r))
	e.tellExcess(coolest)
	e.say("Estimate", "It requests %s and counts as %s, which is %s.", amounts[r](c.details.Demand.Request[r]), amounts[r](c.details.Demand.Estimate[r]), c.details.EstimateSource(r))
	e.tellMaxHold(c, hold)
	return e.tellRelief(c, coolest, r)
}

func (e *explainer) tellMaxHold(c *comparison, hold *cshim.Hold) {
	switch maxHoldMs := e.plimsoll.Profile.Args.Settings.MaxHoldMs; {
	case c.details.Demand.Overdue.On():
		e.say(until, "Its maxHold has passed, so time alone will not free it.")
	case maxHoldMs == cshim.Forever:
		e.say(until, "maxHold is forever, so time alone will not free it.")
	default:
		end := screen.Moment(time.UnixMilli(hold.LineSinceMs+maxHoldMs), e.TakenAt)
		if c.details.FreedWhenOverdue() {
			e.say(until, "It is held until %s, when maxHold ends and it may go past the line.", end)
		} else {
			e.say(until, "maxHold ends at %s, but even the looser line that follows would not let it in.", end)
		}
	}
}

func (e *explainer) tellRelief(c *comparison, coolest string, r cshim.Resource) error {
	relief, err := c.details.Relief(coolest, r)
	switch relief {
	case cshim.NeedsEmptyNode:
		e.say(frees, "What would free it: a node as large as %s that runs only DaemonSet pods, or a larger one.", coolest)
	case cshim.NeedsLargerNode:
		e.say(frees, "What would free it: a larger node. It would be over the line even on an idle %s.", coolest)
	case 0:
		e.say(frees, "What would free it: %s. The room on %s is kept for pods that preemption has nominated.", e.newNode(), coolest)
	default:
		e.say(frees, "What would free it: %s less in use on %s, or %s.", amounts[r](roundUp(relief, r)), coolest, e.newNode())
	}
	return err
}

// newNode warns that an autoscaler takes a pod that only Plimsoll holds for one that fits.
func (e *explainer) newNode() string {
	switch e.plimsoll.Profile.Args.ScaleUp.Autoscaler {
	case args.None:
		return "a new node (no autoscaler adds one while scaleUp.autoscaler is None)"
	case args.Auto:
		return "a new node (Plimsoll asks for one if the cluster has an autoscaler)"
	}
	return "a new node, for which Plimsoll asks the autoscaler"
}

// roundUp keeps an amount from being shown as less than it is.
func roundUp(amount int64, r cshim.Resource) int64 {
	const tenthGi = 1 << 30 / 10.0
	if r == cshim.Memory && amount > screen.FineBelow {
		return int64(math.Ceil(float64(amount)/tenthGi) * tenthGi)
	}
	return amount
}
