package placer

import (
	"context"
	"errors"

	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/nodecache"
)

// A stride that is a prime above any cluster's size starts each pod's ties at another node.
const rotationStride = 1_000_003

var errFilterFailed = errors.New("a filter failed")

// search sets the shortlist. It leaves it empty if no node is feasible or a filter fails,
// and the real cycle then meets the same and reports it.
func (p *Placer) search(ctx context.Context, c *cycle) (err error) {
	limit := int(p.args.Settings.Shortlist)
	if err = c.trial.askExtenders(ctx); err == nil {
		c.shortlist, err = p.bestFeasible(ctx, c, c.refusing, limit)
	}
	if err == nil && len(c.shortlist) == 0 && p.sheet.WaitUntilMs > 0 {
		var elsewhere []int32
		elsewhere, err = p.bestFeasible(ctx, c, c.refusing&^cshim.NotFirstChoice, limit)
		if p.survey(ctx, c).WorthWaiting() {
			c.sparesVictims = len(elsewhere) > 0
		} else {
			c.shortlist, c.refusing, p.sheet.WaitUntilMs = elsewhere, c.refusing&^cshim.NotFirstChoice, 0
		}
	}
	if errors.Is(err, errFilterFailed) {
		return nil
	}
	return err
}

// bestFeasible returns the first feasible nodes in C's order, all of one class. Most pods find them
// at the head of the best class, and only the rest pay for an order of the whole cluster.
func (p *Placer) bestFeasible(ctx context.Context, c *cycle, barred cshim.Verdict, limit int) ([]int32, error) {
	p.ruleOutUnreachable(c)
	barred |= cshim.RuledOut
	if enabled(p.plugins().Filter, names.NodeResourcesFit) {
		barred |= cshim.Full
	}
	head, err := p.rank(c, barred, false)
	if err != nil {
		return nil, err
	}
	found, err := c.trial.firstFeasible(ctx, head, limit)
	if err != nil || len(head.Slots) == 0 || len(found) == limit || (len(found) > 0 && !head.Trimmed) {
		return found, err
	}
	whole, err := p.rank(c, barred, true)
	if err != nil {
		return nil, err
	}
	return c.trial.firstFeasible(ctx, whole, limit)
}

func (p *Placer) rank(c *cycle, barred cshim.Verdict, whole bool) (ranking cshim.Ranking, err error) {
	p.fleet.Use(func(*nodecache.Table) {
		ranking, err = p.sheet.Rank(c.verdicts, barred, whole, p.cycles*rotationStride)
	})
	return ranking, err
}

// ruleOutUnreachable saves trying, one by one, the nodes of other pools. Tainted ones are often
// empty, and would fill the head of the class.
func (p *Placer) ruleOutUnreachable(c *cycle) {
	if !c.trial.named.AllNodes() { // a column for each DaemonSet pod would only flush the cache
		for slot := range c.verdicts {
			if info := p.fleet.Info(int32(slot)); info != nil && !c.trial.named.NodeNames.Has(info.Node().Name) {
				c.verdicts[slot] |= cshim.RuledOut
			}
		}
		return
	}
	filters := p.plugins().Filter
	r := reach{byAffinity: enabled(filters, names.NodeAffinity), byTaints: enabled(filters, names.TaintToleration)}
	p.fleet.Use(func(t *nodecache.Table) {
		for slot, within := range p.nodesWithin(t, c.pod, r) {
			if within == 0 {
				c.verdicts[slot] |= cshim.RuledOut
			}
		}
	})
}

func (t *trial) firstFeasible(ctx context.Context, ranking cshim.Ranking, limit int) (found []int32, err error) {
	slots, classes := ranking.Slots, ranking.Classes
	tried := 0
	for i := 0; i < len(slots) && len(found) < limit; i++ {
		if len(found) > 0 && classes[i] != classes[i-1] {
			break
		}
		if i == tried {
			// As many as are wanted, and more after each miss. A class that has none is passed quickly.
			size := limit - len(found) + (i - len(found))
			for tried++; tried < min(i+size, len(slots)) && (classes[tried] == classes[i] || (len(found) == 0 && tried < 2*i)); {
				tried++
			}
			t.try(ctx, slots[i:tried])
		}
		switch t.outcomes[slots[i]] {
		case feasible:
			found = append(found, slots[i])
		case untried, failed:
			return nil, errFilterFailed
		}
	}
	return found, nil
}
