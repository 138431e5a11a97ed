package capacity

import (
	"context"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"plimsoll.dev/plimsoll/internal/controller/move"
	"plimsoll.dev/plimsoll/internal/kubectl/moves"
	"plimsoll.dev/plimsoll/internal/kubectl/setup"
	"plimsoll.dev/plimsoll/internal/kubectl/trial"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// forecast runs the scheduler's own move planner to its end, once for each step that an operator could take.
type forecast struct {
	*inventory
	profiles []*setup.Profile
	likeOf   map[string]*node // by name: each of the cluster's nodes, and the original of each copy
	progress Progress

	packed, resized *stage
	further         []*stage // each goes on from the one before, and the first from resized
}

// stage is where the cluster comes to rest after a step.
type stage struct {
	Outcome
	step     string
	options  move.PreviewOptions
	world    *trial.World
	stays    []move.Stay
	needed   []*node  // an original stands for its copy
	unpinned []string // the annotations that were taken off for it
}

// The names of the steps.
const (
	stepMeasure  = "measure"
	stepAdopt    = "adopt"
	stepPack     = "pack"
	stepResize   = "resize"
	stepEmptyDir = "moves.deleteEmptyDirData"
	stepHotNodes = "moves.hotNodes"
	stepUnpin    = "annotations"
)

func makeForecast(ctx context.Context, in *inventory, progress Progress) (f *forecast, err error) {
	f = &forecast{inventory: in, likeOf: map[string]*node{}, progress: progress}
	for _, n := range in.nodes {
		f.likeOf[n.Object.Name] = n
	}
	var start *trial.World
	start, f.profiles = in.start()
	fromTheStart := func(step string, world *trial.World) (*stage, error) {
		progress("Placing the Pending pods", 0, 0)
		if world, err = f.placePending(ctx, world); err != nil {
			return nil, err
		}
		return f.run(ctx, step, world, move.PreviewOptions{EmptyNodes: true})
	}
	if f.packed, err = fromTheStart(stepPack, start); err != nil {
		return nil, err
	}
	// Requests fall over days, long after the nodes were first emptied. But they rise at once, so the
	// packing has to be made anew for a rise, which might otherwise find no room and look free.
	switch rises, falls := in.resizes(); {
	case rises+falls == 0:
		f.resized = f.packed
	case rises == 0 && !slices.ContainsFunc(start.Pods, in.canBePlaced):
		f.resized, err = f.run(ctx, stepResize, in.resized(f.packed.world), f.packed.options)
	default:
		f.resized, err = fromTheStart(stepResize, in.resized(start))
	}
	if err != nil || !in.measured {
		return f, err
	}
	// A node that an annotation held may then be held by an emptyDir. So that switch has a second turn, and
	// only after it is it known whether the annotations were worth removing.
	for _, step := range []string{stepEmptyDir, stepHotNodes, stepUnpin, stepEmptyDir} {
		if err := f.try(ctx, step); err != nil {
			return nil, err
		}
	}
	if last := f.last(); last.step == stepUnpin {
		if f.further = f.further[:len(f.further)-1]; len(last.needed) < len(f.last().needed) {
			f.further = append(f.further, last)
		}
	}
	return f, nil
}

func (f *forecast) last() *stage {
	if len(f.further) == 0 {
		return f.resized
	}
	return f.further[len(f.further)-1]
}

// try keeps a further step only if it gains something. It runs the planner only if it could.
func (f *forecast) try(ctx context.Context, step string) error {
	before := f.last()
	world, options := before.world, before.options
	var unpinned []string
	switch step {
	case stepEmptyDir:
		options.DeleteEmptyDirData = slices.ContainsFunc(before.stays, func(s move.Stay) bool { return s.Code == "EmptyDir" && s.Spare })
		if !options.DeleteEmptyDirData || f.world.Setup.For("").Args.Moves.DeleteEmptyDirData {
			return nil
		}
	case stepHotNodes:
		if options.HotNodes = true; len(before.StillAtRisk) == 0 || !slices.ContainsFunc(f.profiles, func(p *setup.Profile) bool { return !p.Args.Moves.HotNodes }) {
			return nil
		}
	case stepUnpin:
		if !slices.ContainsFunc(before.stays, func(s move.Stay) bool { return s.Code == "Protected" && (s.Spare || s.Pod == nil) }) {
			return nil
		}
		if world, unpinned = unpin(world); len(unpinned) == 0 {
			return nil
		}
	}
	after, err := f.run(ctx, step, world, options)
	if err == nil && (step == stepUnpin || len(after.needed) < len(before.needed) || step == stepHotNodes && len(after.StillAtRisk) < len(before.StillAtRisk)) {
		after.unpinned, f.further = unpinned, append(f.further, after)
	}
	return err
}

func (f *forecast) run(ctx context.Context, step string, world *trial.World, options move.PreviewOptions) (*stage, error) {
	label, tried := "Emptying nodes ("+step+")", sets.New[string]()
	f.progress(label, 0, len(world.Nodes))
	options.Progress = func(node string) {
		tried.Insert(node)
		f.progress(label, len(tried), len(world.Nodes))
	}
	ending, err := moves.ToTheEnd(ctx, world, options)
	if err != nil {
		return nil, err
	}
	f.world.Merge(ending.World)
	s := &stage{step: step, options: options, world: ending.World, stays: ending.Stays}
	s.Outcome, s.needed = f.outcomeOf(ending)
	return s, nil
}

// unpin returns a world without the annotations that tell autoscalers to keep a pod or a node, and their names.
func unpin(world *trial.World) (*trial.World, []string) {
	found := sets.New[string]()
	strip := func(meta *metav1.ObjectMeta) {
		own := podinfo.OwnMark(meta.Annotations)
		meta.Annotations = maps.Clone(meta.Annotations)
		for key, value := range meta.Annotations {
			if key != own && move.Protects(key, value) {
				found.Insert(key)
				delete(meta.Annotations, key)
			}
		}
	}
	world = world.Copy()
	world.Nodes = slices.Clone(world.Nodes)
	for i, node := range world.Nodes {
		world.Nodes[i] = new(*node)
		strip(&world.Nodes[i].ObjectMeta)
	}
	for i, pod := range world.Pods {
		if len(pod.Annotations) > 0 && !podinfo.OnEveryNode(pod) {
			world.Pods[i] = new(*pod)
			strip(&world.Pods[i].ObjectMeta)
		}
	}
	return world, sets.List(found)
}
