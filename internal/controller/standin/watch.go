package standin

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/tools/cache"
)

// watch follows what the scheduler's informers do not index.
type watch struct {
	namespace string
	sweep     func() // is called when some stand-in may have lost its pod

	mu              sync.Mutex
	standIns        map[string]*v1.Pod // of every profile, by name
	podCounts       map[string]int     // by node: the pods that are not its daemons
	taintsChangedMs map[string]int64   // by node: when its taints last changed
}

func newWatch(namespace string) *watch {
	return &watch{
		namespace: namespace,
		standIns:  map[string]*v1.Pod{}, podCounts: map[string]int{}, taintsChangedMs: map[string]int64{},
	}
}

// start returns once the watch has caught up.
func (w *watch) start(ctx context.Context, informers coreinformers.Interface, sweep func()) error {
	w.sweep = sweep
	pods, podsErr := informers.Pods().Informer().AddEventHandler(onChange(w.podChanged))
	nodes, nodesErr := informers.Nodes().Informer().AddEventHandler(onChange(w.nodeChanged))
	if err := errors.Join(podsErr, nodesErr); err != nil {
		return err
	}
	cache.WaitForCacheSync(ctx.Done(), pods.HasSynced, nodes.HasSynced)
	return ctx.Err()
}

// onChange passes nil for an object that did not exist, or no longer does.
func onChange[O any](changed func(before, after *O, initial bool)) cache.ResourceEventHandler {
	typed := func(object any) *O {
		if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
			object = tombstone.Obj
		}
		known, _ := object.(*O)
		return known
	}
	return cache.ResourceEventHandlerDetailedFuncs{
		AddFunc:    func(after any, initial bool) { changed(nil, typed(after), initial) },
		UpdateFunc: func(before, after any) { changed(typed(before), typed(after), false) },
		DeleteFunc: func(before any) { changed(typed(before), nil, false) },
	}
}

func (w *watch) podChanged(before, after *v1.Pod, _ bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if before != nil {
		w.countPod(before, -1)
		w.drop(before)
		if w.standIns[nameFor(before.UID)] != nil {
			w.sweep()
		}
	}
	if after != nil {
		w.countPod(after, 1)
		if _, labelled := after.Labels[Label]; labelled && after.Namespace == w.namespace {
			w.standIns[after.Name] = after
			w.sweep()
		}
	}
}

func (w *watch) countPod(pod *v1.Pod, change int) {
	node, owner := pod.Spec.NodeName, metav1.GetControllerOfNoCopy(pod)
	if node == "" || owner != nil && (owner.Kind == "DaemonSet" || owner.Kind == "Node") {
		return
	}
	if w.podCounts[node] += change; w.podCounts[node] == 0 {
		delete(w.podCounts, node)
	}
}

func (w *watch) nodeChanged(before, after *v1.Node, initial bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case after == nil && before != nil:
		delete(w.taintsChangedMs, before.Name)
	case after == nil || initial:
	case before == nil || !equality.Semantic.DeepEqual(before.Spec.Taints, after.Spec.Taints):
		w.taintsChangedMs[after.Name] = time.Now().UnixMilli()
	}
}

func (w *watch) node(name string) (taintsChangedMs int64, occupied bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.taintsChangedMs[name], w.podCounts[name] > 0
}

func (w *watch) standInFor(pod *v1.Pod) *v1.Pod {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.standIns[nameFor(pod.UID)]
}

func (w *watch) list() map[string]*v1.Pod {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.standIns)
}

// deleted records a deletion ahead of the informer.
func (w *watch) deleted(standIn *v1.Pod) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.drop(standIn)
}

func (w *watch) drop(pod *v1.Pod) {
	if known := w.standIns[pod.Name]; known != nil && known.UID == pod.UID {
		delete(w.standIns, pod.Name)
	}
}
