package move

import (
	"context"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// Finding is a pod that would move, or that should and cannot.
type Finding struct {
	Pod      *v1.Pod
	Cause    string // as in the metric
	From, To string // To is empty for a pod that cannot move
	Purpose  string // continues "to ..."
	Obstacle string // continues "but ..."
	Needs    string // the setting that would turn the move on, if it is off
}

// Preview is what the planner would do, were it to wait for nothing.
type Preview struct {
	Moves, Blocked []Finding
	Over           []*v1.Node // the nodes that are over their line
	Partial        bool       // there was more to examine than one pass allows
}

// PreviewOptions say what to plan for, beside hot nodes and what is turned on.
type PreviewOptions struct {
	EmptyNodes bool
	Rebalance  bool // as if it were every pod's default
	// Evictable says whether the pod's disruption budgets allow an eviction.
	Evictable func(*v1.Pod) bool
}

// Preview plans every move at once, and makes none.
func (pl *Planner) Preview(ctx context.Context, between Between, options PreviewOptions) (*Preview, error) {
	settings := pl.settings()
	settings.AfterMs, settings.MaxAtOnce = 0, cshim.Unlimited
	settings.HotNodes, settings.EmptyNodes = cshim.FlagOf(true), cshim.FlagOf(options.EmptyNodes || pl.env.Args.Moves.EmptyNodes)
	settings.Pack |= cshim.FlagOf(options.EmptyNodes)
	pl.everyPodAsks = options.Rebalance
	p, err := pl.begin(ctx, between, settings, nil)
	if err != nil {
		return nil, err
	}
	p.toTheEnd = true
	p.allowed = func(move cshim.Move) bool {
		allowed := options.Evictable(p.pods[move.Pod].pod)
		if !allowed {
			p.Record(move, cshim.OverBudget)
		}
		return allowed
	}
	if err := p.plan(ctx); err != nil {
		return nil, err
	}
	preview := &Preview{Partial: p.Pass.CutShort.On()}
	for _, move := range p.Moves() {
		if !options.Evictable(p.pods[move.Pod].pod) {
			p.blocked = append(p.blocked, cshim.Blocked{Pod: move.Pod, Cause: move.Cause, Blocker: cshim.BlockerBudget})
			continue
		}
		finding := p.finding(move.Pod, move.Cause)
		finding.To = p.nodes[move.Target].Name
		preview.Moves = append(preview.Moves, finding)
	}
	for _, blocked := range p.allBlocked() {
		finding := p.finding(blocked.Pod, blocked.Cause)
		finding.Obstacle = p.obstacle(blocked)
		preview.Blocked = append(preview.Blocked, finding)
	}
	for i, node := range p.nodes {
		if p.Nodes[i].Over != cshim.None {
			preview.Over = append(preview.Over, node)
		}
	}
	return preview, nil
}

func (p *pass) finding(pod int32, cause cshim.Cause) Finding {
	f := Finding{Pod: p.pods[pod].pod, Cause: causeNames[cause], From: p.nodes[p.Pods[pod].Node].Name, Purpose: p.aim(pod, cause)}
	switch cause {
	case cshim.CauseHotNode:
		if !p.env.Args.Moves.HotNodes {
			f.Needs = "moves.hotNodes"
		}
	case cshim.CauseEmptyNode:
		if !p.env.Args.Moves.EmptyNodes {
			f.Needs = "moves.emptyNodes with Pack"
		}
	default:
		if !p.env.Listers.Resolve(f.Pod, nil).Rebalance.On() {
			f.Needs = podinfo.Prefix + `rebalance: "true"`
		}
	}
	return f
}
