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

// The node labels that Kubernetes and the platforms define, besides those of capacity type.
var standardKeys = []string{
	v1.LabelHostname, v1.LabelTopologyZone, v1.LabelTopologyRegion, v1.LabelInstanceTypeStable, v1.LabelOSStable, v1.LabelArchStable,
	"karpenter.sh/nodepool", "eks.amazonaws.com/nodegroup", "cloud.google.com/gke-nodepool", "kubernetes.azure.com/agentpool",
}

var deprecatedKeys = map[string]string{
	v1.LabelFailureDomainBetaZone: v1.LabelTopologyZone, v1.LabelFailureDomainBetaRegion: v1.LabelTopologyRegion,
}

// labelIndex knows the labels of the nodes, and those that the platforms would give a new one.
type labelIndex struct {
	nodes      []*v1.Node
	nodeValues map[string]sets.Set[string] // by key
	nodeKeys   []string
	standard   []string // keys
	exact      sets.Set[label]
	spellings  map[label]label
	poolNames  map[string][]string
}

func indexLabels(nodes []*v1.Node) *labelIndex {
	x := &labelIndex{
		nodes: nodes, nodeValues: map[string]sets.Set[string]{}, standard: slices.Clone(standardKeys),
		exact: sets.New[label](), spellings: map[label]label{}, poolNames: map[string][]string{},
	}
	for _, platform := range podinfo.CapacityLabels {
		if strings.Contains(platform.Key, "/") { // a key near one with no domain may be the user's own
			x.standard = append(x.standard, platform.Key)
		}
		for _, value := range slices.Concat(platform.SpotValues, otherCapacityValues[platform.Key]) {
			x.add(label{platform.Key, value})
		}
	}
	for _, node := range nodes {
		for key, value := range node.Labels {
			x.add(label{key, value})
			if x.nodeValues[key] == nil {
				x.nodeValues[key] = sets.New[string]()
			}
			x.nodeValues[key].Insert(value)
		}
	}
	x.nodeKeys = slices.Sorted(maps.Keys(x.nodeValues))
	return x
}

func (x *labelIndex) add(l label) {
	if !x.exact.Has(l) {
		x.exact.Insert(l)
		x.spellings[l.loose()] = l
	}
}

// pools lists the values by which a split would know the nodes.
func (x *labelIndex) pools(splitBy string) []string {
	return remember(x.poolNames, splitBy, func() []string { return sets.List(poolLabels(x.nodes, splitBy)) })
}

func (x *labelIndex) knows(key string) bool {
	return x.nodeValues[key] != nil || slices.Contains(x.standard, key)
}

// meantKey returns the standard key for which one is a slip, or "".
func (x *labelIndex) meantKey(key string) string {
	if x.knows(key) {
		return ""
	}
	// The right name under the wrong one of Kubernetes' domains, as in kubernetes.io/zone.
	if domain, name, _ := strings.Cut(key, "/"); slices.Contains([]string{"kubernetes.io", "topology.kubernetes.io", "node.kubernetes.io"}, domain) {
		if i := slices.IndexFunc(standardKeys, func(k string) bool { return strings.HasSuffix(k, "kubernetes.io/"+name) }); i >= 0 {
			return standardKeys[i]
		}
	}
	return nearest(key, x.standard)
}

// checkLabels says whether it found a label misspelled, which is then the reason that no node matches.
func (s *subject) checkLabels() (misspelled bool) {
	before := len(s.list)
	for _, key := range slices.Sorted(maps.Keys(s.pod.Spec.NodeSelector)) {
		s.checkSpelling("nodeSelector", key, []string{s.pod.Spec.NodeSelector[key]})
	}
	for _, term := range podinfo.NodeTerms(s.pod) {
		for _, rule := range term.MatchExpressions {
			s.checkSpelling("node affinity", rule.Key, rule.Values)
		}
	}
	return len(s.list) > before
}

func (s *subject) checkSpelling(place, key string, values []string) {
	before, listed := len(s.list), sets.New(values...)
	for _, value := range values {
		written := label{key, value}
		right, near := s.labels.spellings[written.loose()]
		hedged := right.key == key && listed.Has(right.value)
		if near && !hedged && !s.labels.exact.Has(written) {
			s.report(Error, LabelMisspelled,
				fmt.Sprintf("Its %s names %s=%s, which matches no node: labels must match letter for letter.", place, key, value),
				fmt.Sprintf("Write %s=%s.", right.key, right.value))
		}
	}
	if right := s.labels.meantKey(key); right != "" && len(s.list) == before {
		s.reportKey(place, key, right)
	}
}

func (s *subject) reportKey(place, written, right string) {
	s.report(Error, LabelMisspelled, fmt.Sprintf("Its %s names the label %s, which no node has.", place, written), fmt.Sprintf("Write %s.", right))
}

// checkTopologyKey says whether the rule has any domains, as far as is known. With none, a hard
// rule leaves the pods Pending, and another does nothing.
func (s *subject) checkTopologyKey(place, key string, hard bool) bool {
	right := s.labels.meantKey(key)
	if right == "" && !s.labels.knows(key) {
		right = nearest(key, s.labels.nodeKeys)
	}
	if right != "" {
		s.reportKey(place, key, right)
		return false
	}
	if !s.hasNodes() || s.reach.domainsOf(key).count > 0 {
		return true
	}
	problem := fmt.Sprintf("Its %s goes by the label %s, which no node that it may use has.", place, key)
	fix := fmt.Sprintf("Label the nodes, or use a label that they have, such as %s.", v1.LabelHostname)
	successor, deprecated := deprecatedKeys[key]
	if deprecated {
		fix = fmt.Sprintf("That label is deprecated. Write %s.", successor)
	}
	// Charts spread over zones in case there are any, and in case there are to be several replicas.
	if inCase := slices.Contains(s.labels.standard, key) || deprecated && s.replicas < 2; hard {
		s.reportPending(TopologyKeyMissing, problem, fix)
	} else if !inCase {
		s.report(Advice, TopologyKeyMissing, problem+" The rule does nothing.", fix)
	}
	return false
}
