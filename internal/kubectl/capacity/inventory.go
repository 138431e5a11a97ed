package capacity

import (
	"cmp"
	"context"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/history"
	"plimsoll.dev/plimsoll/internal/kubectl/rules"
	"plimsoll.dev/plimsoll/internal/kubectl/trial"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
	"plimsoll.dev/plimsoll/internal/nodecache"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/sizing"
)

// inventory is the cluster as it stands, with its figures. Plans read it and never change it.
type inventory struct {
	world     *trial.World
	rules     *rules.Resolver
	listers   *podinfo.Listers
	nodes     []*node
	pods      []*pod // live, and either on one of the nodes or waiting for one
	notPlaced []*pod // Pending, for reasons that no node would mend or that cannot be checked here
	measured  bool   // some node has a fresh figure
	sizer     *sizing.Sizer
	records   *history.History // nil without a source of usage
}

type node struct {
	*v1.Node
	pool     string
	load     cshim.NodeLoad // with all its pods
	bare     cshim.NodeLoad // with none
	used     cshim.Amounts
	unlisted int64 // the memory in its peak that no pod accounts for
	measured bool
	pods     []*pod
}

type pod struct {
	*v1.Pod
	owner    workload.ID
	home     *node // nil if it is Pending
	load     cshim.PodLoad
	used     int64
	measured bool
	warm     bool  // its peak is not just that of a pod that is still starting
	resized  int64 // the memory request to write, or 0 to leave it alone
	likePeak int64 // what that request rests on
	perNode  bool  // it comes and goes with its node
	blocker  Reason
}

func takeInventory(ctx context.Context, world *trial.World, poolLabel string) (*inventory, error) {
	scheduler, err := world.Plimsoll(ctx, "", trial.AsConfigured)
	if err != nil {
		return nil, err
	}
	projections, err := scheduler.Projections(ctx)
	if err != nil {
		return nil, err
	}
	in := &inventory{
		world: world, rules: world.Rules(), records: scheduler.Plimsoll.History, sizer: scheduler.Plimsoll.Sizer,
		listers: podinfo.NewListers(scheduler.Framework().SharedInformerFactory()),
	}
	bound := map[types.UID]*pod{}
	for _, object := range world.Nodes {
		n := newNode(projections[object.Name], scheduler.Plimsoll.Nodes.PodsOn(object.Name), bound)
		n.pool = cmp.Or(podinfo.PoolLabel(object, poolLabel), noPool)
		in.nodes, in.measured = append(in.nodes, n), in.measured || n.measured
	}
	for _, w := range workload.Running(world.Snapshot) {
		in.addWorkload(w, bound)
	}
	in.findBlockers()
	return in, nil
}

// newNode adds the node's pods to bound. Those that are leaving are among them, and go no further.
func newNode(figures nodecache.NodeFigures, pods []nodecache.PodFigures, bound map[types.UID]*pod) *node {
	n := &node{Node: figures.Object, used: figures.Used, measured: figures.Fresh.On()}
	n.load = cshim.NodeLoad{
		Allocatable: figures.Allocatable, CeilingBp: figures.CeilingBp, FreePods: figures.FreePods,
		Requested: figures.Requested, Peak: cshim.Amounts{cshim.Memory: figures.Highest, cshim.CPU: figures.Projected[cshim.CPU]},
	}
	n.load.Add(&cshim.PodLoad{})
	n.bare = n.load
	for i := range pods {
		f := &pods[i]
		p := &pod{Pod: f.Pod, home: n, used: f.Used[cshim.Memory], measured: n.measured && f.Measured.On()}
		p.warm = p.measured && f.Warm.On()
		p.load = cshim.PodLoad{Pods: 1, Request: f.Request, Peak: cshim.Amounts{cshim.Memory: f.Highest, cshim.CPU: f.Count[cshim.CPU]}}
		if !f.Measured.On() { // its node's figure covers it here, but would not wherever it went
			p.load.Peak = larger(p.load.Peak, f.Estimate)
		}
		n.bare.Remove(&p.load)
		bound[p.UID] = p
	}
	n.unlisted = n.bare.Peak[cshim.Memory]
	return n
}

func (in *inventory) addWorkload(w *workload.Workload, bound map[types.UID]*pod) {
	for _, object := range w.Pods {
		switch p := bound[object.UID]; {
		case p != nil:
			p.owner = w.ID
			p.home.pods, in.pods = append(p.home.pods, p), append(in.pods, p)
		case object.Spec.NodeName != "": // of a node that is gone
		case in.canBePlaced(object):
			in.pods = append(in.pods, &pod{Pod: object, owner: w.ID, load: in.pendingLoad(object)})
		default:
			in.notPlaced = append(in.notPlaced, &pod{Pod: object, owner: w.ID})
		}
	}
}

func (in *inventory) historyOf(object *v1.Pod, node *v1.Node) cshim.PodHistory {
	return in.records.OfPending(object, podinfo.LikesOf(object, in.rules.Of(object).Rules, node))
}

// pendingLoad takes the most that a pod's author or its like say of it.
func (in *inventory) pendingLoad(object *v1.Pod) cshim.PodLoad {
	own, known := in.rules.Of(object).Rules, in.historyOf(object, nil)
	load := cshim.PodLoad{Pods: 1, Request: requestsOf(object)}
	load.Peak = larger(load.Request, cshim.Amounts{cshim.Memory: max(own.ExpectedMemory, known.Workload.Highest)})
	for _, like := range []cshim.LikeUsage{known.Like, known.Fallback} {
		load.Peak = larger(load.Peak, like.Warm, like.Young, like.Start, cshim.Amounts{cshim.Memory: like.Peak})
	}
	return load
}

func larger(amounts ...cshim.Amounts) (largest cshim.Amounts) {
	for _, a := range amounts {
		largest = cshim.Amounts{max(largest[0], a[0]), max(largest[1], a[1])}
	}
	return largest
}
