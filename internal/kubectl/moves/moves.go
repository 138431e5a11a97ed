// Package moves lists what the scheduler's move planner would do with a snapshot.
package moves

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"plimsoll.dev/plimsoll/internal/controller/move"
	"plimsoll.dev/plimsoll/internal/kubectl/rules"
	"plimsoll.dev/plimsoll/internal/kubectl/setup"
	"plimsoll.dev/plimsoll/internal/kubectl/trial"
)

// Options say what to plan for, beside hot nodes and what the profile has turned on.
type Options struct {
	EmptyNodes bool
	Rebalance  bool   // as if it were every pod's default
	Namespace  string // whose pods to list, or empty for all
	Budgets    []policyv1.PodDisruptionBudget
}

// Move is a pod that would move, or that should and cannot.
type Move struct {
	Namespace string `json:"namespace"`
	Pod       string `json:"pod"`
	Cause     string `json:"cause"`
	From      string `json:"from"`
	To        string `json:"to,omitempty"`
	Purpose   string `json:"purpose"`
	Obstacle  string `json:"obstacle,omitempty"`
	// Needs is the setting without which the scheduler would not make the move.
	Needs string `json:"needs,omitempty"`
}

// Result is the plan.
type Result struct {
	Moves            []Move   `json:"moves"`
	CannotMove       []Move   `json:"cannotMove"`
	NodesOverTheLine []string `json:"nodesOverTheLine"`

	options Options
}

// Plan runs the planner of each profile that has pods.
func Plan(ctx context.Context, world *trial.World, options Options) (*Result, error) {
	if err := world.NeedNodes(); err != nil {
		return nil, err
	}
	result := &Result{Moves: []Move{}, CannotMove: []Move{}, NodesOverTheLine: []string{}, options: options}
	assumeReadiness(world)
	for _, profile := range adopt(world) {
		if err := result.add(ctx, world, profile); err != nil {
			return nil, err
		}
	}
	slices.Sort(result.NodesOverTheLine)
	result.NodesOverTheLine = slices.Compact(result.NodesOverTheLine)
	return result, nil
}

// adopt gives the default scheduler's pods to Plimsoll, and returns the profiles to run.
func adopt(world *trial.World) []*setup.Profile {
	var profiles []*setup.Profile
	names := world.Setup.Names()
	for _, pod := range world.Pods {
		name := cmp.Or(pod.Spec.SchedulerName, v1.DefaultSchedulerName)
		if !rules.IsDefault(name) && !slices.Contains(names, name) {
			continue
		}
		profile := world.Setup.For(name)
		if !slices.Contains(profiles, profile) {
			profiles = append(profiles, profile)
		}
		if pod.Spec.SchedulerName = profile.SchedulerName; name != profile.SchedulerName {
			world.Note("Only a Plimsoll profile's own pods move. Here the default scheduler's pods count as its own too.")
		}
	}
	if len(profiles) == 0 {
		return []*setup.Profile{world.Setup.For("")}
	}
	return profiles
}

// assumeReadiness is for a file written by hand, or by a release that kept less of a pod.
func assumeReadiness(world *trial.World) {
	if slices.ContainsFunc(world.Pods, func(pod *v1.Pod) bool { return podutil.GetPodReadyCondition(pod.Status) != nil }) {
		return
	}
	for _, pod := range world.Pods {
		if pod.Spec.NodeName != "" && pod.Status.Phase != v1.PodPending {
			pod.Status.Conditions = append(pod.Status.Conditions, v1.PodCondition{Type: v1.PodReady, Status: v1.ConditionTrue})
			world.Note("The file does not say which pods are ready, so all that run are taken to be. It may also lack the volumes and annotations that keep a pod from moving.")
		}
	}
}

func (r *Result) add(ctx context.Context, world *trial.World, profile *setup.Profile) error {
	s, err := world.Plimsoll(ctx, profile.SchedulerName, trial.EveryNode)
	if err != nil {
		return err
	}
	preview, err := move.NewPlanner(&s.Plimsoll.Env).Preview(ctx, s.BetweenCycles, move.PreviewOptions{
		EmptyNodes: r.options.EmptyNodes, Rebalance: r.options.Rebalance, Evictable: r.options.evictable,
	})
	if err != nil {
		return fmt.Errorf("profile %s: %w", profile.SchedulerName, err)
	}
	r.Moves, r.CannotMove = r.list(r.Moves, preview.Moves), r.list(r.CannotMove, preview.Blocked)
	for _, node := range preview.Over {
		r.NodesOverTheLine = append(r.NodesOverTheLine, node.Name)
	}
	if preview.Partial {
		world.Note("The cluster is too large for one pass of the planner, so more may follow these moves.")
	}
	return nil
}

func (r *Result) list(moves []Move, findings []move.Finding) []Move {
	for _, f := range findings {
		if r.options.Namespace == "" || f.Pod.Namespace == r.options.Namespace {
			moves = append(moves, Move{f.Pod.Namespace, f.Pod.Name, f.Cause, f.From, f.To, f.Purpose, f.Obstacle, f.Needs})
		}
	}
	return moves
}

// evictable answers as the Eviction API would for a ready pod. It refuses one that two budgets cover.
func (o *Options) evictable(pod *v1.Pod) bool {
	covered := false
	for i := range o.Budgets {
		budget := &o.Budgets[i]
		if budget.Namespace != pod.Namespace {
			continue
		}
		if selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector); err == nil && selector.Matches(labels.Set(pod.Labels)) {
			if covered || budget.Status.DisruptionsAllowed == 0 {
				return false
			}
			covered = true
		}
	}
	return true
}
