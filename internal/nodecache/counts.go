package nodecache

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"plimsoll.dev/plimsoll/internal/podinfo"
)

// These bound the counters that are kept, since users' rules ask for them.
const (
	maxCounters     = 128
	maxCounterBytes = 1 << 20 // of their selectors and namespaces, as text
	maxIdleSamples  = 40      // for which a counter or an index is kept unused
	leastUpkeep     = 1024
	bytesPerMatch   = 128 // about the size of a usual selector
)

// Selection describes the live pods that a rule counts.
type Selection struct {
	Selector   labels.Selector
	Namespaces []string // in order; nil for all
	// The other revisions of this workload are left out.
	Current podinfo.Workload
	// Terminating counts the pods that are on their way out too.
	Terminating bool
}

// Covers says whether pods of a namespace can be selected.
func (s *Selection) Covers(namespace string) bool {
	_, listed := slices.BinarySearch(s.Namespaces, namespace)
	return listed || s.Namespaces == nil
}

// Count is the number of selected pods in each slot, and in all.
type Count struct {
	BySlot []int32
	Total  int
}

type counterKey struct {
	selector, namespaces    string
	everywhere, terminating bool
	current                 podinfo.Workload
}

func (k counterKey) bytes() int { return len(k.selector) + len(k.namespaces) }

// counter keeps one Count up to date as pods come and go.
type counter struct {
	Count
	key       counterKey
	selection Selection
	// Both are counted since its last use. upkeep is the work of updating it, in matches of a usual
	// selector, and idle is in samples.
	upkeep, idle int
}

// counters keeps each list in order of use, with the most recent last.
type counters struct {
	kept    []*counter
	indexes []*labelIndex
}

// Count counts pods.
func (c *Cache) Count(s Selection) Count {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.count(s)
}

func (c *Cache) count(s Selection) Count {
	if labels.MatchesNothing(s.Selector) {
		return Count{BySlot: make([]int32, len(c.rows))}
	}
	key := counterKey{s.Selector.String(), strings.Join(s.Namespaces, ","), s.Namespaces == nil, s.Terminating, s.Current}
	found := recent(&c.counters.kept, maxCounters, func(kept *counter) bool { return kept.key == key }, func() *counter {
		fresh := &counter{Count: Count{BySlot: make([]int32, len(c.rows))}, key: key, selection: s}
		c.eachCandidate(&s, func(p *boundPod) { fresh.add(p, 1) })
		return fresh
	})
	found.upkeep, found.idle = 0, 0
	c.counters.keepWithinBytes()
	return found.Count
}

// Holding says of each node, in the order of the last Sync, whether it has a pod of any of the selections.
func (c *Cache) Holding(selections []Selection) []bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	holding := make([]bool, len(c.listedSlots))
	for _, s := range selections {
		bySlot := c.count(s).BySlot
		for i, slot := range c.listedSlots {
			holding[i] = holding[i] || bySlot[slot] != 0
		}
	}
	return holding
}

// recent finds or makes an entry of a short list, from which the longest unused drops out.
func recent[E any](list *[]E, limit int, is func(E) bool, build func() E) E {
	for i, entry := range slices.Backward(*list) {
		if is(entry) {
			*list = append(slices.Delete(*list, i, i+1), entry)
			return entry
		}
	}
	entry := build()
	*list = append(slices.Delete(*list, 0, max(len(*list)+1-limit, 0)), entry)
	return entry
}

func (k *counter) add(p *boundPod, change int32) {
	s := &k.selection
	if s.Covers(p.pod.Namespace) && s.Selector.Matches(labels.Set(p.pod.Labels)) &&
		(s.Terminating || podinfo.IsLive(p.pod)) && !s.Current.Supersedes(p.key()) {
		k.BySlot[p.row.slot] += change
		k.Total += int(change)
	}
}

// change counts a pod in or out. A counter is dropped once its upkeep passes the cost of a look at
// every pod, so that pods which are long gone do not slow the rest.
func (cs *counters) change(p *boundPod, change int32, pods int) {
	cs.kept = slices.DeleteFunc(cs.kept, func(k *counter) bool {
		if k.upkeep += 1 + k.key.bytes()/bytesPerMatch; k.upkeep > max(pods, leastUpkeep) {
			return true
		}
		k.add(p, change)
		return false
	})
	for _, index := range cs.indexes {
		index.change(p, change)
	}
}

func (cs *counters) keepWithinBytes() {
	bytes := 0
	for i, k := range slices.Backward(cs.kept) {
		if bytes += k.key.bytes(); bytes > maxCounterBytes {
			cs.kept = slices.Delete(cs.kept, 0, i+1)
			return
		}
	}
}

// dropIdle is called for each sample.
func (cs *counters) dropIdle() {
	cs.kept = slices.DeleteFunc(cs.kept, func(k *counter) bool { k.idle++; return k.idle > maxIdleSamples })
	cs.indexes = slices.DeleteFunc(cs.indexes, func(x *labelIndex) bool { x.idle++; return x.idle > maxIdleSamples })
}

func (cs *counters) grow(slots int) {
	for _, k := range cs.kept {
		k.BySlot = append(k.BySlot, make([]int32, slots-len(k.BySlot))...)
	}
}
