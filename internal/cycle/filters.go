package cycle

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	schedmetrics "k8s.io/kubernetes/pkg/scheduler/metrics"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/report"
	"plimsoll.dev/plimsoll/internal/upstream"
)

// Below this many quick nodes, handing them to other goroutines costs more than it saves.
const parallelFrom = 128

// filters runs the profile's filters on chosen nodes, ahead of the scheduler and on a state of its own.
type filters struct {
	*Cycle
	state      fwk.CycleState
	named      *fwk.PreFilterResult
	inPodGroup bool // which may be confined to some nodes
	slow       bool // they have volumes or devices to work out
}

// ownFilter is Plimsoll's part among those filters. C has seen to its verdicts already, so it needs
// to judge only the nodes whose pods differ.
type ownFilter func(fwk.NodeInfo) *fwk.Status

func (f ownFilter) Clone() fwk.StateData                 { return f }
func (f ownFilter) Filter(info fwk.NodeInfo) *fwk.Status { return f(info) }

func (c *Cycle) withNominatedPods(info fwk.NodeInfo) *fwk.Status {
	slot, exact, found := c.nodes.Slot(info)
	if exact || !found {
		return nil
	}
	return report.Refusal(c.verdictOn(slot, c.env.Nodes.ProjectClone(info)) & cshim.Curable)
}

// runPreFilters is for a cycle that cannot use the scheduler's own run of them.
func (c *Cycle) runPreFilters(ctx context.Context, real fwk.CycleState) {
	state := framework.NewCycleState()
	if real.IsPodGroupSchedulingCycle() {
		state.SetPodGroupSchedulingCycle(real.GetPodGroupSchedulingCycle())
		state.SetPlacementCycleState(real.GetPlacementCycleState())
	}
	state.Write(stateKey, ownFilter(c.withNominatedPods))
	c.usePreFilters(state, c.env.Framework.RunPreFilters(ctx, state, c.Pod))
}

// usePreFilters leaves c.filters nil if one has rejected the pod.
func (c *Cycle) usePreFilters(state fwk.CycleState, said upstream.PreFiltered) {
	if said.Status.IsSuccess() {
		c.filters = &filters{Cycle: c, state: state, named: said.Named, inPodGroup: state.IsPodGroupSchedulingCycle(), slow: hasClaims(c.Pod)}
	}
}

// hasClaims says whether the filters and scores have volumes or devices to work out.
func hasClaims(pod *v1.Pod) bool {
	return len(pod.Spec.ResourceClaims) > 0 || slices.ContainsFunc(pod.Spec.Volumes, func(v v1.Volume) bool {
		return v.PersistentVolumeClaim != nil || v.Ephemeral != nil
	})
}

// prepareFilters answers cshim.Prepare.
func (c *Cycle) prepareFilters(ctx context.Context, real fwk.CycleState, others *upstream.PreFiltered) {
	switch {
	case c.trial != nil:
		state, said := c.env.preFilterTrial(ctx, c.Pod, c.withNominatedPods)
		c.trial.Refusal = said.Status.Message()
		c.usePreFilters(state, said)
	case others == nil:
		c.runPreFilters(ctx, real)
	default:
		state := real.Clone()
		state.Write(stateKey, ownFilter(c.withNominatedPods))
		c.usePreFilters(state, *others)
	}
	if c.filters != nil {
		c.Placement.Pinned = cshim.FlagOf(!c.filters.named.AllNodes())
		c.filters.ruleOutUnreachable()
	}
	c.Placement.Rejected = cshim.FlagOf(c.filters == nil || c.filters.askExtenders(ctx) != nil)
}

// ruleOutUnreachable saves trying, one by one, the nodes of other pools. Tainted ones are often
// empty, and would fill the head of the class.
func (f *filters) ruleOutUnreachable() {
	if !f.named.AllNodes() { // a column for each DaemonSet pod would only flush the cache
		for slot := range f.Outcomes {
			f.Outcomes[slot] = cshim.Infeasible
		}
		for name := range f.named.NodeNames {
			if slot, found := f.nodes.SlotOf(name); found {
				f.Outcomes[slot] = cshim.Untried
			}
		}
		return
	}
	for slot, within := range f.nodesWithin(f.enforcedReach()) {
		if within == 0 {
			f.Outcomes[slot] = cshim.Infeasible
		}
	}
}

// enforcedReach is the pod's rules about labels and taints, as far as the profile has their filters.
func (c *Cycle) enforcedReach() reach {
	enabled := c.env.Framework.Plugins().Filter
	return reach{byAffinity: upstream.Enabled(enabled, names.NodeAffinity), byTaints: upstream.Enabled(enabled, names.TaintToleration)}
}

func (f *filters) mayUse(name string) bool {
	return (!f.inPodGroup || f.env.Framework.InPlacement(name)) && (f.named.AllNodes() || f.named.NodeNames.Has(name))
}

var unnamedStatus = fwk.NewStatus(fwk.UnschedulableAndUnresolvable, "node(s) were not among those that the pod is tied to")

func (f *filters) run(ctx context.Context, slot int32) *fwk.Status {
	info := f.nodes.Info(slot)
	if !f.mayUse(info.Node().Name) {
		return unnamedStatus
	}
	return f.env.Framework.RunFilterPluginsWithNominatedPods(ctx, f.state, f.Pod, info)
}

// try gives each of the slots an outcome.
func (f *filters) try(ctx context.Context, slots []int32) {
	if f.trial != nil {
		f.tryInTime(ctx, slots)
		return
	}
	one := func(i int) {
		if f.Outcomes[slots[i]] == cshim.Untried {
			f.Outcomes[slots[i]] = outcomeOf(f.run(ctx, slots[i]))
		}
	}
	if len(slots) >= parallelFrom || (f.slow && len(slots) > 1) {
		f.env.Framework.Parallelizer().Until(ctx, len(slots), one, schedmetrics.Filter)
		return
	}
	for i := range slots {
		one(i)
	}
}

func outcomeOf(status *fwk.Status) cshim.Outcome {
	switch {
	case status.IsSuccess():
		return cshim.Feasible
	case !status.IsRejected():
		return cshim.FilterFailed
	case status.Plugin() == args.PluginName:
		return cshim.NoHeadroom
	}
	return cshim.Infeasible
}

// IsTrial says whether a state is one on which a cycle itself runs the filters.
func IsTrial(state fwk.CycleState) bool {
	_, trial := HookOf(state).(ownFilter)
	return trial
}
