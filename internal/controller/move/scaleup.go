package move

import (
	"context"
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/controller/standin"
	"plimsoll.dev/plimsoll/internal/cycle"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// demandKey is a hot node, or a workload whose split is off.
type demandKey struct {
	node     nodeKey
	workload podinfo.Workload
}

// demand is the pods that would move if there were a node for them. It lasts until a pass looks again.
type demand struct {
	since time.Time
	needs []standin.Need
}

// Needs lists the pods that should have stand-ins. It may be called from any goroutine.
func (c *Controller) Needs() []standin.Need {
	if needs := c.needs.Load(); needs != nil {
		return slices.Clone(*needs)
	}
	return nil
}

// wish is a pod that lacks room, and the pool that a new node must be in.
type wish struct {
	cshim.Move
	pool int32
}

func (c *Controller) askForNodes(ctx context.Context, p *pass) error {
	if c.standIns == nil || !c.standIns.CanAsk() {
		clear(c.demands)
		c.needs.Store(nil)
		return nil
	}
	demands := c.lastingDemands(p)
	p.fork.Revert(0)
	for key, wishes := range p.wishes() {
		// A node for a pod that may not be evicted would stand empty.
		first := wishes[0].Move
		first.Surges = cshim.FlagOf(p.Pods[first.Pod].Facts&cshim.PodSurges != 0)
		if p.check(&first); p.Workloads[p.Pods[first.Pod].Workload].History.Pause.UntilMs > p.Pass.NowMs {
			continue
		}
		d := &demand{since: c.Now()}
		if old := c.demands[key]; old != nil {
			d.since = old.since
		}
		for _, w := range wishes {
			need, err := p.needOf(ctx, w, d.since)
			if err != nil {
				return err
			}
			d.needs = append(d.needs, need)
		}
		demands[key] = d
	}
	var needs []standin.Need
	for _, d := range demands {
		needs = append(needs, d.needs...)
	}
	c.demands = demands
	c.needs.Store(&needs)
	return nil
}

// lastingDemands are those that this pass had no time to look at.
func (c *Controller) lastingDemands(p *pass) map[demandKey]*demand {
	demands := maps.Clone(c.demands)
	due, _ := p.DueWorkloads() // it has answered once in this pass
	maps.DeleteFunc(demands, func(key demandKey, _ *demand) bool {
		if w := p.byKey[key.workload]; w != nil {
			_, looked := p.wanting[w]
			return looked || !slices.Contains(due, int64(w.index))
		}
		i, found := p.nodeIndex[key.node.name]
		return !found || !p.Nodes[i].History.Stuck.On() || p.Nodes[i].History.LookedMs == p.Pass.NowMs
	})
	return demands
}

func (p *pass) wishes() map[demandKey][]wish {
	wishes := map[demandKey][]wish{}
	for w, movers := range p.wanting {
		for _, mover := range movers {
			key := demandKey{workload: w.key}
			wishes[key] = append(wishes[key], wish{cshim.Move{Pod: mover.Replica, Cause: cshim.CauseSplit}, mover.First})
		}
	}
	for _, blocked := range p.Blocked() {
		if blocked.Cause == cshim.CauseHotNode && blocked.Blocker == cshim.BlockerNoRoom {
			source := p.nodeOf(blocked.Pod)
			pool := podinfo.PoolOf(source, p.Listers.Resolve(p.pods[blocked.Pod].pod, nil).Rules)
			key := demandKey{node: keyOf(source)}
			wishes[key] = append(wishes[key], wish{cshim.Move{Pod: blocked.Pod, Cause: blocked.Cause}, pool})
		}
	}
	return wishes
}

func (p *pass) needOf(ctx context.Context, w wish, since time.Time) (standin.Need, error) {
	pod, tried := p.pods[w.Pod].pod, time.UnixMilli(p.Pass.NowMs)
	need := standin.Need{
		Pod: pod, Rules: podinfo.FitRest(p.Listers.Resolve(pod, nil).Rules, slices.Values(p.nodes)), Choice: cshim.Choice{First: w.pool},
		Waits: w.pool != cshim.NoPool, Since: since, Tried: tried,
	}
	// Relief worsens no rule, so the new node must be as welcome to the pod as the one that it leaves.
	if w.Cause == cshim.CauseHotNode {
		need.Preferred = heaviestTermMet(pod, p.nodeOf(w.Pod))
		need.Waits = need.Waits || len(need.Preferred) > 0
	}
	// With no node open, a trial only says how large the replacement is.
	trial := p.moveOf(w.Pod, w.Cause)
	landing, err := p.fork.Place(ctx, trial, &cycle.Targets{})
	need.Demand = landing.Demand
	var allowed []*v1.Node
	if err == nil && (heedsOtherPods(pod) || len(need.Preferred) > 0) {
		clear(p.Ranks) // which opens every node
		allowed, err = p.fork.Allowed(ctx, trial, &p.targets, len(p.nodes))
	}
	need.Allowed = func() []*v1.Node { return allowed }
	return need, err
}

func heaviestTermMet(pod *v1.Pod, node *v1.Node) (terms []v1.NodeSelectorTerm) {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.NodeAffinity == nil {
		return nil
	}
	var heaviest int32
	for _, term := range pod.Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution {
		only := []v1.NodeSelectorTerm{term.Preference}
		if met, _ := nodeaffinity.NewLazyErrorNodeSelector(&v1.NodeSelector{NodeSelectorTerms: only}).Match(node); met && term.Weight > heaviest {
			heaviest, terms = term.Weight, only
		}
	}
	return terms
}
