package move

import (
	"context"
	"math"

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
	Surges   bool   // its replacement would start before it stops
	Empties  bool   // the cause is to empty its node
	Size     cshim.Inherited
}

// Preview is what the planner would do, were it to wait for nothing.
type Preview struct {
	Moves, Blocked []Finding
	Over           []*v1.Node // the nodes that are over their line
	Stays          []Stay     // if it planned for emptying
}

// PreviewOptions say what to plan for, beside what the profile has turned on.
type PreviewOptions struct {
	HotNodes, EmptyNodes, DeleteEmptyDirData bool
	Rebalance                                bool // as if it were every pod's default
	// Only, if it is not empty, is the one node to try to empty. Nothing else is planned.
	Only string
	// Skip, if it is not nil, says which nodes not to try to empty. They are left out of Stays.
	Skip func(node string) bool
	// Progress, if it is not nil, is told of each trial that the planner asks for, and the node that it is about.
	Progress func(node string)
}

// Preview plans every move at once, and makes none. A node that is given pods is not emptied in the
// same plan, so more moves may follow these.
func (pl *Planner) Preview(ctx context.Context, options PreviewOptions) (*Preview, error) {
	pl.everyPodAsks, pl.switches.DeleteEmptyDirData = options.Rebalance, options.DeleteEmptyDirData || pl.Args.Moves.DeleteEmptyDirData
	settings := pl.settings()
	settings.AfterMs, settings.MaxAtOnce, settings.MaxTrials = 0, cshim.Unlimited, math.MaxInt32
	settings.HotNodes |= cshim.FlagOf(options.HotNodes)
	settings.EmptyNodes |= cshim.FlagOf(options.EmptyNodes)
	p, err := pl.begin(ctx, settings)
	if err != nil {
		return nil, err
	}
	defer p.fork.Close()
	defer p.remember()
	p.toTheEnd, p.progress = true, options.Progress
	for i, node := range p.nodes {
		if options.Only != "" && node.Name != options.Only || options.Skip != nil && options.Skip(node.Name) {
			p.Nodes[i].Facts |= cshim.NodeSkipped
		}
	}
	if options.Only == "" {
		err = p.plan(ctx)
	} else {
		err = p.planFor(ctx, cshim.CauseEmptyNode)
	}
	if err != nil {
		return nil, err
	}
	preview := &Preview{}
	for _, move := range p.moves {
		finding := p.finding(move.Pod, move.Cause)
		finding.To, finding.Surges = p.nodes[move.Target].Name, move.Surges.On()
		preview.Moves = append(preview.Moves, finding)
	}
	for _, blocked := range p.allBlocked() {
		finding := p.finding(blocked.Pod, blocked.Cause)
		finding.Obstacle = p.obstacle(blocked).String()
		preview.Blocked = append(preview.Blocked, finding)
	}
	for i, node := range p.nodes {
		if p.Nodes[i].Over != cshim.None {
			preview.Over = append(preview.Over, node)
		}
		if p.Pass.EmptyNodes.On() && p.Nodes[i].Stay != cshim.StayNone && p.Nodes[i].Facts&cshim.NodeSkipped == 0 {
			preview.Stays = append(preview.Stays, p.stay(int32(i)))
		}
	}
	return preview, nil
}

func (p *pass) finding(pod int32, cause cshim.Cause) Finding {
	f := Finding{Pod: p.pods[pod].pod, Cause: causeNames[cause], From: p.nodes[p.Pods[pod].Node].Name, Purpose: p.aim(pod, cause), Size: p.Pods[pod].Size}
	switch cause {
	case cshim.CauseHotNode:
		if !p.switches.HotNodes {
			f.Needs = "moves.hotNodes"
		}
	case cshim.CauseEmptyNode:
		if f.Empties = true; !p.switches.EmptyNodes {
			f.Needs = "moves.emptyNodes with Pack"
		}
	default:
		if !p.Listers.Resolve(f.Pod, nil).Rebalance.On() {
			f.Needs = podinfo.Prefix + `rebalance: "true"`
		}
	}
	return f
}
