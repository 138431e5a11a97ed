package chaos

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	. "plimsoll.dev/plimsoll/test/cluster"
)

// The others have opted out, are on nodes that are never hot, or have no controller.
var movable = []string{"plain", "picky", "even"}

// evictions is every pod that went through the Eviction API.
type evictions struct {
	mutex sync.Mutex
	pods  map[types.UID]*v1.Pod
}

func watchEvictions(c *Cluster) *evictions {
	e := &evictions{pods: map[types.UID]*v1.Pod{}}
	factory := informers.NewSharedInformerFactory(c.Client, 0)
	_, err := factory.Core().V1().Pods().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{UpdateFunc: func(_, object any) {
		pod := object.(*v1.Pod)
		if _, condition := podutil.GetPodCondition(&pod.Status, v1.DisruptionTarget); condition != nil && condition.Reason == "EvictionByEvictionAPI" {
			e.mutex.Lock()
			defer e.mutex.Unlock()
			e.pods[pod.UID] = pod
		}
	}})
	c.Must(err)
	factory.Start(c.Context().Done())
	return e
}

func (e *evictions) list() []*v1.Pod {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return slices.Collect(maps.Values(e.pods))
}

func (e *evictions) wrong() string {
	for _, pod := range e.list() {
		if !slices.Contains(movable, pod.Labels[AppLabel]) {
			return pod.Name + " was evicted, and may never move"
		}
	}
	return ""
}

// spreadAmiss says how the workload that asks to be rebalanced is still uneven.
func (w *world) spreadAmiss() string {
	placed, nodes := w.Placed("even"), w.nodesIn(roomy)
	fewest := w.replicas["even"] / len(nodes)
	for _, node := range nodes {
		if !w.runs("even") || placed[node.Name] < fewest || placed[node.Name] > fewest+1 {
			return fmt.Sprintf("even is placed %v", placed)
		}
	}
	return ""
}

// checkMovesStop ends the run with trouble that only moves can mend, and then expects peace.
func (w *world) checkMovesStop() {
	const peace = 4 * time.Second // longer than moves.after and a pass or two
	w.beginRound()
	w.addNode(roomy, "spot")
	w.endRound()

	w.heatANodeThatCanBeRelieved()
	count, since := -1, time.Now()
	w.await("the moves to stop", func() bool {
		if now := len(w.evicted.list()); now != count {
			count, since = now, time.Now()
		}
		return time.Since(since) > peace
	})
	w.t.Logf("%d pods were moved", count)
}

func (w *world) heatANodeThatCanBeRelieved() {
	w.beginRound()
	for _, app := range crowd {
		w.resize("deployment", app, 4)
	}
	for _, node := range w.nodesIn(tight) {
		w.setHog(node.Name, 10)
	}
	w.endRound()

	w.beginRound()
	w.await("the crowd to run", func() bool { return w.runs("plain") })
	node := w.Pods("plain")[0].Spec.NodeName
	w.unknown[node] = true
	// Each of the others may remember a high peak, or run a pod of picky, which no move may bring plain near.
	w.addTightNode("spot")
	w.setHog(node, w.hogGi[node]+lineGi+crowdGi["plain"]-1-w.tally(w.AllPods()).usedGi[node])
	defer func() {
		if w.t.Failed() {
			for _, event := range w.Events("CannotMove") {
				w.t.Log(event.InvolvedObject.Name, event.Message)
			}
		}
	}()
	w.await(node+" to be relieved", func() bool { return w.tally(w.AllPods()).usedGi[node] <= lineGi })
}
