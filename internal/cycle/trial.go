package cycle

import (
	"context"
	"errors"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/nodecache"
	"plimsoll.dev/plimsoll/internal/upstream"
)

// longestTrial is how long a trial goes on running the filters, since no pod is placed meanwhile.
const longestTrial = 2 * time.Millisecond

// Targets are the nodes that a series of trials may use.
type Targets struct {
	Nodes []*v1.Node
	// Ranks has an entry for each, as in cshim.ColumnRank. A trial that runs out of time closes the
	// nodes that it has dealt with, so that the same trial again goes on from there.
	Ranks []int32

	index *nodecache.Index
	slots []int32
}

// open yields the index and the slot of each node that is not closed, and still exists.
func (t *Targets) open(index *nodecache.Index, visit func(i int, slot int32) (goOn bool)) {
	if t.index != index {
		t.index, t.slots = index, slices.Repeat([]int32{cshim.None}, len(t.Nodes))
		for i, node := range t.Nodes {
			if slot, found := index.SlotOf(node.Name); found {
				t.slots[i] = slot
			}
		}
	}
	for i, slot := range t.slots {
		if slot != cshim.None && t.Ranks[i] != cshim.Closed && !visit(i, slot) {
			return
		}
	}
}

// Trial asks where the replacement of a running pod would go. The snapshot must not count that pod.
type Trial struct {
	Replacement *v1.Pod
	From        string // the running pod's node
	Size        cshim.Inherited
	Cause       cshim.Cause
	CPUMarginBp int32
	Targets     *Targets
}

// Landing is the answer.
type Landing struct {
	Node       *v1.Node // nil if there is none
	Unfinished bool     // for want of time: ask again
	Serves     cshim.Cause
	Obstacle   cshim.Obstacle
	Refusal    string // what the filters said of the best node that they refused
	Demand     cshim.Demand
}

type trial struct {
	Landing
	deadline time.Time
}

// Try is a scheduling cycle that reserves nothing, sends no event and asks no extender.
func (e *Env) Try(ctx context.Context, nodes []fwk.NodeInfo, t Trial) (Landing, error) {
	view := e.Nodes.Sync(nodes, false)
	source, found := view.SlotOf(t.From)
	if !found {
		return Landing{}, nil
	}
	c := e.begin(t.Replacement, view, nil)
	defer c.Release()
	c.trial = &trial{}
	// Ties always fall the same way, so that a plan that is made again has the same targets.
	c.Placement.Attempt, c.Placement.Pod.Info.Inherited = 0, t.Size
	c.Placement.Flags |= cshim.IsTrial | cshim.OneNode
	c.Placement.Trial = cshim.MoveTrial{Cause: t.Cause, Source: source, CPUMarginBp: t.CPUMarginBp}
	// A move that is made for load worsens no rule, even one that is only a vote.
	if t.Cause == cshim.CauseHotNode || t.Cause == cshim.CauseEmptyNode {
		c.Rules = c.Rules.Strict()
	}
	ranks := c.Column(cshim.ColumnRank)
	for slot := range ranks {
		ranks[slot] = cshim.Closed
	}
	t.Targets.open(view.Index, func(i int, slot int32) bool { ranks[slot] = t.Targets.Ranks[i]; return true })
	if err := c.place(ctx, nil, nil); err != nil {
		return Landing{}, err
	}

	landing := c.trial.Landing
	landing.Serves, landing.Obstacle, landing.Demand = c.Placement.Trial.Serves, c.Placement.Trial.Obstacle, c.Demand
	if best := c.Placement.Best; best >= 0 {
		landing.Node, landing.Unfinished = view.Info(best).Node(), false
	}
	if landing.Unfinished {
		t.Targets.open(view.Index, func(i int, slot int32) bool {
			if outcome := c.Outcomes[slot]; outcome != cshim.Untried && outcome != cshim.Feasible {
				t.Targets.Ranks[i] = cshim.Closed
			}
			return true
		})
	}
	return landing, nil
}

