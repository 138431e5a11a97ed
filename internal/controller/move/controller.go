// Package move evicts running pods so that their replacements land on better nodes: to restore a
// rule, to relieve a hot node, or to empty one that is not needed.
//
// C chooses the pods and their targets, and keeps the gate. This package reads the objects, tries
// each replacement against the real filters, and calls the Eviction API.
package move

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"
	"k8s.io/utils/lru"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/controller/standin"
	"plimsoll.dev/plimsoll/internal/cycle"
	"plimsoll.dev/plimsoll/internal/metrics"
	"plimsoll.dev/plimsoll/internal/upstream"
)

const leastInterval = time.Second

// passing makes the profiles take turns, or two would each relieve the same node.
var passing sync.Mutex

// Controller carries out the moves of one profile.
type Controller struct {
	*Planner
	client   coreclient.CoreV1Interface
	recorder events.EventRecorder
	rooms    *upstream.Rooms
	standIns *standin.Controller // nil without scaleUp

	warned  *lru.Cache // warning → time.Time
	demands map[demandKey]*demand
	needs   atomic.Pointer[[]standin.Need]
}

// New writes nothing until Run is called.
func New(env *cycle.Env, client coreclient.CoreV1Interface, standIns *standin.Controller) *Controller {
	c := &Controller{
		Planner: NewPlanner(env), client: client, recorder: env.Framework.EventRecorder(), standIns: standIns,
		warned: lru.New(maxWarnings), demands: map[demandKey]*demand{},
	}
	metrics.NodesOverTheLine.WithLabelValues(c.profile).Set(0)
	metrics.RebalanceEvictions.WithLabelValues(c.profile).Add(0)
	for _, cause := range causeNames {
		metrics.Moves.WithLabelValues(c.profile, cause).Add(0)
	}
	return c
}

// Run is for the leader. It makes a pass for each sample until the context ends.
func (c *Controller) Run(ctx context.Context, between Between, rooms *upstream.Rooms) {
	c.rooms = rooms
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := c.runOnce(ctx, between); err != nil && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Cannot plan moves", "profile", c.profile)
		}
	}, max(c.env.Args.Usage.Interval, leastInterval))
}

func (c *Controller) runOnce(ctx context.Context, between Between) error {
	passing.Lock()
	defer passing.Unlock()
	p, err := c.begin(ctx, between, c.settings(), c.rooms.Sources())
	if err != nil {
		return err
	}
	defer c.remember(p)
	defer c.avoidEmptiedNodes(p)
	c.reportNodes(p)
	c.followMoves(ctx, p)
	if c.env.Args.Observe {
		return nil
	}
	p.allowed = func(move cshim.Move) bool { return c.dryEvict(ctx, p, move) }
	if err := p.plan(ctx); err != nil {
		return err
	}
	c.reportBlocked(p)
	for _, move := range p.Moves() {
		if err := c.start(ctx, p, move); err != nil {
			return err
		}
	}
	return c.askForNodes(ctx, p)
}

func (c *Controller) avoidEmptiedNodes(p *pass) {
	names := sets.New[string]()
	for i, node := range p.nodes {
		if history := &p.Nodes[i].History; history.EmptyingMs > 0 || history.Emptied.On() {
			names.Insert(node.Name)
		}
	}
	c.env.Nodes.SetEmptied(names)
}
