package explain

import (
	"context"
	"errors"
	"fmt"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/cycle"
	"plimsoll.dev/plimsoll/internal/dryrun"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/snapshot"
	"plimsoll.dev/plimsoll/internal/kubectl/trial"
	"plimsoll.dev/plimsoll/internal/nodecache"
)

// answer is what one scheduler says of every node.
type answer struct {
	*dryrun.Decision
	refused map[string]*fwk.Status
	scores  map[string]*fwk.NodePluginScores
}

func askAbout(ctx context.Context, scheduler *trial.Scheduler, pod *v1.Pod) (*answer, *dryrun.Survey, error) {
	decision, err := scheduler.Decide(ctx, pod)
	if err != nil {
		return nil, nil, err
	}
	survey, err := scheduler.Survey(ctx, pod)
	if err != nil {
		return nil, nil, err
	}
	a := &answer{Decision: decision, refused: survey.Refused, scores: map[string]*fwk.NodePluginScores{}}
	for i := range decision.Scores {
		a.scores[decision.Scores[i].Name] = &decision.Scores[i]
	}
	return a, survey, nil
}

// hearing is both schedulers' answers about one pod. Its account lasts until the next hearing.
type hearing struct {
	cluster         *snapshot.Snapshot
	pod             *v1.Pod // as it is in the cluster
	stock, plimsoll *answer
	account         *cycle.Explanation // nil if a stock PreFilter refused the pod outright
	figures         map[string]nodecache.NodeFigures
}

// hear takes a bound pod off its node to ask, and leaves it off: call restore before the next.
func (e *explainer) hear(ctx context.Context, pod *v1.Pod) (h *hearing, err error) {
	h = &hearing{cluster: e.Snapshot, pod: pod}
	if pod.Spec.NodeName != "" {
		if err := errors.Join(e.stock.Remove(pod), e.plimsoll.Remove(pod)); err != nil {
			return nil, err
		}
	}
	if h.figures, err = e.plimsoll.Projections(ctx); err != nil {
		return nil, err
	}
	candidate := e.Candidate(pod)
	if h.stock, _, err = askAbout(ctx, e.stock, candidate); err != nil {
		return nil, fmt.Errorf("the scheduler fails on pod %s: %w", pod.Name, err)
	}
	var survey *dryrun.Survey
	if h.plimsoll, survey, err = askAbout(ctx, e.plimsoll, candidate); err != nil {
		return nil, fmt.Errorf("the scheduler fails on pod %s: %w", pod.Name, err)
	}
	h.account = cycle.Explain(survey.State)
	return h, nil
}

func (e *explainer) restore(h *hearing) error {
	return errors.Join(e.stock.Add(h.pod), e.plimsoll.Add(h.pod))
}

// withPod returns a node's requested and projected amounts once the pod is on it, and its size.
func (h *hearing) withPod(node string, r cshim.Resource) (requested, projected, allocatable int64) {
	f := h.figures[node]
	requested, projected = f.Requested[r], f.Projected[r]
	if h.account != nil {
		requested, projected = requested+h.account.Demand.Request[r], projected+h.account.Demand.Estimate[r]
	}
	return requested, projected, f.Allocatable[r]
}

func (h *hearing) requestedShare(node string) float64 {
	requested, _, allocatable := h.withPod(node, cshim.Memory)
	return float64(requested) / float64(max(allocatable, 1))
}

func (h *hearing) requestedPercent(node string) string {
	requested, _, allocatable := h.withPod(node, cshim.Memory)
	return screen.Percent(requested, allocatable)
}

func (h *hearing) projectedPercent(node string, r cshim.Resource) string {
	_, projected, allocatable := h.withPod(node, r)
	return screen.Percent(projected, allocatable)
}
