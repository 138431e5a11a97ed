package move

import (
	"maps"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	corelisters "k8s.io/client-go/listers/core/v1"
	policylisters "k8s.io/client-go/listers/policy/v1"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/simulate"
)

const (
	// A workload of one has no pod while it moves, so its record outlasts its pods by this much.
	remembered = 5 * time.Minute
	// After so many trials, a running scheduler's pass starts on nothing new.
	maxTrials = 512
)

// Planner plans the moves of one profile. It is for one goroutine.
type Planner struct {
	simulate.Cluster
	profile  string
	switches args.Moves
	budgets  policylisters.PodDisruptionBudgetLister
	services corelisters.ServiceLister
	// everyPodAsks is for a preview: it treats a pod that says nothing as asking to be rebalanced.
	everyPodAsks bool

	// These are nil until the first pass, which takes over from the last leader.
	nodeHistories map[nodeKey]cshim.NodeHistory
	records       map[podinfo.Workload]*record
}

// nodeKey tells a node from an earlier one of the same name.
type nodeKey struct {
	name string
	uid  types.UID
}

func keyOf(node *v1.Node) nodeKey { return nodeKey{node.Name, node.UID} }

// record is what is remembered of a workload between passes.
type record struct {
	history cshim.WorkloadHistory
	seen    time.Time
	moving
}

// moving is what Go keeps of a workload's moves.
type moving struct {
	move    *startedMove // until its outcome is known
	from    string       // the node of the latest one
	refusal string       // of the latest eviction, if that was for no disruption budget
}

// NewPlanner must be called before the informers start.
func NewPlanner(cluster simulate.Cluster) *Planner {
	informers := cluster.Framework.SharedInformerFactory()
	return &Planner{
		Cluster: cluster, profile: cluster.Framework.ProfileName(), switches: cluster.Args.Moves,
		budgets: informers.Policy().V1().PodDisruptionBudgets().Lister(), services: informers.Core().V1().Services().Lister(),
	}
}

func (pl *Planner) settings() *cshim.MovePass {
	return &cshim.MovePass{
		AfterMs: pl.switches.After.Milliseconds(), MaxAtOnce: pl.switches.MaxAtOnce, MaxTrials: maxTrials,
		HotNodes:   cshim.FlagOf(pl.switches.HotNodes && !pl.Args.Observe && (pl.switches.EmptyNodes || pl.expectsHeat())),
		EmptyNodes: cshim.FlagOf(pl.switches.EmptyNodes && !pl.Args.Observe),
		Pack:       cshim.FlagOf(pl.Args.Settings.Strategy == cshim.Pack),
	}
}

// expectsHeat spares most passes the reading of every pod, unless emptying needs that anyway: no node
// is hot that was not growing so.
func (pl *Planner) expectsHeat() bool {
	for _, history := range pl.nodeHistories {
		if history.HotSinceMs > 0 || history.Hot.On() {
			return true
		}
	}
	return pl.nodeHistories == nil
}

// remember keeps what the next pass needs, and nothing of nodes and workloads that are gone.
func (p *pass) remember() {
	p.nodeHistories = make(map[nodeKey]cshim.NodeHistory, len(p.nodeHistories))
	for i, node := range p.nodes {
		if history := p.Nodes[i].History; history != (cshim.NodeHistory{}) {
			p.nodeHistories[keyOf(node)] = history
		}
	}
	if p.records == nil {
		p.records = map[podinfo.Workload]*record{}
	}
	now := p.Now()
	for i, w := range p.workloads {
		if history := p.Workloads[i].History; history != (cshim.WorkloadHistory{}) {
			p.records[w.key] = &record{history, now, w.moving}
		} else {
			delete(p.records, w.key)
		}
	}
	maps.DeleteFunc(p.records, func(_ podinfo.Workload, old *record) bool {
		return old.move == nil && now.Sub(old.seen) > remembered && now.Sub(time.UnixMilli(old.history.Pause.UntilMs)) > remembered
	})
}
