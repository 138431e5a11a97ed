package cycle

import (
	"slices"

	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
)

// PreScore has C score all the feasible nodes in one call. In Observe mode, stock gives the sum of
// the resource scores that stands in for the capacity ratio.
func (c *Cycle) PreScore(nodes []fwk.NodeInfo, stock func(fwk.NodeInfo) int32) error {
	c.slots = c.slots[:0]
	for _, info := range nodes {
		if slot, _, found := c.nodes.Slot(info); found {
			c.slots = append(c.slots, slot)
		}
	}
	if err := c.castVotes(c.slots); err != nil {
		return err
	}
	if stock != nil {
		for i, slot := range c.slots {
			c.Ballot.Votes(cshim.VoteOwn)[i] = stock(c.nodes.Info(slot))
		}
	}
	// A vote that a stock plugin casts keeps its share, since the profile's weight was set for it.
	c.Ballot.SetWeights(c.env.Voting().shares)
	totals, err := c.Ballot.Tally(c.env.Voting().Cast)
	if err != nil {
		return err
	}
	if len(c.scores) < c.nodes.Slots() {
		c.scores = make([]int32, c.nodes.Slots())
	}
	for i, total := range totals {
		c.scores[c.slots[i]] = total
	}
	c.preScored = true
	return nil
}

func (c *Cycle) castVotes(slots []int32) error {
	if err := c.Ballot.Cast(slots); err != nil {
		return err
	}
	return c.withTable(func() error {
		scores, err := c.ScoreNodes(slots)
		for i, score := range scores {
			c.Ballot.Votes(cshim.VoteOwn)[i] = cshim.OwnWeight * score
		}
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
	_ = c.withTable(func() error { // which also keeps the other nodes' goroutines from scoring at the same time
		scores, err := c.ScoreNodes([]int32{slot})
		if err == nil {
			score = int64(scores[0])
		}
		return err
	})
	return score
}

// outscored returns a node that Enforce mode would have scored clearly above the chosen one, among
// those that the scheduler scored and that no rule puts behind it.
func (c *Cycle) outscored(chosen int32) (better int32, found bool) {
	if !c.preScored {
		return 0, false
	}
	rivals := slices.DeleteFunc(slices.Clone(c.slots), func(slot int32) bool {
		_, loses := c.Outranked(slot, chosen)
		return slot == chosen || loses || c.Verdicts[slot]&c.Placement.Refusing() != 0
	})
	rivals = slices.Insert(rivals, 0, chosen)
	if c.castVotes(rivals) != nil {
		return 0, false
	}
	c.Ballot.SetWeights(c.env.Voting().enforced())
	best, err := c.Ballot.Outscored(0)
	if err != nil {
		return 0, false
	}
	return rivals[best], best != 0
}
