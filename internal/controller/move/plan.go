package move

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/cycle"
	"plimsoll.dev/plimsoll/internal/simulate"
)

type plannedMove struct {
	cshim.Move
	demand cshim.Demand // of the replacement
}

// plan has the causes take their turns at the gate, the most urgent first.
func (p *pass) plan(ctx context.Context) error {
	if err := p.planFor(ctx, cshim.CauseHotNode); err != nil {
		return err
	}
	if err := p.planRepairs(ctx); err != nil {
		return err
	}
	return p.planFor(ctx, cshim.CauseEmptyNode)
}

// planFor answers C's questions about hot or spare nodes.
func (p *pass) planFor(ctx context.Context, cause cshim.Cause) error {
	for {
		asked, err := p.AskMove(cause)
		p.moves = p.moves[:p.Pass.MoveCount]
		p.fork.Revert(p.underWay + len(p.moves))
		if !asked {
			return err
		}
		p.closeHarmful(p.Pass.Asked.Pod)
		if _, err := p.answer(ctx, cause); err != nil {
			return err
		}
	}
}

func (p *pass) moveOf(pod int32, cause cshim.Cause) simulate.Move {
	return simulate.Move{Pod: p.pods[pod].pod, Env: p.Env, Size: p.Pods[pod].Size, Cause: cause}
}

// answer places the replacement of the pod that C has asked about, as the plan so far would leave the cluster.
func (p *pass) answer(ctx context.Context, cause cshim.Cause) (planned bool, err error) {
	move := p.Pass.Asked
	trial := p.moveOf(move.Pod, cause)
	trial.CPUMarginBp = p.Pass.CPUMarginBp
	if p.progress != nil {
		p.progress(trial.Pod.Spec.NodeName)
	}
	landing, err := p.fork.Place(ctx, trial, &p.targets)
	if err == nil && landing.Node != nil && move.Surges.On() && heedsOtherPods(trial.Pod) {
		landing, move.Surges, err = p.placeBeside(ctx, trial, landing)
	}
	if err != nil {
		return false, err
	}
	if p.landings[move.Pod], move.Cause = landing, cause; landing.Node != nil {
		move.Target, move.Cause = p.indexOf(landing.Node.Name), landing.Serves
		if p.Pass.InEarnest.On() {
			p.check(&move)
		}
	}
	if !p.Answer(move) {
		return false, nil
	}
	p.moves = append(p.moves, plannedMove{move, landing.Demand})
	p.fork.Make(trial, landing.Node.Name)
	return true, nil
}

// placeBeside is for a pod whose own hard rules may keep its replacement from running beside it. It
// looks for a node where that is not so, and failing that leaves the move as it is, with no surge.
func (p *pass) placeBeside(ctx context.Context, trial simulate.Move, first cycle.Landing) (cycle.Landing, cshim.Flag, error) {
	beside := trial
	beside.Beside = true
	allowed, err := p.fork.Allowed(ctx, beside, only(first.Node), 1)
	if len(allowed) > 0 || err != nil {
		return first, cshim.FlagOf(true), err
	}
	ranks := slices.Clone(p.Ranks)
	if allowed, err = p.fork.Allowed(ctx, beside, &p.targets, len(p.nodes)); err != nil {
		return first, 0, err
	}
	for i := range p.Ranks {
		p.Ranks[i] = cshim.Closed
	}
	for _, node := range allowed {
		p.Ranks[p.nodeIndex[node.Name]] = ranks[p.nodeIndex[node.Name]]
	}
	if landing, err := p.fork.Place(ctx, trial, &p.targets); landing.Node != nil || err != nil {
		return landing, cshim.FlagOf(true), err
	}
	return first, 0, nil
}

// lastTrial is a planned move's last, on the cluster as it is when the move starts. A target may have had
// room for it only beside the requests of a pod that is still to come, so the peaks are checked again.
func (p *pass) lastTrial(move cshim.Move) simulate.Move {
	trial := p.moveOf(move.Pod, cshim.CauseUnknown)
	if trial.Beside = move.Surges.On(); move.Cause == cshim.CauseHotNode || move.Cause == cshim.CauseEmptyNode {
		trial.Cause = move.Cause
	}
	return trial
}

func only(node *v1.Node) *cycle.Targets {
	return &cycle.Targets{Nodes: []*v1.Node{node}, Ranks: []int32{0}}
}

// check records what would keep a move from being made, since several pods may have to go and no plan
// may count on one that will not. It asks nothing while another pod of the workload is moving: that
// one has the budget for now.
func (p *pass) check(move *cshim.Move) {
	pod, w := p.pods[move.Pod].pod, p.Pods[move.Pod].Workload
	if p.Workloads[w].History.MovedMs > 0 {
		return
	}
	if p.vet != nil {
		p.vet(move)
	}
	if slices.ContainsFunc(p.namespaceOf(pod).budgetsOf(pod), func(b *budget) bool { return !b.allows(move.Surges.On()) }) {
		p.workloads[w].refusal = ""
		p.Record(*move, cshim.MoveOverBudget)
	}
}