// preFilterTrial returns a state on which the filters may be run for a running pod's replacement.
func (e *Env) preFilterTrial(ctx context.Context, pod *v1.Pod, own ownFilter) (fwk.CycleState, upstream.PreFiltered) {
	state := framework.NewCycleState()
	state.Write(stateKey, own)
	said := e.Framework.RunGuidedPreFilters(ctx, state, pod)
	// The snapshot still has such a claim as in use, but only by the pod that is being replaced.
	if slices.ContainsFunc(pod.Spec.Volumes, func(volume v1.Volume) bool { return e.Listers.ClaimAllows(pod, &volume, v1.ReadWriteOncePod) }) {
		state.SetSkipFilterPlugins(state.GetSkipFilterPlugins().Union(sets.New(names.VolumeRestrictions)))
	}
	return state, said
}

// tryInTime leaves the nodes that it has no time for untried, which ends C's search.
func (f *filters) tryInTime(ctx context.Context, slots []int32) {
	t := f.trial
	for _, slot := range slots {
		if f.Outcomes[slot] != cshim.Untried {
			continue
		}
		if t.deadline.IsZero() {
			t.deadline = time.Now().Add(longestTrial)
		} else if t.Unfinished = time.Now().After(t.deadline); t.Unfinished {
			return
		}
		status := f.run(ctx, slot)
		if f.Outcomes[slot] = outcomeOf(status); status.IsSuccess() {
			t.deadline = time.Time{} // C takes this node, or else starts another search
			return
		}
		if t.Refusal == "" {
			t.Refusal = status.Message()
		}
	}
}

// Survey lists up to so many of the targets that the stock filters allow a replacement, whatever
// Plimsoll would say of them. It closes each target that it has dealt with.
func (e *Env) Survey(ctx context.Context, nodes []fwk.NodeInfo, replacement *v1.Pod, targets *Targets, most int) (allowed []*v1.Node, unfinished bool) {
	view := e.Nodes.Sync(nodes, false)
	state, said := e.preFilterTrial(ctx, replacement, func(fwk.NodeInfo) *fwk.Status { return nil })
	if !said.Status.IsSuccess() {
		return nil, false
	}
	deadline := time.Now().Add(longestTrial)
	targets.open(view.Index, func(i int, slot int32) bool {
		targets.Ranks[i] = cshim.Closed
		named := said.Named.AllNodes() || said.Named.NodeNames.Has(view.Name(slot))
		if named && e.Framework.RunFilterPluginsWithNominatedPods(ctx, state, replacement, view.Info(slot)).IsSuccess() {
			allowed = append(allowed, view.Info(slot).Node())
		}
		unfinished = len(allowed) < most && time.Now().After(deadline)
		return len(allowed) < most && !unfinished
	})
	return allowed, unfinished
}

// Misplaced takes the nodes of replicas that have the rules of one replacement, and returns the indexes
// of those that a better class of node might take. Of replicas with the same number in kinds, one
// stands for its class.
func (e *Env) Misplaced(nodes []fwk.NodeInfo, replacement *v1.Pod, on []string, kinds []int32) ([]int64, error) {
	view, slots := e.Nodes.Sync(nodes, false), make([]int32, len(on))
	for i, name := range on {
		var found bool
		if slots[i], found = view.SlotOf(name); !found {
			return nil, nil
		}
	}
	c := e.begin(replacement, view, nil)
	defer c.Release()
	// A placement's first step gives each node its class.
	c.Placement.Flags |= cshim.OneNode
	replicas := e.Nodes.ReplicaSlots(c.Workload)
	err := c.withTable(func() error {
		request, err := c.Schedule(c.Rules, replicas)
		if err == nil && request != cshim.Prepare {
			err = errors.New("a placement ended before it had weighed the nodes")
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for slot, within := range c.nodesWithin(c.enforcedReach()) {
		if within == 0 {
			c.Verdicts[slot] |= cshim.RuledOut
		}
	}
	return c.Misplaced(c.Verdicts, slots, kinds)
}
