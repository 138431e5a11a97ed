package nodecache

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/internal/podinfo"
)

// These bound the counters that are kept, since users' rules ask for them.
const (
	maxCounters     = 128
	maxCounterBytes = 1 << 20 // of their selectors and namespaces, as text
	maxIdleSamples  = 40      // for which a counter or an index is kept unused
	leastUpkeep     = 1024
	maxListed       = 256 // pods that a counter lists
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
	listed    map[*boundPod]struct{} // its pods, for Holding; nil once it has had too many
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
	if labels.MatchesNothing(s.Selector) {
		return Count{BySlot: make([]int32, len(c.rows))}
	}
	return c.counterOf(s).Count
}

func (c *Cache) counterOf(s Selection) *counter {
	key := counterKey{s.Selector.String(), strings.Join(s.Namespaces, ","), s.Namespaces == nil, s.Terminating, s.Current}
	found := recent(&c.counters.kept, maxCounters, func(kept *counter) bool { return kept.key == key }, func() *counter {
		fresh := &counter{Count: Count{BySlot: make([]int32, len(c.rows))}, key: key, selection: s}
		if s.Terminating { // as the selection of every hard rule is
			fresh.listed = map[*boundPod]struct{}{}
		}
		c.eachCandidate(&s, func(p *boundPod) { fresh.add(p, 1) })
		return fresh
	})
	found.upkeep, found.idle = 0, 0
	c.counters.keepWithinBytes()
	return found
}

// Holding lists for each node, in the order of the last Sync, at least its pods of any of the selections.
// Of a large selection it knows only the nodes, and lists all their pods.
func (c *Cache) Holding(selections []Selection) [][]fwk.PodInfo {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	few, many := map[int32][]fwk.PodInfo{}, []Count{}
	for _, s := range selections {
		if labels.MatchesNothing(s.Selector) {
			continue
		}
		k := c.counterOf(s)
		if k.listed == nil {
			many = append(many, k.Count)
		}
		for p := range k.listed {
			if on := few[p.row.slot]; !slices.Contains(on, p.info) {
				few[p.row.slot] = append(on, p.info)
			}
		}
	}
	holding := make([][]fwk.PodInfo, len(c.listedSlots))
	for i, slot := range c.listedSlots {
		if slices.ContainsFunc(many, func(count Count) bool { return count.BySlot[slot] != 0 }) {
			holding[i] = c.rows[slot].info.GetPods()
		} else {
			holding[i] = few[slot]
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
		switch {
		case change < 0:
			delete(k.listed, p)
		case k.listed == nil || len(k.listed) == maxListed:
			k.listed = nil
		default:
			k.listed[p] = struct{}{}
		}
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
