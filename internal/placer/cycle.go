package placer

import (
	"context"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/controller/seats"
	"plimsoll.dev/plimsoll/internal/nodecache"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

const stateKey fwk.StateKey = Name

// refusing are the findings for which Filter refuses a node.
const refusing = cshim.OverLine | cshim.AtSplitMax | cshim.NotFirstChoice

// cycle is one attempt to place one pod.
type cycle struct {
	pod      *v1.Pod
	rules    *cshim.Rules
	workload podinfo.Workload
	figures  cshim.Pod
	demand   cshim.Demand

	verdicts []cshim.Verdict // by slot
	refusals []cshim.Verdict // by slot: what Filter first answered, nominated pods included
	refusing cshim.Verdict   // less NotFirstChoice, once waiting is found useless
	allClear bool            // no verdict refuses a node
	// sparesVictims is set for a pod that has room elsewhere and only chooses to wait.
	sparesVictims bool

	trial     *trial
	shortlist []int32 // feasible slots of the best class, if they were searched for

	claim     *seats.Claim
	afterBind []func()
}

// shed drops all that the binding does not need. In a burst, thousands of pods may be waiting for theirs.
func (c *cycle) shed() { *c = cycle{pod: c.pod, claim: c.claim, afterBind: c.afterBind} }

// view is what Filter reads from a CycleState: the real one, or that of a trial.
type view struct {
	*cycle
	trying bool
	idle   bool
}

// Clone shares the cycle. Filter tells what has changed from the NodeInfo alone.
func (v *view) Clone() fwk.StateData { return v }

func viewOf(state fwk.CycleState) *view {
	data, _ := state.Read(stateKey)
	v, _ := data.(*view)
	return v
}

// PreFilter has C weigh every node, and narrows the cycle to the best feasible ones.
// It never fails: a plugin's error would hide the pod from autoscalers.
func (p *Placer) PreFilter(ctx context.Context, state fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo) (*fwk.PreFilterResult, *fwk.Status) {
	if v := viewOf(state); v != nil && v.trying {
		return nil, nil
	}
	if pod.Spec.NodeName != "" || len(nodes) == 0 { // a bound pod comes here to be resized
		return nil, fwk.NewStatus(fwk.Skip)
	}
	p.fleet.Use(func(t *nodecache.Table) { t.Sync(nodes, state.IsPodGroupSchedulingCycle()) })
	c := p.begin(pod)
	if err := p.choose(ctx, state, c); err != nil {
		klog.FromContext(ctx).Error(err, "Leaving a pod to the stock rules", "pod", klog.KObj(pod))
		return nil, fwk.NewStatus(fwk.Skip)
	}
	state.Write(stateKey, &view{cycle: c})
	if len(c.shortlist) == 0 || p.args.Observe {
		return nil, nil
	}
	names := make(sets.Set[string], len(c.shortlist))
	for _, slot := range c.shortlist {
		names.Insert(p.fleet.Info(slot).Node().Name)
	}
	return &fwk.PreFilterResult{NodeNames: names}, nil
}

// PreFilterExtensions implements fwk.PreFilterPlugin.
func (*Placer) PreFilterExtensions() fwk.PreFilterExtensions { return nil }

// choose tries the usual rule first, even for an overdue pod, which may have found room under the line.
func (p *Placer) choose(ctx context.Context, state fwk.CycleState, c *cycle) error {
	heldSinceMs := p.held.lineSinceMs(c.pod)
	if err := p.weigh(c, 0); err != nil {
		return err
	}
	overdue := c.demand
	if overdue.HeldSinceMs = heldSinceMs; heldSinceMs > 0 {
		p.args.Settings.Estimate(&c.figures, &overdue)
	}
	if len(p.sheet.Criteria()) == 0 && !overdue.Overdue.On() && p.sheet.WaitUntilMs == 0 {
		return nil
	}
	if c.trial = p.beginTrial(ctx, state, c); c.trial == nil {
		return nil
	}
	if err := p.search(ctx, c); err != nil || len(c.shortlist) > 0 || !overdue.Overdue.On() {
		return err
	}
	if err := p.weigh(c, heldSinceMs); err != nil {
		return err
	}
	c.trial.forget()
	return p.search(ctx, c)
}
