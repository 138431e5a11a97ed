// Package cycle is one attempt to place one pod. It reads the pod into columns, lets C's pl_schedule
// drive, and runs the stock filters that C asks for. A cycle owns all of its state.
package cycle

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/history"
	"plimsoll.dev/plimsoll/internal/nodecache"
	"plimsoll.dev/plimsoll/internal/pending"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/report"
	"plimsoll.dev/plimsoll/internal/upstream"
)

// Env is what the cycles of one profile share.
type Env struct {
	Args      *args.Args
	Framework *upstream.Framework
	Features  feature.Features
	Listers   *podinfo.Listers
	Nodes     *nodecache.Cache
	History   *history.History // nil without a source of usage
	Pending   *pending.Pods
	Reporter  *report.Reporter
	Now       func() time.Time
	Rooms     *upstream.Rooms // nil in a scheduler that did not call plugin.Attach
	// Voting cannot be called until the profile has been built.
	Voting          func() *Voting
	DefaultSelector func(*v1.Pod) labels.Selector
	// Sized takes an unbound pod with its written requests, and returns it with those that it would be given
	// before it is placed. That is the pod itself if they are the same. It writes nothing.
	Sized func(*v1.Pod) *v1.Pod
	// AlwaysVotes has a shortlist scored even where that cannot change the choice, for an explanation to show.
	AlwaysVotes bool

	attempts atomic.Uint32
	scratch  sync.Pool // of *scratch
}

// scratch is the large part of a cycle, which the next one uses again.
type scratch struct {
	cshim.Attempt
	refusals []cshim.Verdict // by slot: what Filter first answered, nominated pods included
	slots    []int32
	scores   []int32 // by slot
}

// Cycle lives in the pod's CycleState.
type Cycle struct {
	Pod      *v1.Pod
	Rules    *cshim.Rules
	Workload podinfo.Workload

	env      *Env
	reporter *report.Reporter // nil in a trial
	likes    podinfo.Likes
	nodes    nodecache.View
	trial    *trial // nil in a real cycle
	samples  uint64
	filters  *filters // nil unless C asked for them
	*scratch          // nil once released

	preScored bool
	afterBind []func()
}

const stateKey fwk.StateKey = args.PluginName

// Clone shares the cycle. Filter tells what has changed from the NodeInfo alone.
func (c *Cycle) Clone() fwk.StateData { return c }

// Hook is the part of a cycle that PreFilter and Filter see.
type Hook interface {
	fwk.StateData
	Filter(info fwk.NodeInfo) *fwk.Status
}

// HookOf returns nil until Run has been called. It is not a Cycle where Plimsoll itself runs the filters.
func HookOf(state fwk.CycleState) Hook {
	data, _ := state.Read(stateKey)
	hook, _ := data.(Hook)
	return hook
}

// Of returns nil for a pod that Plimsoll left to the stock rules.
func Of(state fwk.CycleState) *Cycle {
	c, _ := HookOf(state).(*Cycle)
	return c
}

// Run places a pod as far as Plimsoll does, and writes the cycle to the state. If the other PreFilter
// plugins have not finished with that state, others is nil.
func (e *Env) Run(ctx context.Context, state fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo, others *upstream.PreFiltered, flags cshim.PlacementFlags) (*Cycle, error) {
	c := e.begin(pod, e.Nodes.Sync(nodes, state.IsPodGroupSchedulingCycle()), e.Reporter)
	c.Placement.Flags |= flags
	if others != nil && flags&cshim.CannotNarrow == 0 && e.Voting().scoresKnown && !hasClaims(pod) {
		c.Placement.Flags |= cshim.ScoresKnown
	}
	if e.AlwaysVotes {
		c.Placement.Flags |= cshim.AlwaysVote
	}
	if err := c.place(ctx, state, others); err != nil {
		return nil, err
	}
	state.Write(stateKey, c)
	return c, nil
}

// begin gives C all that is known of the pod.
func (e *Env) begin(pod *v1.Pod, nodes nodecache.View, reporter *report.Reporter) *Cycle {
	resolved := e.Listers.Resolve(pod, nil)
	rules := resolved.Rules
	reporter.Complain(pod, pod.UID, resolved.Wrong)
	c := &Cycle{Pod: pod, Rules: rules, Workload: podinfo.WorkloadOf(pod, rules), env: e, reporter: reporter, nodes: nodes, samples: e.Pending.Samples()}
	if c.scratch, _ = e.scratch.Get().(*scratch); c.scratch == nil {
		c.scratch = &scratch{}
	}
	c.Begin(nodes.Table)
	c.refusals = append(c.refusals[:0], make([]cshim.Verdict, nodes.Slots())...)
	c.readPod()

	zones, _ := e.Nodes.Domains(v1.LabelTopologyZone)
	copy(c.Column(cshim.ColumnZone), zones)
	copy(c.Column(cshim.ColumnZoneLabel), zones)
	c.gatherReplicas()
	if len(rules.Pools()) > 0 {
		c.choosePool(resolved.InheritsSplit())
	}
	c.addTerms()
	return c
}

