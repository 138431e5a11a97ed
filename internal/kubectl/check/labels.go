package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"plimsoll.dev/plimsoll/internal/podinfo"
)

// What the platforms write on nodes that are not spot. podinfo.CapacityLabels has the rest.
var otherCapacityValues = map[string][]string{
	"eks.amazonaws.com/capacityType":        {"ON_DEMAND", "CAPACITY_BLOCK"},
	"karpenter.sh/capacity-type":            {"on-demand", "reserved"},
	"cloud.google.com/gke-provisioning":     {"standard"},
	"kubernetes.azure.com/scalesetpriority": {"regular"},
	"kubernetes.azure.com/priority":         {"regular"},
	"node-lifecycle":                        {"on-demand"},
}

var fold = strings.NewReplacer("-", "", "_", "")

type label struct{ key, value string }

// loose forgets the differences that the eye misses: case, and "-" against "_".
func (l label) loose() label {
	return label{fold.Replace(strings.ToLower(l.key)), fold.Replace(strings.ToLower(l.value))}
}

// labelIndex knows the labels of the nodes, and those that the platforms would give a new one.
type labelIndex struct {
	nodes     []*v1.Node
	exact     sets.Set[label]
	spellings map[label]label
	poolNames map[string][]string
}

func indexLabels(nodes []*v1.Node) labelIndex {
	index := labelIndex{nodes, sets.New[label](), map[label]label{}, map[string][]string{}}
	for _, platform := range podinfo.CapacityLabels {
		for _, value := range slices.Concat(platform.SpotValues, otherCapacityValues[platform.Key]) {
			index.add(label{platform.Key, value})
		}
	}
	for _, node := range nodes {
		for key, value := range node.Labels {
			index.add(label{key, value})
		}
	}
	return index
}

func (x labelIndex) add(l label) {
	if !x.exact.Has(l) {
		x.exact.Insert(l)
		x.spellings[l.loose()] = l
	}
}

// pools lists the values by which a split would know the nodes.
func (x labelIndex) pools(splitBy string) []string {
	if x.poolNames[splitBy] == nil {
		names := sets.New[string]()
		for _, node := range x.nodes {
			names.Insert(podinfo.PoolLabel(node, splitBy))
		}
		x.poolNames[splitBy] = sets.List(names)
	}
	return x.poolNames[splitBy]
}

func (s *subject) checkLabels() {
	for _, key := range slices.Sorted(maps.Keys(s.pod.Spec.NodeSelector)) {
		s.checkSpelling("nodeSelector", key, []string{s.pod.Spec.NodeSelector[key]})
	}
	for _, term := range nodeTerms(s.pod) {
		for _, rule := range term.MatchExpressions {
			s.checkSpelling("node affinity", rule.Key, rule.Values)
		}
	}
}

func (s *subject) checkSpelling(place, key string, values []string) {
	for _, value := range values {
		written := label{key, value}
		right, near := s.labels.spellings[written.loose()]
		hedged := right.key == key && slices.Contains(values, right.value)
		if near && !hedged && !s.labels.exact.Has(written) {
			s.report(Error, LabelMisspelled,
				fmt.Sprintf("Its %s names %s=%s, which matches no node: labels must match letter for letter.", place, key, value),
				fmt.Sprintf("Write %s=%s.", right.key, right.value))
		}
	}
}

func nodeTerms(pod *v1.Pod) (terms []v1.NodeSelectorTerm) {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.NodeAffinity == nil {
		return nil
	}
	affinity := pod.Spec.Affinity.NodeAffinity
	if required := affinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		terms = append(terms, required.NodeSelectorTerms...)
	}
	for _, preferred := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
		terms = append(terms, preferred.Preference)
	}
	return terms
}
