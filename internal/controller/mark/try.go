package mark

import (
	"context"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/simulate"
)

// try answers a trial: where would the pod's replacement go, if its node were drained?
func (p *pass) try(ctx context.Context, trial cshim.Trial) (answer, dryRuns int32, err error) {
	pod := p.pods[trial.Pod]
	move := simulate.Move{Pod: pod, Env: p.profiles[pod.Spec.SchedulerName].Env}
	p.fork.Revert(int(trial.Planned))
	p.rank(trial.Targets)
	// A pod that would be moved back from another pool has found no place there.
	if rules := move.Env.Listers.Resolve(pod, nil).Rules; restoresSplit(rules) {
		own := podinfo.PoolOf(p.nodes[p.index[pod.Spec.NodeName]], rules)
		for _, i := range trial.Targets {
			if podinfo.PoolOf(p.nodes[i], rules) != own {
				p.targets.Ranks[i] = cshim.Closed
			}
		}
	}
	landing, err := p.fork.Place(ctx, move, &p.targets)
	if landing.Node != nil {
		move.Size.Use = landing.Demand.Estimate // a drain starts all the pods at once
		p.fork.Make(move, landing.Node.Name)
		return p.index[landing.Node.Name], 1, err
	}
	if err != nil || !trial.AsksWhy {
		return cshim.NoRoom, 1, err
	}
	p.rank(trial.Targets)
	allowed, err := p.fork.Allowed(ctx, move, &p.targets, 1)
	if len(allowed) > 0 {
		return cshim.RoomOnPaper, 2, err
	}
	return cshim.NoRoom, 2, err
}

func (p *pass) rank(inOrder []int64) {
	for i := range p.targets.Ranks {
		p.targets.Ranks[i] = cshim.Closed
	}
	for rank, i := range inOrder {
		p.targets.Ranks[i] = int32(rank)
	}
}
