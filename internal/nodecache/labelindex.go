package nodecache

import (
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

const maxIndexes = 8

// labelIndex finds the pods that have each value of one label.
type labelIndex struct {
	label string
	pods  map[string]map[*boundPod]struct{}
	idle  int // samples since it was last used
}

// eachCandidate visits at least the pods that a selector matches. Most selectors name a label value.
func (c *Cache) eachCandidate(selector labels.Selector, visit func(*boundPod)) {
	requirements, _ := selector.Requirements()
	var fewest []map[*boundPod]struct{}
	fewestCount, asked := len(c.pods)+1, 0
	for _, requirement := range requirements {
		if op := requirement.Operator(); op != selection.Equals && op != selection.DoubleEquals && op != selection.In {
			continue
		}
		index, count := c.labelIndex(requirement.Key()), 0
		sets := []map[*boundPod]struct{}{}
		for value := range requirement.Values() {
			sets, count = append(sets, index.pods[value]), count+len(index.pods[value])
		}
		if count < fewestCount {
			fewest, fewestCount = sets, count
		}
		// That few are no dearer than the rest of the cycle, so not worth another index.
		if asked++; count <= len(c.rows) || asked == maxIndexes/2 {
			break
		}
	}
	if fewest == nil {
		for _, p := range c.pods {
			visit(p)
		}
	}
	for _, set := range fewest {
		for p := range set {
			visit(p)
		}
	}
}

func (c *Cache) labelIndex(label string) *labelIndex {
	index := recent(&c.counters.indexes, maxIndexes, func(index *labelIndex) bool { return index.label == label }, func() *labelIndex {
		index := &labelIndex{label: label, pods: map[string]map[*boundPod]struct{}{}}
		for _, p := range c.pods {
			index.change(p, 1)
		}
		return index
	})
	index.idle = 0
	return index
}

func (index *labelIndex) change(p *boundPod, change int32) {
	value, ok := p.pod.Labels[index.label]
	switch {
	case !ok:
	case change < 0:
		if delete(index.pods[value], p); len(index.pods[value]) == 0 {
			delete(index.pods, value)
		}
	case index.pods[value] == nil:
		index.pods[value] = map[*boundPod]struct{}{p: {}}
	default:
		index.pods[value][p] = struct{}{}
	}
}
