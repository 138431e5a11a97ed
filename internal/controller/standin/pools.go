package standin

import (
	"regexp"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/sets"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

const karpenterCapacityType = "karpenter.sh/capacity-type"

// poolSelector holds for the nodes of the pools that are open.
func (c *Config) poolSelector(need *Need, open *cshim.PerPool, spellings spellings) selector {
	isOpen := func(value string) bool { return open[need.Rules.PoolOf(value)] != 0 }
	if need.Rules.SplitBy() == "" {
		return c.capacitySelector(isOpen(podinfo.Spot), isOpen(podinfo.OnDemand), spellings)
	}
	key, values := spellings.of(need)
	// Either the unnamed values are open and the exceptions are listed, or the reverse.
	unnamed := isOpen("")
	var exceptions []string
	for _, value := range values {
		if isOpen(value) != unnamed {
			exceptions = append(exceptions, value)
		}
	}
	switch {
	case len(exceptions) > 0 && unnamed:
		return requiring(key, v1.NodeSelectorOpNotIn, exceptions...)
	case len(exceptions) > 0:
		return requiring(key, v1.NodeSelectorOpIn, exceptions...)
	case unnamed:
		return anyNode()
	}
	return nil
}

// capacitySelector names every platform's label, since a pool that is at zero shows none. The labels that
// nodes do have come first, so that they are not among the terms that maxTerms drops.
func (c *Config) capacitySelector(spot, onDemand bool, spellings spellings) selector {
	var inUse, others selector
	var noSpot term
	for _, label := range podinfo.CapacityLabels {
		if c.karpenter() && label.Key != karpenterCapacityType {
			continue
		}
		seen := spellings.inUse(label.Key).values
		values := sets.List(seen.Clone().Insert(label.SpotValues...))
		values = slices.DeleteFunc(values, func(value string) bool { return !label.MeansSpot(value) })
		if isSpot := (term{requirement(label.Key, v1.NodeSelectorOpIn, values...)}); seen.Len() > 0 {
			inUse = append(inUse, isSpot)
		} else {
			others = append(others, isSpot)
		}
		noSpot = append(noSpot, requirement(label.Key, v1.NodeSelectorOpNotIn, values...))
	}
	switch {
	case spot && onDemand:
		return anyNode()
	case spot:
		return append(inUse, others...)
	case onDemand:
		return selector{noSpot}
	}
	return nil
}

// spellings finds how labels are written. Pool names ignore case, and a selector does not.
type spellings struct {
	nodes    []*v1.Node
	resolver *podinfo.Resolver
	known    map[string]labelInUse
}

type labelInUse struct {
	key    string
	values sets.Set[string]
}

var word = regexp.MustCompile(`[\w.-]+`)

// of returns a split's label, and the values that may name its pools: those on the nodes and, for
// a pool that has none yet, those in the split as it was written.
func (s spellings) of(need *Need) (key string, values []string) {
	label := s.inUse(need.Rules.SplitBy())
	found := label.values.Clone()
	for _, pool := range need.Rules.Pools() {
		found.Insert(pool.Name())
	}
	for _, rule := range s.resolver.Origins(need.Pod) {
		if cshim.SplitKeys.Has(rule.Key) {
			found.Insert(word.FindAllString(rule.Value, -1)...)
		}
	}
	for _, value := range sets.List(found) {
		if len(content.IsLabelValue(value)) == 0 {
			values = append(values, value)
		}
	}
	return label.key, values
}

func (s spellings) inUse(splitBy string) labelInUse {
	if label, ok := s.known[splitBy]; ok {
		return label
	}
	label := labelInUse{splitBy, sets.New[string]()}
	keys := sets.New[string]()
	for _, node := range s.nodes {
		for key, value := range node.Labels {
			if strings.EqualFold(key, splitBy) {
				keys.Insert(key)
				label.values.Insert(value)
			}
		}
	}
	if keys.Len() > 0 && !keys.Has(splitBy) {
		label.key = sets.List(keys)[0]
	}
	s.known[splitBy] = label
	return label
}
