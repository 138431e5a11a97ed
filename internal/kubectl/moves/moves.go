// Package moves lists what the scheduler's move planner would do with a snapshot.
package moves

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"plimsoll.dev/plimsoll/internal/controller/move"
	"plimsoll.dev/plimsoll/internal/kubectl/trial"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// Options say what to plan for, beside hot nodes and what the profile has turned on.
type Options struct {
	move.PreviewOptions
	Namespace string // whose pods to list, or empty for all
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
	// ReplacementFirst says that the pod would serve until its replacement is available.
	ReplacementFirst bool `json:"replacementFirst,omitempty"`
	// Needs is the setting without which the scheduler would not make the move.
	Needs string `json:"needs,omitempty"`
}

// Stay is a node that would still be in use once every spare one has been emptied.
type Stay struct {
	Node   string `json:"node"`
	Reason string `json:"reason"`
	// Pod is the first that keeps it, as namespace/name. If there is one, Why is about that pod.
	Pod string `json:"pod,omitempty"`
	// PodArrives says that the pod is not there yet.
	PodArrives bool   `json:"podArrives,omitempty"`
	Why        string `json:"why"`
	Remedy     string `json:"remedy,omitempty"`
	// HasRoomElsewhere says that its pods would all fit on other nodes.
	HasRoomElsewhere bool `json:"hasRoomElsewhere,omitempty"`
}

// StayOf puts the planner's reason into the form of the output. now is the world before any move.
func StayOf(stay move.Stay, now *trial.World) Stay {
	s := Stay{Node: stay.Node.Name, Reason: stay.Code, Why: stay.Why, Remedy: stay.Remedy, HasRoomElsewhere: stay.Spare}
	if stay.Pod != nil {
		s.Pod = stay.Pod.Namespace + "/" + stay.Pod.Name
		pod := now.Pod(stay.Pod.Namespace, stay.Pod.Name)
		s.PodArrives = pod != nil && pod.Spec.NodeName != s.Node
	}
	return s
}

// Sentence continues "It stays ...".
func (s Stay) Sentence() string {
	text := "because " + s.Why + "."
	if s.PodArrives {
		text = "for the pod " + s.Pod + ", which would be there by then: " + s.Why + "."
	} else if s.Pod != "" {
		text = "for the pod " + s.Pod + ": " + s.Why + "."
	}
	if s.HasRoomElsewhere {
		text += " Its pods would all fit on other nodes."
	}
	if s.Remedy != "" {
		text += " " + s.Remedy + "."
	}
	return text
}

// Result is the plan.
type Result struct {
	Moves            []Move   `json:"moves"`
	CannotMove       []Move   `json:"cannotMove"`
	NodesOverTheLine []string `json:"nodesOverTheLine"`
	// These two are for a plan that empties nodes.
	NodesEmptied  []string `json:"nodesEmptied,omitempty"`
	NodesThatStay []Stay   `json:"nodesThatStay,omitempty"`
}

// Plan runs the planner to its end.
func Plan(ctx context.Context, world *trial.World, options Options) (*Result, error) {
	if err := world.NeedNodes(); err != nil {
		return nil, err
	}
	if world.Lacks("poddisruptionbudgets") {
		world.Note("The disruption budgets are not known, so a pod that one protects may be listed.")
	}
	options.HotNodes = true
	ending, err := ToTheEnd(ctx, world, options.PreviewOptions)
	if err != nil {
		return nil, err
	}
	if ending.CutShort {
		world.Note("These moves did not come to rest, so more may follow them.")
	}
	result := &Result{
		Moves: options.list(ending.Moves), CannotMove: options.list(ending.Blocked),
		NodesOverTheLine: append([]string{}, slices.Sorted(slices.Values(ending.Over))...), NodesEmptied: ending.Emptied(),
	}
	for _, stay := range ending.Stays {
		result.NodesThatStay = append(result.NodesThatStay, StayOf(stay, world))
	}
	return result, nil
}

// Emptied lists the nodes that the moves leave with only the pods that every node has.
func (e *Ending) Emptied() []string {
	emptied := sets.New[string]()
	for _, m := range e.Moves {
		emptied.Insert(m.From)
	}
	for _, pod := range e.World.Pods {
		if podinfo.IsLive(pod) && !podinfo.OnEveryNode(pod) && !podinfo.IsReleased(pod) {
			emptied.Delete(pod.Spec.NodeName)
		}
	}
	return sets.List(emptied)
}

func (o *Options) list(findings []move.Finding) []Move {
	moves := []Move{}
	for _, f := range findings {
		if o.Namespace == "" || f.Pod.Namespace == o.Namespace {
			moves = append(moves, Move{f.Pod.Namespace, f.Pod.Name, f.Cause, f.From, f.To, f.Purpose, f.Obstacle, f.Surges, f.Needs})
		}
	}
	return moves
}
