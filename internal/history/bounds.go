package history

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/klog/v2"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/metrics"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// entry is a copy of a record, by which to store it or to judge its worth.
type entry struct {
	likeEntry
	by         podinfo.Likeness
	containers []cshim.StoredContainer

	namespace string
	size      int64 // of its pods, in KiB
	// It is of a revision that has no pods. The workload's record has its peak, so little is lost with it.
	superseded bool
}

func (r *record) entry(key podinfo.LikeKey) entry {
	e := entry{
		likeEntry: likeEntry{key, r.Stored}, by: r.by, namespace: r.namespace, superseded: r.by == podinfo.SameRevision && r.pods == 0,
		size: max(int64(r.Stored.Peak), int64(r.Stored.Start[cshim.Memory])),
	}
	for i := range r.containers {
		e.size = max(e.size, int64(r.containers[i].Peak[cshim.Memory]))
	}
	return e
}

func byKey(a, b entry) int {
	return cmp.Or(bytes.Compare(a.Key.Namespace[:], b.Key.Namespace[:]), bytes.Compare(a.Key.Set[:], b.Key.Set[:]))
}

// mostUseful keeps entries up to a total cost. The namespaces take turns, each with its largest pods first,
// so that a tenant with many workloads cannot push out the others'. Superseded revisions come after all the rest.
func mostUseful(entries []entry, limit int, cost func(entry) int) (kept, dropped []entry) {
	fitting := func() (count int) {
		for left := limit; count < len(entries) && cost(entries[count]) <= left; count++ {
			left -= cost(entries[count])
		}
		return count
	}
	if fitting() == len(entries) {
		return entries, nil
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(b.size, a.size), byKey(a, b)) })
	var turns [][]entry
	var last []entry
	taken := map[[4]byte]int{}
	for _, e := range entries {
		if e.superseded {
			last = append(last, e)
			continue
		}
		turn := taken[e.Key.Namespace]
		if taken[e.Key.Namespace]++; turn == len(turns) {
			turns = append(turns, nil)
		}
		turns[turn] = append(turns[turn], e)
	}
	entries = slices.Concat(append(turns, last)...)
	count := fitting()
	return entries[:count], entries[count:]
}

// Dropped counts, by namespace, what the history has no room for. Where the name is not known, it is empty.
type Dropped map[string]int

func droppedOf(entries []entry) Dropped {
	dropped := Dropped{}
	for _, e := range entries {
		if !e.superseded {
			dropped[e.namespace]++
		}
	}
	return dropped
}

// Total is the count for all namespaces.
func (d Dropped) Total() (total int) {
	for _, count := range d {
		total += count
	}
	return total
}

// String lists the namespaces that have lost the most.
func (d Dropped) String() string {
	const listed = 10
	names := slices.SortedFunc(maps.Keys(d), func(a, b string) int { return cmp.Or(cmp.Compare(d[b], d[a]), cmp.Compare(a, b)) })
	var parts []string
	for _, name := range names[:min(len(names), listed)] {
		parts = append(parts, fmt.Sprintf("%s=%d", cmp.Or(name, "(unknown)"), d[name]))
	}
	if len(names) > listed {
		parts = append(parts, fmt.Sprintf("and %d more namespaces", len(names)-listed))
	}
	return strings.Join(parts, ", ")
}

// Unrecorded counts the measured pods whose containers the latest sample found no room for in memory.
func (h *History) Unrecorded() Dropped {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return h.unrecorded
}

// Unstored is how many records were left out of the store that was last restored.
func (h *History) Unstored() int {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return h.unstored
}

// Alarm tells of what is dropped in one place. It is for one goroutine.
type Alarm struct{ logged int }

// Raise sets the metric. It logs when the dropping begins, and again whenever it has doubled.
func (a *Alarm) Raise(ctx context.Context, from, message string, dropped Dropped) {
	total := dropped.Total()
	metrics.HistoryDropped.WithLabelValues(from).Set(float64(total))
	if total > 2*a.logged {
		klog.FromContext(ctx).Info(message, "count", total, "byNamespace", dropped.String())
	}
	if total > 2*a.logged || total == 0 {
		a.logged = total
	}
}
