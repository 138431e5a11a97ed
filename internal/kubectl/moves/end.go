package moves

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/controller/move"
	"plimsoll.dev/plimsoll/internal/kubectl/rules"
	"plimsoll.dev/plimsoll/internal/kubectl/setup"
	"plimsoll.dev/plimsoll/internal/kubectl/trial"
	"plimsoll.dev/plimsoll/internal/nodecache"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/simulate"
	"plimsoll.dev/plimsoll/internal/usage"
)

// maxRounds is far more than any cluster needs. It ends rules that would keep undoing each other's moves.
const maxRounds = 32

// Ending is where the scheduler's move planner would come to rest.
type Ending struct {
	Moves   []move.Finding // in order; a pod may move twice
	Blocked []move.Finding
	Over    []string    // the nodes that are over their line at the start
	Stays   []move.Stay // with emptying: each node that is still in use at the end
	// World is the cluster after the moves.
	World    *trial.World
	Figures  map[string]nodecache.NodeFigures // of its nodes
	CutShort bool                             // by maxRounds
}

// runner is one profile's planner, on a scheduler of its own.
type runner struct {
	*trial.Scheduler
	planner *move.Planner
	options move.PreviewOptions
	// noRoom has the nodes whose pods found no room. Emptying other nodes makes none, so they are not tried again.
	noRoom map[string]move.Stay
}

// ToTheEnd runs the planner of each profile that has pods, makes its moves on a copy of the world,
// and goes on until there are no more. With options.EmptyNodes every profile packs.
func ToTheEnd(ctx context.Context, world *trial.World, options move.PreviewOptions) (*Ending, error) {
	ctx, stop := context.WithCancel(ctx) // which frees the schedulers
	defer stop()
	e := &Ending{World: world.Copy()}
	AssumeReadiness(e.World)
	var runners []runner
	for _, profile := range Adopt(e.World) {
		s, err := e.World.Planning(ctx, profile.SchedulerName, options.EmptyNodes)
		if err != nil {
			return nil, err
		}
		cluster := simulate.Cluster{Env: &s.Plimsoll.Env, Between: s.BetweenCycles, Private: true}
		runners = append(runners, runner{s, move.NewPlanner(cluster), options, map[string]move.Stay{}})
	}
	for round, moved := 0, true; moved; round++ {
		var err error
		if e.CutShort = round == maxRounds; e.CutShort {
			break
		}
		if moved, err = e.playRound(ctx, runners, round == 0); err != nil {
			return nil, err
		}
		moved = moved && options.Only == ""
	}
	world.Merge(e.World)
	var err error
	e.Figures, err = runners[0].Projections(ctx)
	return e, err
}

func (e *Ending) playRound(ctx context.Context, runners []runner, first bool) (moved bool, err error) {
	ofProfile := func(pod *v1.Pod) bool {
		return slices.ContainsFunc(runners, func(r runner) bool { return r.Profile.SchedulerName == pod.Spec.SchedulerName })
	}
	e.Blocked = nil
	stays := map[string]move.Stay{}
	for _, r := range runners {
		preview, err := r.preview(ctx)
		if err != nil {
			return false, fmt.Errorf("profile %s: %w", r.Profile.SchedulerName, err)
		}
		// A pod of another profile is that profile's to speak of.
		ofOther := func(pod *v1.Pod) bool {
			return pod != nil && pod.Spec.SchedulerName != r.Profile.SchedulerName && ofProfile(pod)
		}
		e.Blocked = append(e.Blocked, slices.DeleteFunc(preview.Blocked, func(f move.Finding) bool { return ofOther(f.Pod) })...)
		for _, stay := range preview.Stays {
			if _, told := stays[stay.Node.Name]; !ofOther(stay.Pod) {
				stays[stay.Node.Name] = stay
			} else if !told {
				stay.Reason = move.Reason{Code: "OtherScheduler", Why: "it belongs to another profile than the one that would empty its node"}
				stays[stay.Node.Name] = stay
			}
		}
		for _, node := range preview.Over {
			if first && !slices.Contains(e.Over, node.Name) {
				e.Over = append(e.Over, node.Name)
			}
		}
		if err := e.carryOut(ctx, runners, r, preview.Moves); err != nil {
			return false, err
		}
		moved = moved || len(preview.Moves) > 0
		if slices.ContainsFunc(preview.Moves, func(m move.Finding) bool { return !m.Empties }) {
			for _, other := range runners {
				clear(other.noRoom)
			}
		}
	}
	e.Stays = slices.SortedFunc(maps.Values(stays), func(a, b move.Stay) int { return cmp.Compare(a.Node.Name, b.Node.Name) })
	return moved, nil
}