func (c *Cycle) readPod() {
	e, info, placement := c.env, &framework.PodInfo{Pod: c.Pod}, &c.Placement
	if e.History != nil {
		c.likes = podinfo.LikesOf(c.Pod, c.Rules, nil)
	}
	placement.Pod = cshim.PendingPod{
		Traits: e.Listers.Traits(c.Pod), HeldSinceMs: report.LineSinceMs(c.Pod),
		Info: podinfo.Pod(info, c.Rules), History: e.History.OfPending(c.Pod, c.likes),
	}
	if held := e.Pending.Get(c.Pod.UID); held != nil {
		placement.Pod.HeldSinceMs = held.LineSinceMs
	}
	placement.Attempt = e.attempts.Add(1)
	if slot, found := c.nodes.SlotOf(c.Pod.Status.NominatedNodeName); found {
		placement.Nominated = slot
	}
	if upstream.Enabled(e.Framework.Plugins().Filter, names.NodeResourcesFit) {
		placement.Flags = cshim.RequestsFiltered
	}
	if room := e.Rooms.Of(c.Pod); room != nil {
		placement.Flags |= cshim.IsReplacement
		placement.Pod.Info.Inherited = room.Size
	}
	requests := info.CalculateResource()
	nonZero := cshim.Amounts{cshim.Memory: requests.Non0Mem, cshim.CPU: requests.Non0CPU}
	c.Demand = cshim.Demand{ScoredRequest: podinfo.Scored(e.Args.Scored, requests.Resource, nonZero), NowMs: e.Now().UnixMilli()}
	c.CreatedMs = podinfo.Millis(c.Pod.CreationTimestamp)
	// Where the operator has given the GPU a weight in the score, that decides.
	if gpu := podinfo.GPUOf(requests.Resource); gpu != "" && e.Args.Settings.Strategy == cshim.Pack && !slices.Contains(e.Args.Scored, gpu) {
		c.readGPUs(gpu)
	}
}

func (c *Cycle) readGPUs(gpu v1.ResourceName) {
	c.Placement.Flags |= cshim.PacksGPUs
	free := c.Column(cshim.ColumnFreeGPUs)
	for slot := range free {
		free[slot] = math.MaxInt32
		if info := c.nodes.Info(int32(slot)); info != nil {
			if all := info.GetAllocatable().GetScalarResources()[gpu]; all > 0 {
				free[slot] = int32(10_000 * max(1-float64(info.GetRequested().GetScalarResources()[gpu])/float64(all), 0))
			}
		}
	}
}

// place does what C asks until it is done. A trial has no state of the scheduler's.
func (c *Cycle) place(ctx context.Context, state fwk.CycleState, others *upstream.PreFiltered) error {
	if err := c.fillBallot(); err != nil {
		return err
	}
	replicas := c.replicasByOrdinal()
	for {
		var request cshim.Request
		err := c.withTable(func() (err error) {
			request, err = c.Schedule(c.Rules, replicas)
			return err
		})
		switch request {
		case cshim.Prepare:
			c.prepareFilters(ctx, state, others)
		case cshim.Try:
			slots, _ := c.Batch()
			c.filters.try(ctx, slots)
		case cshim.TryEmptied:
			slots, answers := c.Batch()
			for i, slot := range slots {
				answers[i] = c.filters.tryEmptied(ctx, slot)
			}
		default:
			return err
		}
	}
}

func (c *Cycle) withTable(call func() error) (err error) {
	c.env.Nodes.WithTable(func(*cshim.NodeTable, nodecache.Numbering) { err = call() })
	return err
}

// Narrowing has no shortlist if the pod may go to any node that Filter admits.
func (c *Cycle) Narrowing() upstream.Narrowing {
	if c == nil || c.env.Args.Observe || len(c.Placement.Shortlist()) == 0 {
		return upstream.Narrowing{}
	}
	names := make(sets.Set[string], len(c.Placement.Shortlist()))
	for _, slot := range c.Placement.Shortlist() {
		names.Insert(c.nodes.Name(slot))
	}
	return upstream.Narrowing{Shortlist: &fwk.PreFilterResult{NodeNames: names}, Quick: c.env.Voting().onlyStock && !hasClaims(c.Pod)}
}

// Release drops all that the binding does not need. In a burst, thousands of pods may be waiting for theirs.
func (c *Cycle) Release() {
	c.env.scratch.Put(c.scratch)
	c.scratch, c.filters, c.Rules, c.nodes = nil, nil, nil, nodecache.View{}
}

func (c *Cycle) due(reason, detail string) bool {
	return c.reporter.Due(report.SubjectOf(c.Pod, c.Workload), reason, detail)
}
