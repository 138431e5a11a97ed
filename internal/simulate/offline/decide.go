package offline

import (
	"context"
	"errors"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// Decision is the outcome of one scheduling cycle.
type Decision struct {
	Pod     *v1.Pod
	Node    string              // empty if no node takes the pod
	Refusal *framework.FitError // why not; nil in a cluster with no nodes
	// Scores has the nodes that were scored, in no order. A lone feasible node is not scored.
	Scores []fwk.NodePluginScores
	State  fwk.CycleState
}

// Decide runs the scheduling algorithm for an unbound pod, and nothing else: this is the call to
// time. A pod that fits nowhere is no error.
func (s *Scheduler) Decide(ctx context.Context, pod *v1.Pod) (*Decision, error) {
	state, err := s.beginCycle(ctx)
	if err != nil {
		return nil, err
	}
	info, err := framework.NewPodInfo(pod)
	if err != nil {
		return nil, err
	}
	watched := &scoreWatcher{Framework: s.profile, settleTies: s.repeatable}
	result, err := s.upstream.SchedulePod(ctx, watched, state, &framework.QueuedPodInfo{PodInfo: info})
	decision := &Decision{Pod: pod, Node: result.SuggestedHost, Scores: watched.scores, State: state}
	if err != nil && !errors.As(err, &decision.Refusal) && !errors.Is(err, scheduler.ErrNoNodesAvailable) {
		return nil, err
	}
	return decision, nil
}

// Commit acts on the latest decision. It assumes the pod on its node, runs Reserve, and returns
// the bound copy that the scheduler now sees. For a refused pod it runs PostFilter and returns nil.
func (s *Scheduler) Commit(ctx context.Context, d *Decision) (*v1.Pod, error) {
	if d.Node == "" {
		if d.Refusal != nil {
			// As upstream does, carry on whatever the status.
			s.profile.RunPostFilterPlugins(ctx, d.State, d.Pod, d.Refusal.Diagnosis.NodeToStatus)
		}
		return nil, nil
	}
	logger := klog.FromContext(ctx)
	bound := d.Pod.DeepCopy()
	bound.Spec.NodeName = d.Node
	if err := s.upstream.Cache.AssumePod(logger, bound); err != nil {
		return nil, err
	}
	if status := s.profile.RunReservePluginsReserve(ctx, d.State, bound, d.Node); !status.IsSuccess() {
		s.profile.RunReservePluginsUnreserve(ctx, d.State, bound, d.Node)
		return nil, errors.Join(status.AsError(), s.upstream.Cache.ForgetPod(logger, bound))
	}
	return bound, s.Add(bound)
}

// Place is Decide and then Commit.
func (s *Scheduler) Place(ctx context.Context, pod *v1.Pod) (*Decision, error) {
	decision, err := s.Decide(ctx, pod)
	if err != nil {
		return nil, err
	}
	_, err = s.Commit(ctx, decision)
	return decision, err
}

// Nodes brings the scheduler's snapshot up to date, and lists it.
func (s *Scheduler) Nodes(ctx context.Context) ([]fwk.NodeInfo, error) {
	if err := s.upstream.Cache.UpdateSnapshot(klog.FromContext(ctx), s.snapshot); err != nil {
		return nil, err
	}
	return s.snapshot.NodeInfos().List()
}

// BetweenCycles calls run on an up-to-date snapshot, as the real scheduler's loop does for a plugin.
func (s *Scheduler) BetweenCycles(ctx context.Context, run func([]fwk.NodeInfo) error) error {
	nodes, err := s.Nodes(ctx)
	if err != nil {
		return err
	}
	return run(nodes)
}

func (s *Scheduler) beginCycle(ctx context.Context) (fwk.CycleState, error) {
	state := framework.NewCycleState()
	state.Write(framework.PodsToActivateKey, framework.NewPodsToActivate())
	return state, s.upstream.Cache.UpdateSnapshot(klog.FromContext(ctx), s.snapshot)
}

// scoreWatcher keeps the scores that upstream would throw away.
type scoreWatcher struct {
	framework.Framework
	settleTies bool
	scores     []fwk.NodePluginScores
}

func (w *scoreWatcher) RunScorePlugins(ctx context.Context, state fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo) ([]fwk.NodePluginScores, *fwk.Status) {
	scores, status := w.Framework.RunScorePlugins(ctx, state, pod, nodes)
	if w.settleTies && len(scores) > 0 {
		best := &scores[0]
		for i := range scores {
			if s := &scores[i]; s.TotalScore > best.TotalScore || s.TotalScore == best.TotalScore && s.Name < best.Name {
				best = s
			}
		}
		best.Randomizer = 1
	}
	w.scores = scores
	return scores, status
}
