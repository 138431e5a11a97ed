package move

import (
	"context"
	"maps"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/cycle"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// A workload of one has no pod while it moves, so its record outlasts its pods by this much.
const remembered = 5 * time.Minute

// Between runs a function as if it were a scheduling cycle: on a fresh snapshot, and with no other
// cycle under way.
type Between func(ctx context.Context, run func([]fwk.NodeInfo) error) error

// Planner plans the moves of one profile. It is for one goroutine.
type Planner struct {
	profile     string
	env         *cycle.Env
	controllers controllers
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
	move    *startedMove // until its outcome is known
}

// NewPlanner must be called before the informers start.
func NewPlanner(env *cycle.Env) *Planner {
	return &Planner{profile: env.Framework.ProfileName(), env: env, controllers: newControllers(env.Framework.SharedInformerFactory())}
}

func (pl *Planner) settings() *cshim.MovePass {
	moves := pl.env.Args.Moves
	return &cshim.MovePass{
		AfterMs: moves.After.Milliseconds(), MaxAtOnce: moves.MaxAtOnce,
		HotNodes:   cshim.FlagOf(moves.HotNodes && !pl.env.Args.Observe && pl.expectsHeat()),
		EmptyNodes: cshim.FlagOf(moves.EmptyNodes && !pl.env.Args.Observe),
		Pack:       cshim.FlagOf(pl.env.Args.Settings.Strategy == cshim.Pack),
	}
}

// expectsHeat spares most passes the reading of every pod: no node is hot that was not growing so.
func (pl *Planner) expectsHeat() bool {
	for _, history := range pl.nodeHistories {
		if history.HotSinceMs > 0 || history.Hot.On() {
			return true
		}
	}
	return pl.nodeHistories == nil
}

// remember keeps what the next pass needs, and nothing of nodes and workloads that are gone.
func (pl *Planner) remember(p *pass) {
	pl.nodeHistories = make(map[nodeKey]cshim.NodeHistory, len(pl.nodeHistories))
	for i, node := range p.nodes {
		if history := p.Nodes[i].History; history != (cshim.NodeHistory{}) {
			pl.nodeHistories[keyOf(node)] = history
		}
	}
	if pl.records == nil {
		pl.records = map[podinfo.Workload]*record{}
	}
	now := pl.env.Now()
	for i, w := range p.workloads {
		if history := p.Workloads[i].History; history != (cshim.WorkloadHistory{}) {
			pl.records[w.key] = &record{history, now, w.move}
		} else {
			delete(pl.records, w.key)
		}
	}
	maps.DeleteFunc(pl.records, func(_ podinfo.Workload, old *record) bool {
		return old.move == nil && now.Sub(old.seen) > remembered && now.Sub(time.UnixMilli(old.history.PauseUntilMs)) > remembered
	})
}
