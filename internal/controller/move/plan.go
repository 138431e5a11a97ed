package move

import (
	"context"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/cycle"
)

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
		targets, err := p.NextDryRun(cause)
		if len(targets) == 0 {
			return err
		}
		asked := p.Pass.Asked
		landing, err := p.dryRun(ctx, asked.Pod, cause, targets, p.harmless(asked.Pod))
		if err != nil {
			return err
		}
		// Several pods may have to go, so no plan counts on one that its budget would keep.
		if landing.Node != nil && !p.allowed(asked) {
			landing.Node = nil
		}
		p.answer(landing, cause)
	}
}

func (p *pass) answer(landing cycle.Landing, cause cshim.Cause) (planned bool) {
	if landing.Node != nil {
		if target, listed := p.nodeIndex[landing.Node.Name]; listed {
			return p.Answer(target, cause)
		}
	}
	return p.Answer(cshim.None, cause)
}

// dryRun tries a pod's replacement on the eligible targets, as the plan so far would leave them.
func (p *pass) dryRun(ctx context.Context, pod int32, cause cshim.Cause, targets []int64, eligible func(*v1.Node) bool) (landing cycle.Landing, err error) {
	request := cycle.Replacement{Move: p.leaving(pod), Cause: cause, Planned: p.planned()}
	for _, i := range targets {
		if eligible(p.nodes[i]) {
			request.Targets = append(request.Targets, p.nodes[i].Name)
		}
	}
	for more := true; more; more = len(request.Targets) > 0 {
		if err = p.between(ctx, func(nodes []fwk.NodeInfo) (err error) { landing, err = p.env.DryRun(ctx, nodes, request); return err }); err != nil {
			return landing, err
		}
		if request.Targets = landing.Untried; p.refusals[pod] == "" {
			p.refusals[pod] = landing.Refusal
		}
	}
	return landing, nil
}

func (p *pass) planned() (moves []cycle.Move) {
	for _, move := range p.Moves() {
		planned := p.leaving(move.Pod)
		planned.To = p.nodes[move.Target].Name
		moves = append(moves, planned)
	}
	return moves
}

func (p *pass) leaving(pod int32) cycle.Move {
	return cycle.Move{Pod: p.pods[pod].pod, Workload: p.pods[pod].key}
}

// demandOf is what a replacement asks of a node, were it to grow as large as the pod is now.
func (p *pass) demandOf(pod int32, landing cycle.Landing) cshim.Demand {
	for r, need := range p.Pods[pod].Need {
		landing.Demand.Estimate[r] = max(landing.Demand.Estimate[r], need)
	}
	return landing.Demand
}
