package nodecache

import (
	"slices"

	"k8s.io/apimachinery/pkg/selection"
)

const maxIndexes = 8

// labelIndex finds the pods that have each value of one label.
type labelIndex struct {
	label string
	pods  map[string]map[*boundPod]struct{}
	idle  int // samples since it was last used
}

// byNamespace stands for a label that has each pod's namespace. No real label is so named.
const byNamespace = ""

// eachCandidate visits at least the pods of a selection. Most name a namespace, and a label's value.
func (c *Cache) eachCandidate(s *Selection, visit func(*boundPod)) {
	var fewest []map[*boundPod]struct{}
	fewestCount, built := len(c.pods)+1, 0
	try := func(label string, values []string) {
		// Build no new index once the candidates are fewer than the nodes: a cycle visits every node anyway.
		if !c.hasIndex(label) {
			if built++; fewestCount <= len(c.rows) && fewest != nil || built > maxIndexes/2 {
				return
			}
		}
		index, count := c.labelIndex(label), 0
		sets := []map[*boundPod]struct{}{}
		for _, value := range slices.Compact(values) {
			sets, count = append(sets, index.pods[value]), count+len(index.pods[value])
		}
		if count < fewestCount {
			fewest, fewestCount = sets, count
		}
	}
	if s.Namespaces != nil {
		try(byNamespace, slices.Clone(s.Namespaces))
	}
	requirements, _ := s.Selector.Requirements()
	for _, indexed := range []bool{true, false} {
		for _, requirement := range requirements {
			op := requirement.Operator()
			if (op == selection.Equals || op == selection.DoubleEquals || op == selection.In) && c.hasIndex(requirement.Key()) == indexed {
				try(requirement.Key(), requirement.Values().List())
			}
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

func (c *Cache) hasIndex(label string) bool {
	return slices.ContainsFunc(c.counters.indexes, func(index *labelIndex) bool { return index.label == label })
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
	if index.label == byNamespace {
		value, ok = p.pod.Namespace, true
	}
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