func (r runner) preview(ctx context.Context) (*move.Preview, error) {
	r.options.Skip = func(node string) bool { return r.noRoom[node].Node != nil }
	preview, err := r.planner.Preview(ctx, r.options)
	if err != nil {
		return nil, err
	}
	preview.Stays = slices.AppendSeq(preview.Stays, maps.Values(r.noRoom))
	for _, stay := range preview.Stays {
		if stay.Code == "NoRoom" {
			r.noRoom[stay.Node.Name] = stay
		}
	}
	return preview, nil
}

// carryOut takes each pod to its new node with its figures, as if it had long run there.
func (e *Ending) carryOut(ctx context.Context, runners []runner, mover runner, moves []move.Finding) error {
	if len(moves) == 0 {
		return nil
	}
	e.Moves = append(e.Moves, moves...)
	if sample := e.World.Usage; sample != nil {
		e.World.Usage = &usage.Sample{Nodes: maps.Clone(sample.Nodes), Pods: sample.Pods}
	}
	for _, m := range moves {
		pod := *m.Pod
		// The trial found room for the replacement's requests, so those are what the new node is given.
		if made := simulate.Replacement(&mover.Plimsoll.Env, m.Pod); !podinfo.SameRequests(made, m.Pod) {
			pod = *podinfo.WithOwnRequests(m.Pod)
			pod.Annotations, pod.Spec.InitContainers, pod.Spec.Containers = made.Annotations, made.Spec.InitContainers, made.Spec.Containers
		}
		pod.Spec.NodeName = m.To
		e.World.ReplacePod(&pod)
		Shift(e.World, e.World.Node(m.From), m.Size.Use, -1)
		Shift(e.World, e.World.Node(m.To), m.Size.Use, 1)
		for _, r := range runners {
			if err := cmp.Or(r.Remove(m.Pod), r.Add(&pod)); err != nil {
				return err
			}
		}
	}
	for _, r := range runners {
		if r.Plimsoll.History != nil && e.World.Usage != nil {
			// The pods must be on their new nodes before the figures that have them there.
			if _, err := r.Projections(ctx); err != nil {
				return err
			}
			r.Plimsoll.Nodes.TakeSample(e.World.Usage)
		}
	}
	return nil
}

// Shift adds a pod's use to a node's figure, or with a sign of -1 takes it off. The world must have a sample of its own.
func Shift(world *trial.World, node *v1.Node, use cshim.Amounts, sign int64) {
	if figure := world.Usage.Node(node); figure.AtMillis > 0 {
		// A node's figure of nothing would be taken for a fault in the source.
		figure.MemoryBytes, figure.CPUMillis = max(figure.MemoryBytes+sign*use[cshim.Memory], 1), max(figure.CPUMillis+sign*use[cshim.CPU], 0)
		world.Usage.Nodes[node.Name] = figure
	}
}

// Adopts says whether a pod is Plimsoll's, or is the default scheduler's and has not opted out.
func Adopts(world *trial.World, pod *v1.Pod) bool {
	name := cmp.Or(pod.Spec.SchedulerName, v1.DefaultSchedulerName)
	return world.Setup.Has(name) || rules.IsDefault(name) && !podinfo.OptsOut(pod)
}

// Adopt gives those pods to Plimsoll, and returns the profiles to run.
func Adopt(world *trial.World) []*setup.Profile {
	var profiles []*setup.Profile
	for i, pod := range world.Pods {
		if !Adopts(world, pod) {
			continue
		}
		name := cmp.Or(pod.Spec.SchedulerName, v1.DefaultSchedulerName)
		profile := world.Setup.For(name)
		if !slices.Contains(profiles, profile) {
			profiles = append(profiles, profile)
		}
		if pod.Spec.SchedulerName != profile.SchedulerName {
			world.Pods[i] = new(*pod)
			world.Pods[i].Spec.SchedulerName = profile.SchedulerName
		}
		if name != profile.SchedulerName {
			world.Note("Only a Plimsoll profile's own pods move. Here the default scheduler's pods count as its own too.")
		}
	}
	if len(profiles) == 0 {
		return []*setup.Profile{world.Setup.For("")}
	}
	return profiles
}

// AssumeReadiness is for a file written by hand, or by a release that kept less of a pod.
func AssumeReadiness(world *trial.World) {
	if slices.ContainsFunc(world.Pods, func(pod *v1.Pod) bool { return podutil.GetPodReadyCondition(pod.Status) != nil }) {
		return
	}
	for i, pod := range world.Pods {
		if pod.Spec.NodeName != "" && pod.Status.Phase != v1.PodPending {
			world.Pods[i] = new(*pod)
			world.Pods[i].Status.Conditions = append(slices.Clip(pod.Status.Conditions), v1.PodCondition{Type: v1.PodReady, Status: v1.ConditionTrue})
			world.Note("The file does not say which pods are ready, so all that run are taken to be. It may also lack the volumes and annotations that keep a pod from moving.")
		}
	}
}
