package simulate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/trial"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// Loss is what went with the pools that were taken away.
type Loss struct {
	Pools []string `json:"pools"`
	Nodes []string `json:"nodes"`
	// Namespace is set if the report leaves out the pods of the others.
	Namespace string `json:"namespace,omitempty"`
	// Pods have no controller to replace them, as namespace/name.
	Pods []string `json:"pods,omitempty"`

	evicted []*workload.Workload
	objects []runtime.Object // the nodes and all their pods
}

// lose takes the nodes of some pools out of the world, with their pods.
func lose(world *trial.World, q Question) (*Loss, error) {
	if len(q.Without) == 0 {
		return nil, nil
	}
	gone := sets.New[string]()
	for _, pool := range q.Without {
		nodes, err := findPool(world.Nodes, pool, q.PoolLabel)
		if err != nil {
			return nil, fmt.Errorf("--without %s: %w", pool, err)
		}
		gone = gone.Union(nodes)
	}
	loss := &Loss{Pools: q.Without, Nodes: sets.List(gone), Namespace: q.Only}
	for _, w := range workload.Running(world.Snapshot) {
		w.Pods = slices.DeleteFunc(w.Pods, func(pod *v1.Pod) bool { return !gone.Has(pod.Spec.NodeName) })
		switch {
		case len(w.Pods) == 0 || w.Kind == workload.DaemonSet:
		case w.Kind == workload.Pod:
			if q.Only == "" || w.Namespace == q.Only {
				loss.Pods = append(loss.Pods, w.Namespace+"/"+w.Name)
			}
		default:
			loss.evicted = append(loss.evicted, w)
		}
	}
	take := func(object runtime.Object, node string) bool {
		if gone.Has(node) {
			loss.objects = append(loss.objects, object)
		}
		return gone.Has(node)
	}
	world.Nodes = slices.DeleteFunc(world.Nodes, func(node *v1.Node) bool { return take(node, node.Name) })
	world.Pods = slices.DeleteFunc(world.Pods, func(pod *v1.Pod) bool { return take(pod, pod.Spec.NodeName) })
	return loss, nil
}

// remember lets Plimsoll learn what the lost pods used, as it would have before they went.
func (l *Loss) remember(ctx context.Context, scheduler *trial.Scheduler) error {
	if l == nil {
		return nil
	}
	if err := scheduler.Add(l.objects...); err != nil {
		return err
	}
	if _, err := scheduler.Projections(ctx); err != nil {
		return err
	}
	return scheduler.Remove(l.objects...)
}

// findPool takes LABEL=VALUE, a capacity type, or a value that picks the same nodes under any label.
func findPool(nodes []*v1.Node, pool, poolLabel string) (sets.Set[string], error) {
	if key, value, explicit := strings.Cut(pool, "="); explicit {
		poolLabel, pool = key, value
	}
	fold := func(text string) string { return strings.ReplaceAll(strings.ToLower(text), "_", "-") }
	byLabel, values := map[string]sets.Set[string]{}, sets.New[string]()
	add := func(key, value string, node *v1.Node) {
		if fold(value) == fold(pool) && value != "" {
			byLabel[key] = sets.Insert(orEmpty(byLabel[key]), node.Name)
		}
	}
	for _, node := range nodes {
		values.Insert(podinfo.PoolLabel(node, poolLabel))
		add("", podinfo.PoolLabel(node, poolLabel), node)
		for key, value := range node.Labels {
			add(key, value, node)
		}
	}
	keys := sets.List(sets.KeySet(byLabel))
	switch values.Delete(""); {
	case byLabel[""] != nil:
		return byLabel[""], nil
	case len(values) == 0:
		return nil, fmt.Errorf("no node has the label %s", poolLabel)
	case poolLabel != "" || len(keys) == 0:
		return nil, fmt.Errorf("no node is in that pool; the nodes are in %s, or name any label as LABEL=VALUE", screen.List(sets.List(values), 8))
	case slices.ContainsFunc(keys, func(key string) bool { return !byLabel[key].Equal(byLabel[keys[0]]) }):
		return nil, fmt.Errorf("the labels %s have that value on different nodes; write LABEL=VALUE", screen.List(keys, 4))
	}
	return byLabel[keys[0]], nil
}

func orEmpty(set sets.Set[string]) sets.Set[string] {
	if set == nil {
		return sets.New[string]()
	}
	return set
}

// displaced makes the pods that controllers would put in place of those lost, but for the
// workloads that the plans replace anyway.
func (l *Loss) displaced(world *trial.World, plans []*workload.Plan) (batches []*batch) {
	if l == nil {
		return nil
	}
	for _, w := range l.evicted {
		if slices.ContainsFunc(plans, func(plan *workload.Plan) bool { return plan.ID == w.ID }) {
			continue
		}
		b := &batch{id: w.ID, displaced: true}
		for _, lost := range w.Pods {
			pod := world.Candidate(lost)
			pod.UID, pod.CreationTimestamp = types.UID("after/")+lost.UID, metav1.NewTime(world.TakenAt)
			delete(pod.Annotations, podinfo.SeatAnnotation)
			b.pods = append(b.pods, pod)
		}
		batches = append(batches, b)
	}
	return batches
}
