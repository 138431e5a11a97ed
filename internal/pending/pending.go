// Package pending keeps the pods that Plimsoll holds, and wakes them when they may fit.
package pending

import (
	"iter"
	"maps"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/nodecache"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// Held is a Pending pod as its last attempt left it. Once kept, it never changes.
type Held struct {
	Pod      *v1.Pod
	Rules    *cshim.Rules
	Workload podinfo.Workload
	Likes    podinfo.Likes
	Figures  cshim.PendingPod
	Demand   cshim.Demand
	Choice   cshim.Choice
	// Its Reason is 0 for a pod that waits, but that the stock rules would not place either.
	// It waits for AwaitedTerms if it has any, else for the pool Choice.First.
	cshim.Hold
	AwaitedTerms []v1.NodeSelectorTerm
	Since, Tried time.Time

	Numbering         nodecache.Numbering
	Refused, OverLine Slots // that only Plimsoll refused, and of those the ones that only the line did

	// The message is written again only when its cause changes.
	Message, Cause string

	timedOut atomic.Bool // it has been woken for RetryMs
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

// Pods are the held pods of one profile. They need not outlast a restart, which tries every Pending pod again.
type Pods struct {
	changed chan struct{}
	sampled chan struct{}
	samples atomic.Uint64

	mutex   sync.Mutex
	byUID   map[types.UID]*Held
	waiting map[awaitedPool]int32
}

// New returns an empty set.
func New() *Pods {
	return &Pods{changed: make(chan struct{}, 1), sampled: make(chan struct{}, 1), byUID: map[types.UID]*Held{}, waiting: map[awaitedPool]int32{}}
}

// Changed has a value whenever All may have changed. It serves one reader.
func (p *Pods) Changed() <-chan struct{} { return p.changed }

// All lists the pods in no order.
func (p *Pods) All() []*Held {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return slices.Collect(maps.Values(p.byUID))
}

// Get is nil for a pod that is not held.
func (p *Pods) Get(uid types.UID) *Held {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.byUID[uid]
}

// Keep adds a pod, whose attempt began when Samples had the given value.
func (p *Pods) Keep(h *Held, samples uint64) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if old := p.byUID[h.Pod.UID]; old != nil {
		p.count(old, -1)
		if old.Reason() != 0 {
			h.Since = old.Since
		}
	}
	if h.LineSinceMs > 0 && h.LineSinceMs < h.Since.UnixMilli() {
		h.Since = time.UnixMilli(h.LineSinceMs)
	}
	p.byUID[h.Pod.UID] = h
	p.count(h, 1)
	signal(p.changed)
	if samples != p.Samples() { // it was judged on older figures, and was not here to be woken
		signal(p.sampled)
	}
}

// Release forgets a pod.
func (p *Pods) Release(uid types.UID) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if h := p.byUID[uid]; h != nil {
		delete(p.byUID, uid)
		p.count(h, -1)
		signal(p.changed)
	}
}

// ReleaseSettled forgets the pods that are no longer Pending, should the news of that have been missed.
func (p *Pods) ReleaseSettled(listers *podinfo.Listers) {
	for _, h := range p.All() {
		if pod := listers.Current(h.Pod); pod == nil || pod.Spec.NodeName != "" || !podinfo.IsLive(pod) {
			p.Release(h.Pod.UID)
		}
	}
}

func (p *Pods) count(h *Held, change int32) {
	if pool, waits := h.awaitedPool(); waits {
		if p.waiting[pool] += change; p.waiting[pool] == 0 {
			delete(p.waiting, pool)
		}
	}
}

// Waiting counts the other pods of a workload that wait for each pool.
func (p *Pods) Waiting(self types.UID, workload podinfo.Workload, rules *cshim.Rules) (waiting cshim.PerPool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if len(p.waiting) == 0 {
		return waiting
	}
	if h := p.byUID[self]; h != nil {
		p.count(h, -1)
		defer p.count(h, 1)
	}
	for i := range rules.Pools() {
		waiting[i] = p.waiting[awaitedPool{workload, rules.Pools()[i].Name()}]
	}
	return waiting
}

func signal(channel chan struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}

// Slots is a bit for each slot, since thousands of pods may be held on thousands of nodes.
type Slots []uint64

// Add sets a bit.
func (s *Slots) Add(slot int) {
	for len(*s) <= slot/64 {
		*s = append(*s, 0)
	}
	(*s)[slot/64] |= 1 << (slot % 64)
}

// All yields the slots in order.
func (s Slots) All() iter.Seq[int32] {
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
