package capacity

import (
	"cmp"
	"context"
	"errors"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/history"
	"plimsoll.dev/plimsoll/internal/kubectl/trial"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
	"plimsoll.dev/plimsoll/internal/nodecache"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/sizing"
)

// inventory is the cluster as it stands, with its figures.
type inventory struct {
	world    *trial.World
	nodes    []*node
	pods     []*pod // live, and either on one of the nodes or Pending; each workload's newest first
	byUID    map[types.UID]*pod
	groups   []*group
	measured bool // some node has a fresh figure
	sizer    *sizing.Sizer
	listers  *podinfo.Listers
	records  *history.History // nil without a source of usage
}

type node struct {
	nodecache.NodeFigures
	pool string
	pods []*pod
}

type pod struct {
	nodecache.PodFigures
	owner workload.ID
	home  *node  // nil if it is Pending
	group *group // nil if nothing is known of its workload's use
}

func (n *node) measured() bool { return n.Fresh.On() }
func (p *pod) measured() bool  { return p.home != nil && p.home.measured() && p.Measured.On() }

func takeInventory(ctx context.Context, world *trial.World, poolLabel string) (*inventory, error) {
	if err := world.NeedNodes(); err != nil {
		return nil, err
	}
	if world.Lacks("pods") || slices.Contains(world.Partial, "pods") {
		return nil, errors.New("this needs the pods of every namespace, which could not be listed: without them, nodes would look spare that are not")
	}
	scheduler, err := world.Plimsoll(ctx, "", trial.AsConfigured)
	if err != nil {
		return nil, err
	}
	projections, err := scheduler.Projections(ctx)
	if err != nil {
		return nil, err
	}
	profile := scheduler.Plimsoll
	in := &inventory{world: world, byUID: map[types.UID]*pod{}, records: profile.History, sizer: profile.Sizer, listers: profile.Listers}
	bound := map[types.UID]*pod{}
	for _, object := range world.Nodes {
		n := &node{NodeFigures: projections[object.Name], pool: poolOf(object, poolLabel)}
		for _, figures := range profile.Nodes.PodsOn(object.Name) {
			bound[figures.Pod.UID] = &pod{PodFigures: figures, home: n}
		}
		in.nodes, in.measured = append(in.nodes, n), in.measured || n.measured()
	}
	for _, w := range workload.Running(world.Snapshot) {
		for _, object := range w.Pods {
			p := bound[object.UID]
			switch {
			case p != nil:
				p.home.pods = append(p.home.pods, p)
			case object.Spec.NodeName == "":
				p = &pod{PodFigures: nodecache.PodFigures{Pod: object, Request: workload.Requests(object)}}
			default: // its node is gone
				continue
			}
			p.owner, in.byUID[object.UID], in.pods = w.ID, p, append(in.pods, p)
		}
	}
	if in.measured {
		in.sizeGroups()
	}
	return in, nil
}

func poolOf(node *v1.Node, label string) string {
	return cmp.Or(podinfo.PoolLabel(node, label), unlabelled)
}

// riskOf applies the line's rule to a node with every pod at its highest peak. It is empty for no risk.
func riskOf(n *nodecache.NodeFigures) string {
	const memory = cshim.Memory
	switch {
	case !n.Fresh.On():
		return ""
	case n.Highest > n.Allocatable[memory]:
		return "PeakOverAllocatable"
	case n.CeilingBp[memory] > 0 && n.Highest > cshim.MostAllowed(n.Allocatable[memory], n.Requested[memory], n.CeilingBp[memory]):
		return "PeakOverLine"
	}
	return ""
}

func (n *node) peakShare() float64 {
	return float64(n.Highest) / float64(max(n.Allocatable[cshim.Memory], 1))
}
