// Package move replaces running pods with ones on better nodes: to restore a rule, to relieve a hot
// node, or to empty one that is not needed.
//
// C chooses the pods, and keeps the gate. Each replacement is placed on a fork of the cluster, by the
// code that places any pod. This package reads the objects, and carries the moves out.
package move

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/events"
	"k8s.io/klog/v2"
	"k8s.io/utils/lru"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/controller/standin"
	"plimsoll.dev/plimsoll/internal/metrics"
	"plimsoll.dev/plimsoll/internal/simulate"
)

// Controller carries out the moves of one profile.
type Controller struct {
	*Planner
	client   kubernetes.Interface
	recorder events.EventRecorder
	standIns *standin.Controller // nil without scaleUp

	warned  *lru.Cache // warning → time.Time
	demands map[demandKey]*demand
	needs   atomic.Pointer[[]standin.Need]
}

// New writes nothing until Run is called.
func New(cluster simulate.Cluster, client kubernetes.Interface, standIns *standin.Controller) *Controller {
	c := &Controller{
		Planner: NewPlanner(cluster), client: client, recorder: cluster.Framework.EventRecorder(), standIns: standIns,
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
func (c *Controller) Run(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := c.runOnce(ctx); err != nil && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Cannot plan moves", "profile", c.profile)
		}
	}, c.Args.Usage.Interval)
}

// The profiles take turns, since each needs the fork. Two would otherwise relieve the same node.
func (c *Controller) runOnce(ctx context.Context) (err error) {
	// A pass reads every pod in the cluster, and none of them may be able to stop the scheduler.
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("panic: %v\n%s", fault, debug.Stack())
		}
	}()
	p, err := c.begin(ctx, c.settings())
	if err != nil {
		return err
	}
	defer p.fork.Close()
	defer p.remember()
	defer c.avoidEmptiedNodes(p)
	c.reportNodes(p)
	c.followMoves(ctx, p)
	if c.Args.Observe {
		return nil
	}
	p.vet = func(move *cshim.Move) { c.vet(ctx, p, move) }
	if err := p.plan(ctx); err != nil {
		return err
	}
	c.reportBlocked(p)
	for _, move := range p.moves {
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
	c.Nodes.SetEmptied(names)
}
