// Package mark keeps an autoscaler from draining a node whose pods Plimsoll would then hold.
//
// It puts the autoscaler's own annotation on such a node, and a second one that says who did. C
// chooses the nodes. This package reads the cluster, makes the dry runs that C asks for, and writes.
package mark

import (
	"context"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/metrics"
	"plimsoll.dev/plimsoll/internal/simulate"
)

// writesPerPass spreads the first marks of a large cluster over several passes.
const writesPerPass = 200

// Controller keeps the marks of a whole scheduler, since a node may have pods of several profiles.
// It is for one goroutine.
type Controller struct {
	profiles  map[string]simulate.Cluster
	reader    simulate.Cluster // whose figures and arguments count
	client    coreclient.NodeInterface
	histories map[types.UID]cshim.MarkHistory
}

// New takes at least one profile.
func New(profiles []simulate.Cluster, client coreclient.NodeInterface) *Controller {
	c := &Controller{profiles: map[string]simulate.Cluster{}, reader: profiles[0], client: client}
	for _, profile := range profiles {
		c.profiles[profile.Framework.ProfileName()] = profile
		if c.reader.History == nil {
			c.reader = profile
		}
	}
	return c
}

// Decision is what one pass wants on the nodes.
type Decision struct {
	Marks map[string]string // by node: the autoscaler's annotation
	Held  time.Duration     // for how long in all no pod could be placed
}

// Decide writes nothing.
func (c *Controller) Decide(ctx context.Context, autoscalers Autoscalers) (Decision, error) {
	timed, held := c.reader, time.Duration(0)
	timed.Between = func(ctx context.Context, run func([]fwk.NodeInfo) error) error {
		return c.reader.Between(ctx, func(nodes []fwk.NodeInfo) error {
			defer func(began time.Time) { held += time.Since(began) }(time.Now())
			return run(nodes)
		})
	}
	fork, err := timed.Fork(ctx)
	if err != nil {
		return Decision{}, err
	}
	defer fork.Close()
	p := &pass{Controller: c, index: map[string]int32{}, fork: fork}
	p.read(autoscalers)
	try := func(trial cshim.Trial) (answer, dryRuns int32, err error) { return p.try(ctx, trial) }
	if err := cshim.DecideMarks(p.rows, p.podRows, c.reader.Now().UnixMilli(), c.reader.Args.Moves.After.Milliseconds(), try); err != nil {
		return Decision{}, err
	}
	decision := Decision{Marks: map[string]string{}, Held: held}
	c.histories = make(map[types.UID]cshim.MarkHistory, len(p.nodes))
	for i, node := range p.nodes {
		c.histories[node.UID] = p.rows[i].History
		if p.rows[i].Marked.On() {
			decision.Marks[node.Name] = autoscalers.annotationFor(node)
		}
	}
	return decision, nil
}

// Apply stops at the first write that is refused. It leaves a node that has just changed to the next pass.
func (c *Controller) Apply(ctx context.Context, nodes []*v1.Node, decision Decision) error {
	metrics.MarkedNodes.WithLabelValues().Set(float64(len(decision.Marks)))
	writes := 0
	for _, node := range nodes {
		wanted := decision.Marks[node.Name]
		if isOthers(node, wanted) {
			wanted = ""
		}
		patch := changes(node, wanted)
		if len(patch) == 0 {
			continue
		}
		if writes++; writes > writesPerPass {
			break
		}
		switch err := write(ctx, c.client, node, patch); {
		case apierrors.IsConflict(err):
		case err != nil:
			return fmt.Errorf("node %s: %w", node.Name, err)
		case wanted != "":
			c.reader.Framework.EventRecorder().Eventf(node, nil, v1.EventTypeNormal, "NodeMarked", "Mark",
				"Plimsoll set %s, since by their use or their rules the node's pods may have nowhere else to go. It removes that once they have.", wanted)
		}
	}
	return nil
}
