package cycle

import (
	"context"
	"errors"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/args"
)

// longestDryRun is how long a dry run goes on trying nodes, since no pod is placed meanwhile.
const longestDryRun = 5 * time.Millisecond

// Replacement asks where a running pod's replacement could go.
type Replacement struct {
	Move                // its To is not read
	Cause   cshim.Cause // says which of the pod's rules the move may worsen
	Targets []string    // in order of preference, between nodes that its rules hold equal
	Planned []Move      // are taken to have happened
	Survey  bool        // list all the targets that the stock rules allow, and choose none
}

// Landing is the answer.
type Landing struct {
	Node    *v1.Node    // nil if no target that was tried would take it
	Untried []string    // for want of time: ask again with these
	Cause   cshim.Cause // the rule that a move to Node restores, or that one would if it could be made
	Refusal string      // why the best target would not take it
	Demand  cshim.Demand
	Allowed []*v1.Node // of a survey
}

// DryRun tries a pod's replacement against its rules, the line and the profile's filters. It reserves
// nothing and sends no event. It is a scheduling cycle: it needs a fresh snapshot, and no other may
// run meanwhile.
func (e *Env) DryRun(ctx context.Context, nodes []fwk.NodeInfo, r Replacement) (landing Landing, err error) {
	deadline := time.Now().Add(longestDryRun)
	r.To = ""
	view := e.Nodes.Sync(nodes, false)
	source, found := view.SlotOf(r.Pod.Spec.NodeName)
	if !found {
		return landing, nil
	}
	c := e.begin(e.replacementOf(r.Pod), view, nil, append(slices.Clip(r.Planned), r.Move)...)
	defer c.Release()
	// A move that is made for another reason worsens no rule, even one that is only a vote.
	if r.Cause == cshim.CauseHotNode || r.Cause == cshim.CauseEmptyNode {
		c.Rules = c.Rules.Strict()
	}
	if err := c.classify(); err != nil {
		return landing, err
	}
	landing.Demand = c.Demand
	slots, err := c.targetsOf(r, source, &landing)
	if err != nil || len(slots) == 0 {
		return landing, err
	}
	if c.runPreFilters(ctx, framework.NewCycleState()); c.filters == nil {
		landing.Refusal = "a filter takes the pod on no node"
		return landing, nil
	}
	changed, err := c.filters.assumeMoves(ctx)
	if err != nil {
		return landing, err
	}
	for i, slot := range slots {
		if i > 0 && time.Now().After(deadline) {
			for _, rest := range slots[i:] {
				landing.Untried = append(landing.Untried, c.nodes.Name(rest))
			}
			break
		}
		info := changed[slot]
		if info == nil {
			info = c.nodes.Info(slot)
		}
		switch status := c.filters.runOn(ctx, info); {
		case r.Survey && (status.IsSuccess() || status.Plugin() == args.PluginName):
			landing.Allowed = append(landing.Allowed, info.Node())
		case status.IsSuccess():
			landing.Node, landing.Cause = info.Node(), c.RestoredRule(source, slot)
			return landing, nil
		case landing.Refusal == "":
			landing.Refusal = status.Message()
		}
	}
	return landing, nil
}

// Misplaced takes replicas that have the same rules, and returns the indexes of those that a better
// class of node might take. Of replicas with the same number in kinds, one stands for its class.
func (e *Env) Misplaced(nodes []fwk.NodeInfo, replicas []*v1.Pod, kinds []int32, planned []Move) ([]int64, error) {
	view, slots := e.Nodes.Sync(nodes, false), make([]int32, len(replicas))
	for i, pod := range replicas {
		var found bool
		if slots[i], found = view.SlotOf(pod.Spec.NodeName); !found {
			return nil, nil
		}
	}
	c := e.begin(e.replacementOf(replicas[0]), view, nil, planned...)
	defer c.Release()
	if err := c.classify(); err != nil {
		return nil, err
	}
	return c.Misplaced(c.Verdicts, slots, kinds)
}

// replacementOf shares all that it does not change.
func (e *Env) replacementOf(running *v1.Pod) *v1.Pod {
	pod := *running
	pod.Spec.NodeName, pod.Status, pod.CreationTimestamp = "", v1.PodStatus{}, metav1.NewTime(e.Now())
	return &pod
}

// classify takes a placement as far as the verdicts and the classes.
func (c *Cycle) classify() error {
	c.Placement.Flags |= cshim.OneNode
	replicas := c.replicaSlots()
	err := c.withTable(func() error {
		request, err := c.Schedule(c.Rules, replicas)
		if err == nil && request != cshim.Prepare {
			err = errors.New("a placement ended before it had weighed the nodes")
		}
		return err
	})
	for slot, within := range c.nodesWithin(c.enforcedReach()) {
		if within == 0 {
			c.Verdicts[slot] |= cshim.RuledOut
		}
	}
	return err
}

// targetsOf returns the slots to try, in order.
func (c *Cycle) targetsOf(r Replacement, source int32, landing *Landing) ([]int32, error) {
	slots := make([]int32, 0, len(r.Targets))
	for _, name := range r.Targets {
		if slot, found := c.nodes.SlotOf(name); found {
			slots = append(slots, slot)
		}
	}
	if r.Survey {
		return slots, nil
	}
	rules := cshim.MoveRules{Source: source, Cause: r.Cause, Barred: int32(c.Placement.Refusing())}
	order, err := c.AllowedMoves(c.Verdicts, &rules, slots)
	landing.Cause = rules.Served
	allowed := make([]int32, len(order))
	for i, index := range order {
		allowed[i] = slots[index]
	}
	return allowed, err
}
