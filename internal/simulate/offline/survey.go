package offline

import (
	"context"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/internal/args"
)

// Survey is what a profile's filters say of every node, with no sampling and no shortlist.
type Survey struct {
	Pod      *v1.Pod
	Feasible []fwk.NodeInfo
	Refused  map[string]*fwk.Status // by node: the first filter that said no
	State    fwk.CycleState
}

// Survey filters every node for an unbound pod. It changes nothing, and holds until the next cycle.
func (s *Scheduler) Survey(ctx context.Context, pod *v1.Pod) (*Survey, error) {
	state, err := s.beginCycle(ctx)
	if err != nil {
		return nil, err
	}
	nodes, err := s.snapshot.NodeInfos().List()
	if err != nil {
		return nil, err
	}
	survey := &Survey{Pod: pod, Refused: map[string]*fwk.Status{}, State: state}
	// A stock plugin that narrows in PreFilter refuses the same nodes in Filter, and there says why.
	_, everywhere, _ := s.profile.RunPreFilterPlugins(ctx, state, pod)
	for _, node := range nodes {
		status := everywhere
		if status.IsSuccess() {
			status = s.profile.RunFilterPluginsWithNominatedPods(ctx, state, pod, node)
		}
		switch {
		case status.IsSuccess() || status.Message() == args.PassedOver:
			survey.Feasible = append(survey.Feasible, node)
		case status.IsRejected():
			survey.Refused[node.Node().Name] = status
		default:
			return nil, status.AsError()
		}
	}
	return survey, nil
}

// Score runs the score plugins over some of the latest survey's feasible nodes, in their order.
func (s *Scheduler) Score(ctx context.Context, survey *Survey, nodes []fwk.NodeInfo) ([]fwk.NodePluginScores, error) {
	if len(nodes) == 0 {
		return nil, nil
	}
	if status := s.profile.RunPreScorePlugins(ctx, survey.State, survey.Pod, nodes); !status.IsSuccess() {
		return nil, status.AsError()
	}
	scores, status := s.profile.RunScorePlugins(ctx, survey.State, survey.Pod, nodes)
	return scores, status.AsError()
}
