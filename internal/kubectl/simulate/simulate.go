// Package simulate plays manifests, or the loss of a pool, under both schedulers.
package simulate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"plimsoll.dev/plimsoll/internal/kubectl/manifest"
	"plimsoll.dev/plimsoll/internal/kubectl/trial"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
)

// maxPods bounds the pods that manifests may ask for in one run.
const maxPods = 10000

// Question is what to play.
type Question struct {
	Plans     []*workload.Plan
	Objects   []manifest.Object // all that the manifests hold
	Namespace string            // of those that name none
	Replicas  *int
	Without   []string
	Only      string // if set, the one namespace whose displaced pods are reported
	PoolLabel string
}

// Validate refuses what could not be played, before a cluster is read.
func (q *Question) Validate() error {
	if q.Replicas != nil && *q.Replicas < 0 {
		return errors.New("--replicas cannot be negative")
	}
	if q.Replicas != nil && !slices.ContainsFunc(q.Plans, scalable) {
		return errors.New("--replicas needs a manifest with replicas, such as a Deployment")
	}
	total := 0
	for _, plan := range q.Plans {
		if q.Replicas != nil && scalable(plan) {
			plan.Replicas = *q.Replicas
		}
		if total += min(plan.Replicas, maxPods+1); total > maxPods {
			return fmt.Errorf("with %s, that is more than the limit of %d pods", plan.ID, maxPods)
		}
	}
	return nil
}

func scalable(plan *workload.Plan) bool {
	return plan.Kind != workload.Pod && plan.Kind != workload.DaemonSet
}

// batch is the pods of one workload that need a node.
type batch struct {
	id         workload.ID
	displaced  bool
	pods       []*v1.Pod
	controller manifest.Object
	replaces   []*v1.Pod
	overlap    int // how many pods, old and new, may exist at once
}

// Run answers a valid question.
func Run(ctx context.Context, world *trial.World, q Question) (*Report, error) {
	if err := cmp.Or(world.NeedNodes(), world.NeedPoolLabel(q.PoolLabel)); err != nil {
		return nil, err
	}
	world.ApplyNamespaces(q.Objects)
	loss, err := lose(world, q)
	if err != nil {
		return nil, err
	}
	batches := slices.Concat(loss.displaced(world, q.Plans), planned(world, q.Plans))
	report := &Report{Loss: loss, Workloads: []Workload{}}
	for _, b := range batches {
		w := Workload{ID: b.id, Pods: len(b.pods), Displaced: b.displaced, Replaces: len(b.replaces)}
		for _, pod := range b.pods {
			pod.Spec.SchedulerName = world.Rules().Scheduler(pod)
		}
		if len(b.pods) > 0 {
			first := b.pods[0]
			w.PoolLabel = cmp.Or(q.PoolLabel, workload.PoolLabel(first, world.Rules().Of(first).Rules, world.Nodes))
			w.Rules, w.byPlimsoll = world.Rules().Written(first), world.Setup.Places(first.Spec.SchedulerName)
		}
		report.Workloads = append(report.Workloads, w)
	}
	for _, stock := range []bool{true, false} {
		if err := report.play(ctx, world, stock, batches, servicesAndNamespaces(world, q)); err != nil {
			return nil, err
		}
	}
	// The other namespaces' pods were placed all the same, since they take room.
	report.Workloads = slices.DeleteFunc(report.Workloads, func(w Workload) bool { return w.Displaced && q.Only != "" && w.Namespace != q.Only })
	report.addUp()
	return report, nil
}

func (r *Report) play(ctx context.Context, world *trial.World, stock bool, batches []*batch, extras []manifest.Object) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	s, err := newSide(ctx, world, stock, batches, extras)
	if err != nil {
		return err
	}
	for _, scheduler := range s.plimsoll {
		if err := r.Loss.remember(ctx, scheduler); err != nil {
			return err
		}
	}
	if err := s.play(ctx, batches); err != nil {
		return err
	}
	memory, err := s.plimsoll[0].Projections(ctx)
	if err != nil {
		return err
	}
	for i, b := range batches {
		w := &r.Workloads[i]
		if outcome := s.outcome(b, w.PoolLabel, memory); stock {
			w.Stock = outcome
		} else {
			w.Plimsoll = outcome
		}
	}
	return nil
}

func planned(world *trial.World, plans []*workload.Plan) (batches []*batch) {
	running := map[workload.ID][]*v1.Pod{}
	for _, w := range workload.Running(world.Snapshot) {
		running[w.ID] = w.Pods
	}
	for _, plan := range plans {
		b := &batch{id: plan.ID, controller: plan.Controller(), replaces: running[plan.ID], overlap: plan.Overlap()}
		for _, pod := range plan.Pods(world.Nodes, world.TakenAt) {
			candidate := world.Newcomer(pod)
			candidate.Spec.NodeName = pod.Spec.NodeName // a pod that names its node skips the scheduler
			b.pods = append(b.pods, candidate)
		}
		if len(b.pods) > 0 && len(b.pods[0].Spec.SchedulingGates) > 0 {
			world.Note(fmt.Sprintf("%s has scheduling gates. This is where it would go once they are removed.", plan.ID))
		}
		batches = append(batches, b)
	}
	// A DaemonSet's pods can go nowhere else, so they come first.
	slices.SortStableFunc(batches, func(a, b *batch) int { return cmp.Compare(a.turn(), b.turn()) })
	return batches
}

func (b *batch) turn() int {
	if b.id.Kind == workload.DaemonSet {
		return 0
	}
	return 1
}

// servicesAndNamespaces are the manifests' Services and Namespaces, which bear on spread, affinity and defaults.
func servicesAndNamespaces(world *trial.World, q Question) (objects []manifest.Object) {
	namespaces := sets.New[string]()
	for _, plan := range q.Plans {
		namespaces.Insert(plan.Namespace)
	}
	for _, object := range q.Objects {
		switch o := object.(type) {
		case *v1.Service:
			o.Namespace = cmp.Or(o.Namespace, q.Namespace)
			objects = append(objects, o)
		case *v1.Namespace:
			namespaces.Insert(o.Name)
		}
	}
	for _, name := range sets.List(namespaces) {
		objects = append(objects, cmp.Or(world.Rules().Namespace(name), trial.Namespace(name)))
	}
	return objects
}
