package mark

import (
	"context"

	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/cycle"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// firstTargets are tried by themselves. One of them mostly settles the matter, and a dry run sorts all that it is given.
const firstTargets = 32

// try answers a trial: where would the pod's replacement go, if its node were drained?
func (p *pass) try(ctx context.Context, trial cshim.Trial) (answer, dryRuns int32, err error) {
	pod := p.pods[trial.Pod]
	profile := p.profiles[pod.Spec.SchedulerName]
	rules := profile.Listers.Resolve(pod, nil).Rules
	p.planned = p.planned[:trial.Planned]
	request := cycle.Replacement{Move: cycle.Move{Pod: pod, Workload: podinfo.WorkloadOf(pod, rules)}, Planned: p.planned}
	// A drained pod takes any node that does not refuse it, as one that moves for its split does. But
	// one that would be moved back from there has found no place.
	if request.Cause = cshim.CauseSplit; restoresSplit(rules) {
		request.Cause = cshim.CauseEmptyNode
	}

	landing, dryRuns, err := p.dryRun(ctx, profile, request, trial.Targets)
	if landing.Node != nil {
		request.To = landing.Node.Name
		p.planned = append(p.planned, request.Move)
		return p.index[request.To], dryRuns, err
	}
	if err != nil || !trial.AsksWhy {
		return cshim.NoRoom, dryRuns, err
	}
	request.Survey = true
	landing, more, err := p.dryRun(ctx, profile, request, trial.Targets)
	if len(landing.Allowed) > 0 {
		return cshim.RoomOnPaper, dryRuns + more, err
	}
	return cshim.NoRoom, dryRuns + more, err
}

// dryRun goes through the targets until one takes the pod or, in a survey, until the stock rules allow one.
func (p *pass) dryRun(ctx context.Context, profile Profile, request cycle.Replacement, targets []int64) (landing cycle.Landing, runs int32, err error) {
	split := min(len(targets), firstTargets)
	for _, part := range [][]int64{targets[:split], targets[split:]} {
		request.Targets = make([]string, len(part))
		for i, target := range part {
			request.Targets[i] = p.nodes[target].Name
		}
		for ; len(request.Targets) > 0; request.Targets = landing.Untried {
			runs++
			err = p.between(ctx, profile, func(nodes []fwk.NodeInfo) (err error) {
				landing, err = profile.DryRun(ctx, nodes, request)
				return err
			})
			if err != nil || landing.Node != nil || len(landing.Allowed) > 0 {
				return landing, runs, err
			}
		}
	}
	return landing, runs, nil
}
