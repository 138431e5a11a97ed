package placer

import (
	"iter"
	"maps"
	"math/bits"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/nodecache"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// Held is a Pending pod as its last attempt left it. Its exported fields never change.
type Held struct {
	Pod      *v1.Pod
	Rules    *cshim.Rules
	Workload podinfo.Workload
	// Reason is 0 for a pod that waits, but that the stock rules would not place either.
	Reason       cshim.Verdict
	Demand       cshim.Demand
	Choice       cshim.Choice
	WaitUntilMs  int64 // 0 unless it waits: for AwaitedTerms if it has any, else for the pool Choice.First
	AwaitedTerms []v1.NodeSelectorTerm
	Since, Tried time.Time

	figures              cshim.Pod
	lineSinceMs, retryMs int64
	refused, overLine    slotSet
	timedOut             atomic.Bool // it has been woken for retryMs
}

// Held lists the pods that only Plimsoll holds.
func (p *Placer) Held() []*Held {
	return slices.DeleteFunc(p.held.all(), func(h *Held) bool { return h.Reason == 0 })
}

// HeldChanged has a value whenever Held may have changed. It serves one reader.
func (p *Placer) HeldChanged() <-chan struct{} { return p.held.changed }

// Refused lists the nodes that only Plimsoll refused a held pod.
func (p *Placer) Refused(h *Held) (nodes []*v1.Node) {
	p.fleet.Use(func(t *nodecache.Table) {
		for slot := range h.refused.all() {
			if node := t.Node(slot); node != nil {
				nodes = append(nodes, node)
			}
		}
	})
	return nodes
}

// awaitedPool is a pool that some of a workload's pods wait for.
type awaitedPool struct {
	workload podinfo.Workload
	name     string
}

func (h *Held) awaitedPool() (pool awaitedPool, waits bool) {
	if h.WaitUntilMs == 0 || len(h.AwaitedTerms) > 0 || !h.Workload.Exists() || int(h.Choice.First) >= len(h.Rules.Pools()) {
		return pool, false
	}
	return awaitedPool{h.Workload, h.Rules.Pools()[h.Choice.First].Name()}, true
}

type heldPods struct {
	changed chan struct{}

	mutex   sync.Mutex
	byUID   map[types.UID]*Held
	waiting map[awaitedPool]int32
}

func newHeldPods() heldPods {
	return heldPods{changed: make(chan struct{}, 1), byUID: map[types.UID]*Held{}, waiting: map[awaitedPool]int32{}}
}

func (t *heldPods) all() []*Held {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return slices.Collect(maps.Values(t.byUID))
}

func (t *heldPods) keep(h *Held) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if old := t.byUID[h.Pod.UID]; old != nil {
		t.count(old, -1)
		if old.Reason != 0 {
			h.Since = old.Since
		}
	}
	if h.lineSinceMs > 0 && h.lineSinceMs < h.Since.UnixMilli() {
		h.Since = time.UnixMilli(h.lineSinceMs)
	}
	t.byUID[h.Pod.UID] = h
	t.count(h, 1)
	signal(t.changed)
}

func (t *heldPods) release(uid types.UID) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if h := t.byUID[uid]; h != nil {
		delete(t.byUID, uid)
		t.count(h, -1)
		signal(t.changed)
	}
}

func (t *heldPods) count(h *Held, change int32) {
	if pool, waits := h.awaitedPool(); waits {
		if t.waiting[pool] += change; t.waiting[pool] == 0 {
			delete(t.waiting, pool)
		}
	}
}

// countWaiting counts the pod's siblings that wait for each pool.
func (t *heldPods) countWaiting(c *cycle, waiting *cshim.PerPool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if len(t.waiting) == 0 {
		return
	}
	if self := t.byUID[c.pod.UID]; self != nil {
		t.count(self, -1)
		defer t.count(self, 1)
	}
	for i := range c.rules.Pools() {
		waiting[i] = t.waiting[awaitedPool{c.workload, c.rules.Pools()[i].Name()}]
	}
}

// lineSinceMs is 0 for a pod that the line does not hold. After a restart, the pod's own condition tells.
func (t *heldPods) lineSinceMs(pod *v1.Pod) int64 {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if h := t.byUID[pod.UID]; h != nil {
		return h.lineSinceMs
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == v1.PodScheduled && strings.Contains(condition.Message, heldByLine) {
			return podinfo.Millis(condition.LastTransitionTime)
		}
	}
	return 0
}

// slotSet is a bit for each slot, since thousands of pods may be held on thousands of nodes.
type slotSet []uint64

func (s *slotSet) add(slot int) {
	for len(*s) <= slot/64 {
		*s = append(*s, 0)
	}
	(*s)[slot/64] |= 1 << (slot % 64)
}

func (s slotSet) all() iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(int32(64*i + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}
