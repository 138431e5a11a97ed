package explain

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/cycle"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/snapshot"
	"plimsoll.dev/plimsoll/internal/kubectl/trial"
	"plimsoll.dev/plimsoll/internal/nodecache"
	"plimsoll.dev/plimsoll/internal/report"
	"plimsoll.dev/plimsoll/internal/simulate/offline"
)

// answer is what one scheduler says of every node.
type answer struct {
	*offline.Decision
	refused map[string]*fwk.Status
	scores  map[string]*fwk.NodePluginScores
}

func askAbout(ctx context.Context, scheduler *trial.Scheduler, pod *v1.Pod) (*answer, *offline.Survey, error) {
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

// comparison is both schedulers' answers about one pod. Its details last until the next comparison.
type comparison struct {
	cluster         *snapshot.Snapshot
	pod             *v1.Pod // as it is in the cluster
	stock, plimsoll *answer
	details         *cycle.Explanation // nil if a stock PreFilter refused the pod outright
	figures         map[string]nodecache.NodeFigures
}

// compare takes a bound pod off its node to ask, and leaves it off: call restore before the next.
func (e *explainer) compare(ctx context.Context, pod *v1.Pod) (c *comparison, err error) {
	c = &comparison{cluster: e.Snapshot, pod: pod}
	if pod.Spec.NodeName != "" {
		if err := e.plimsoll.Remove(pod); err != nil {
			return nil, err
		}
	}
	if c.figures, err = e.plimsoll.Projections(ctx); err != nil {
		return nil, err
	}
	candidate := e.Candidate(pod)
	if c.stock, _, err = askAbout(ctx, e.stock, candidate); err != nil {
		return nil, fmt.Errorf("the scheduler fails on pod %s: %w", pod.Name, err)
	}
	var survey *offline.Survey
	if c.plimsoll, survey, err = askAbout(ctx, e.plimsoll, candidate); err != nil {
		return nil, fmt.Errorf("the scheduler fails on pod %s: %w", pod.Name, err)
	}
	if c.details = cycle.Explain(survey.State); c.details != nil {
		// Once a better node is found, Filter calls a warm one passed over even if it would also refuse it.
		for _, info := range survey.Feasible {
			if name := info.Node().Name; c.details.Refusal(name) != 0 {
				c.plimsoll.refused[name] = report.Refusal(c.details.Refusal(name)).WithPlugin(args.PluginName)
			}
		}
	}
	return c, nil
}

func (e *explainer) restore(c *comparison) error {
	return e.plimsoll.Add(c.pod)
}

// withPod returns a node's requested and projected amounts once the pod is on it, and its size.
func (c *comparison) withPod(node string, r cshim.Resource) (requested, projected, allocatable int64) {
	f := c.figures[node]
	requested, projected = f.Requested[r], f.Projected[r]
	if c.details != nil {
		requested, projected = requested+c.details.Demand.Request[r], projected+c.details.Demand.Estimate[r]
	}
	return requested, projected, f.Allocatable[r]
}

func (c *comparison) requestedShare(node string) float64 {
	requested, _, allocatable := c.withPod(node, cshim.Memory)
	return float64(requested) / float64(max(allocatable, 1))
}

func (c *comparison) requestedPercent(node string) string {
	requested, _, allocatable := c.withPod(node, cshim.Memory)
	return screen.Percent(requested, allocatable)
}

func (c *comparison) projectedPercent(node string, r cshim.Resource) string {
	_, projected, allocatable := c.withPod(node, r)
	return screen.Percent(projected, allocatable)
}
