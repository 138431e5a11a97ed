package nodecache

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"plimsoll.dev/plimsoll/internal/podinfo"
)

// Selection describes the live pods that a rule counts.
type Selection struct {
	Selector   labels.Selector
	Namespaces []string // in order; nil for all
	// The other revisions of this workload are left out.
	Current podinfo.Workload
}

// Tally is the number of selected pods in each slot, and in all.
type Tally struct {
	Counts []int32
	Total  int
}

type tallyKey struct {
	selector, namespaces string
	everywhere           bool
	current              podinfo.Workload
}

type tally struct {
	Tally
	key       tallyKey
	selection Selection
}

// labelIndex finds the pods that have each value of one label.
type labelIndex struct {
	label string
	pods  map[string]map[*resident]struct{}
}

// tallies are kept up to date as pods come and go. Both lists have the latest used last.
type tallies struct {
	kept    []*tally
	indexes []*labelIndex
}

// Tally counts pods. The slice is the table's.
func (t *Table) Tally(s Selection) Tally {
	if labels.MatchesNothing(s.Selector) {
		return Tally{Counts: make([]int32, len(t.rows))}
	}
	key := tallyKey{s.Selector.String(), strings.Join(s.Namespaces, ","), s.Namespaces == nil, s.Current}
	return recent(&t.tallies.kept, maxTallies, func(kept *tally) bool { return kept.key == key }, func() *tally {
		fresh := &tally{Tally{Counts: make([]int32, len(t.rows))}, key, s}
		t.eachCandidate(s.Selector, func(res *resident) { fresh.count(res, 1) })
		return fresh
	}).Tally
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

// eachCandidate visits at least the pods that a selector matches. Most selectors name a label value.
func (t *Table) eachCandidate(selector labels.Selector, visit func(*resident)) {
	requirements, _ := selector.Requirements()
	var fewest []map[*resident]struct{}
	fewestCount := len(t.residents) + 1
	for _, requirement := range requirements {
		if op := requirement.Operator(); op != selection.Equals && op != selection.DoubleEquals && op != selection.In {
			continue
		}
		index, count := t.index(requirement.Key()), 0
		sets := []map[*resident]struct{}{}
		for value := range requirement.Values() {
			sets, count = append(sets, index.pods[value]), count+len(index.pods[value])
		}
		if count < fewestCount {
			fewest, fewestCount = sets, count
		}
		if count <= len(t.rows) { // no dearer than the rest of the cycle, so not worth another index
			break
		}
	}
	if fewest == nil {
		for _, res := range t.residents {
			visit(res)
		}
	}
	for _, set := range fewest {
		for res := range set {
			visit(res)
		}
	}
}

func (t *Table) index(label string) *labelIndex {
	return recent(&t.tallies.indexes, maxIndexes, func(index *labelIndex) bool { return index.label == label }, func() *labelIndex {
		index := &labelIndex{label, map[string]map[*resident]struct{}{}}
		for _, res := range t.residents {
			index.add(res)
		}
		return index
	})
}

func (index *labelIndex) add(res *resident) {
	if value, ok := res.pod.Labels[index.label]; ok {
		if index.pods[value] == nil {
			index.pods[value] = map[*resident]struct{}{}
		}
		index.pods[value][res] = struct{}{}
	}
}

func (index *labelIndex) remove(res *resident) {
	value := res.pod.Labels[index.label]
	if delete(index.pods[value], res); len(index.pods[value]) == 0 {
		delete(index.pods, value)
	}
}

// Covers says whether pods of a namespace can be selected.
func (s *Selection) Covers(namespace string) bool {
	_, listed := slices.BinarySearch(s.Namespaces, namespace)
	return listed || s.Namespaces == nil
}

func (tally *tally) count(res *resident, change int32) {
	s := &tally.selection
	if s.Covers(res.pod.Namespace) && s.Selector.Matches(labels.Set(res.pod.Labels)) &&
		podinfo.IsLive(res.pod) && !s.Current.Supersedes(res.key()) {
		tally.Counts[res.row.slot] += change
		tally.Total += int(change)
	}
}

func (ts *tallies) add(res *resident) {
	for _, tally := range ts.kept {
		tally.count(res, 1)
	}
	for _, index := range ts.indexes {
		index.add(res)
	}
}

func (ts *tallies) remove(res *resident) {
	for _, tally := range ts.kept {
		tally.count(res, -1)
	}
	for _, index := range ts.indexes {
		index.remove(res)
	}
}

func (ts *tallies) grow(slots int) {
	for _, tally := range ts.kept {
		tally.Counts = append(tally.Counts, make([]int32, slots-len(tally.Counts))...)
	}
}
