package cycle_test

// The rules of placement once more, by brute force and with none of the plugin's code.

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"plimsoll.dev/plimsoll/test/fixture"
)

// rule gives each node a cost. A later rule only breaks the ties of an earlier one.
type rule struct {
	name string
	cost func(*v1.Node) int
}

func (w *world) rules(pod *v1.Pod) (rules []rule) {
	a, strict := w.appOf(pod), pod.Annotations["plimsoll.dev/preferences"] != "weighted"
	if a.weights != nil {
		rules = append(rules, rule{"the split", w.splitCost(pod)})
	}
	bounds := func(spread v1.TopologySpreadConstraint) bool {
		return strict && slices.ContainsFunc(preferredBy(pod), func(term v1.PreferredSchedulingTerm) bool {
			return term.Preference.MatchExpressions[0].Key == spread.TopologyKey
		})
	}
	for _, spread := range pod.Spec.TopologySpreadConstraints {
		if bounds(spread) {
			rules = append(rules, rule{"a spread that bounds a preference", w.excess(pod, spread)})
		}
	}
	if strict {
		rules = append(rules, rule{"preferences", w.preferenceCost(pod)},
			rule{"soft taints", func(node *v1.Node) int { return untolerated(pod, node, v1.TaintEffectPreferNoSchedule) }})
	}
	var withinPool []rule
	for _, spread := range pod.Spec.TopologySpreadConstraints {
		if !strict && spread.WhenUnsatisfiable == v1.ScheduleAnyway {
			continue
		}
		if !bounds(spread) {
			rules = append(rules, rule{"spread", w.excess(pod, spread)})
		}
		if a.weights != nil {
			withinPool = append(withinPool, rule{"spread within the pool", w.poolMates(pod, spread.TopologyKey)})
		}
	}
	if rules = append(rules, withinPool...); strict {
		rules = append(rules, rule{"apart", w.sharedFailures(pod)})
	}
	return rules
}

// sharedFailures counts the losses, of a node or of a zone, that would take the pod and all of its replicas.
func (w *world) sharedFailures(pod *v1.Pod) func(*v1.Node) int {
	nodes, zones := sets.New[string](), sets.New[string]()
	for _, other := range w.pods {
		if other.DeletionTimestamp == nil && (w.replicaOf(pod)(other) || w.appOf(pod) == w.appOf(other) && w.appOf(pod).kind == "StatefulSet") {
			nodes.Insert(other.Spec.NodeName)
			zones.Insert(w.nodes[slices.IndexFunc(w.nodes, func(n *v1.Node) bool { return n.Name == other.Spec.NodeName })].Labels[zone])
		}
	}
	zones.Delete("")
	count := func(node *v1.Node, atWorst bool) (shared int) {
		if nodes.Len() == 1 && (nodes.Has(node.Name) || atWorst) {
			shared++
		}
		if zones.Len() == 1 && (node.Labels[zone] == "" || zones.Has(node.Labels[zone]) || atWorst) {
			shared++
		}
		return shared
	}
	steering := w.steering()
	warmNow := func(node *v1.Node) bool {
		s := steering[node.Name]
		return s.usedNow > lineOf(node)*sizeOf(node)/100-15*sizeOf(node)/100 || s.cpuNow > 85*cpuOf(node)/100
	}
	avoidsWarm := !w.appOf(pod).measured && declaredBy(pod) == 0 && slices.ContainsFunc(w.nodes, func(node *v1.Node) bool {
		return count(node, false) > 0 && !warmNow(node) && w.hasRoomByRequests(pod, node) && !w.overTheLine(pod, node, w.load(node))
	})
	return func(node *v1.Node) int { return count(node, avoidsWarm && warmNow(node)) }
}

func (w *world) hasRoomByRequests(pod *v1.Pod, node *v1.Node) bool {
	cpu := pod.Spec.Containers[0].Resources.Requests.Cpu().MilliValue()
	for _, other := range w.pods {
		if other.Spec.NodeName == node.Name {
			cpu += other.Spec.Containers[0].Resources.Requests.Cpu().MilliValue()
		}
	}
	return cpu <= cpuOf(node) && w.load(node).requested+requestOf(pod) <= sizeOf(node)
}

func declaredBy(pod *v1.Pod) int64 {
	if text, ok := pod.Annotations["plimsoll.dev/expected-memory"]; ok {
		return max(new(resource.MustParse(text)).Value(), requestOf(pod))
	}
	return 0
}

func (w *world) learned(pod *v1.Pod) int64 {
	switch a := w.appOf(pod); {
	case a.measured:
		return max(requestOf(pod), a.uses)
	case requestOf(pod) > 0:
		return requestOf(pod)
	}
	return 200 * mi
}

func requestOf(pod *v1.Pod) int64 { return pod.Spec.Containers[0].Resources.Requests.Memory().Value() }

func sizeOf(node *v1.Node) int64 { return node.Status.Allocatable.Memory().Value() }

func lineOf(node *v1.Node) int64 {
	own, _ := strconv.ParseInt(node.Labels["plimsoll.dev/memory-ceiling"], 10, 64)
	return cmp.Or(own, 85)
}

type load struct {
	projected, peak, requested int64
	pods                       int
}

func (w *world) load(node *v1.Node) load {
	l := load{projected: w.system[node.Name], peak: w.system[node.Name]}
	for _, pod := range w.pods {
		if pod.Spec.NodeName != node.Name {
			continue
		}
		a, count := w.appOf(pod), w.learned(pod)
		if declared := declaredBy(pod); pod.Status.StartTime != nil {
			count = a.uses
		} else if declared > 0 && declared <= sizeOf(node) {
			count = declared
		}
		l.projected, l.peak, l.requested, l.pods = l.projected+count, l.peak+count, l.requested+requestOf(pod), l.pods+1
		if a.measured {
			l.peak += max(a.uses-count, 0)
		}
	}
	return l
}

func (w *world) overTheLine(pod *v1.Pod, node *v1.Node, l load) bool {
	if _, measured := w.sample.Nodes[node.Name]; !measured || pod.Spec.PriorityClassName != "" {
		return false
	}
	estimate, size := cmp.Or(declaredBy(pod), w.learned(pod)), sizeOf(node)
	if l.pods == 0 && 4*l.projected < size {
		estimate = cmp.Or(declaredBy(pod), requestOf(pod))
	}
	projected, requested := l.projected+estimate, l.requested+requestOf(pod)
	return projected > size || (100*projected > lineOf(node)*size && 100*(projected-requested) > 5*size)
}

// firstChoice is nil for a pod that does not wait, or whose wait can do no good.
func (w *world) firstChoice(pod *v1.Pod) (is func(*v1.Node) bool) {
	if pod.Annotations["plimsoll.dev/wait"] == "" {
		return nil
	}
	if a := w.appOf(pod); a.weights != nil {
		if first, has := w.firstPool(pod); has {
			is = func(node *v1.Node) bool { name, _ := a.poolOf(node); return name == first }
		}
	}
	if terms := preferredBy(pod); is == nil && len(terms) > 0 {
		heaviest := slices.MaxFunc(terms, func(x, y v1.PreferredSchedulingTerm) int { return cmp.Compare(x.Weight, y.Weight) }).Weight
		is = func(node *v1.Node) bool {
			return slices.ContainsFunc(terms, func(term v1.PreferredSchedulingTerm) bool {
				in := term.Preference.MatchExpressions[0]
				return term.Weight == heaviest && slices.Contains(in.Values, node.Labels[in.Key])
			})
		}
	}
	inService := false
	for _, node := range w.nodes {
		if is == nil || !is(node) {
			continue
		}
		lacksLabel := slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, func(rule v1.TopologySpreadConstraint) bool {
			return rule.WhenUnsatisfiable == v1.DoNotSchedule && node.Labels[rule.TopologyKey] == ""
		})
		if !lacksLabel && untolerated(pod, node, v1.TaintEffectNoSchedule) == 0 && !w.overTheLine(pod, node, load{}) &&
			labels.SelectorFromSet(pod.Spec.NodeSelector).Matches(labels.Set(node.Labels)) {
			return is
		}
		inService = inService || !node.Spec.Unschedulable
	}
	if inService {
		return nil
	}
	return is
}

func preferredBy(pod *v1.Pod) []v1.PreferredSchedulingTerm {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.NodeAffinity == nil {
		return nil
	}
	return pod.Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution
}

// count sums the live pods that pass a test, by a name that their nodes are given.
func (w *world) count(counts func(*v1.Pod) bool, nameOf func(*v1.Node) (string, bool)) map[string]int {
	onNode, sums := map[string]int{}, map[string]int{}
	for _, pod := range w.pods {
		if pod.DeletionTimestamp == nil && counts(pod) {
			onNode[pod.Spec.NodeName]++
		}
	}
	for _, node := range w.nodes {
		if name, ok := nameOf(node); ok {
			sums[name] += onNode[node.Name]
		}
	}
	return sums
}

func (w *world) otherRevision(pod, other *v1.Pod) bool {
	return pod.Labels["app"] == other.Labels["app"] && pod.Labels[revision] != other.Labels[revision] && w.appOf(pod).kind != "group"
}

func (w *world) replicaOf(pod *v1.Pod) func(*v1.Pod) bool {
	return func(other *v1.Pod) bool {
		return pod.Labels["app"] == other.Labels["app"] && !w.otherRevision(pod, other)
	}
}

func (a *app) poolOf(node *v1.Node) (name string, named bool) {
	if name = node.Labels[a.splitBy]; a.splitBy == "" {
		if name = node.Labels[fixture.CapacityType]; name != "spot" {
			name = "on-demand"
		}
	}
	if _, named = a.weights[name]; !named {
		name = "*"
		_, named = a.weights[name]
	}
	return name, named
}

// seats follows Balinski and Young, and then moves a minimum to the front and cuts at a maximum.
func (a *app) seats(length int) (seats []string) {
	for name, least := range a.min {
		seats = slices.Repeat([]string{name}, least)
	}
	given, total := map[string]int{}, 0
	for _, weight := range a.weights {
		total += weight
	}
	names := slices.Sorted(maps.Keys(a.weights))
	for n := 1; n <= length; n++ {
		next := ""
		for _, name := range names {
			underQuota := given[name]*total < n*a.weights[name]
			if underQuota && (next == "" || a.weights[name]*(given[next]+1) > a.weights[next]*(given[name]+1)) {
				next = name
			}
		}
		given[next]++
		if most, capped := a.max[next]; given[next] > a.min[next] && (!capped || given[next] <= most) {
			seats = append(seats, next)
		}
	}
	return seats
}

func (w *world) atSplitMax(pod *v1.Pod) func(*v1.Node) bool {
	a := w.appOf(pod)
	placed := w.count(w.replicaOf(pod), a.poolOf)
	return func(node *v1.Node) bool {
		name, _ := a.poolOf(node)
		most, capped := a.max[name]
		return capped && placed[name] >= most
	}
}

func (w *world) lowestFreeSeats(pod *v1.Pod) map[string]int {
	a := w.appOf(pod)
	seats, placed, lowestFree := a.seats(30*(a.made+1)), w.count(w.replicaOf(pod), a.poolOf), map[string]int{}
	for i, name := range seats {
		if placed[name]--; placed[name] == -1 {
			lowestFree[name] = i
		}
	}
	if ordinal, _ := strconv.Atoi(strings.TrimPrefix(pod.Name, a.name+"-")); a.kind == "StatefulSet" && ordinal < len(seats) {
		if _, free := lowestFree[seats[ordinal]]; free {
			lowestFree[seats[ordinal]] = -1
		}
	}
	return lowestFree
}

func (w *world) firstPool(pod *v1.Pod) (first string, has bool) {
	lowestFree := w.lowestFreeSeats(pod)
	for name, seat := range lowestFree {
		if !has || seat < lowestFree[first] {
			first, has = name, true
		}
	}
	return first, has
}

func (w *world) splitCost(pod *v1.Pod) func(*v1.Node) int {
	a, lowestFree := w.appOf(pod), w.lowestFreeSeats(pod)
	return func(node *v1.Node) int {
		name, named := a.poolOf(node)
		if seat, has := lowestFree[name]; has {
			return seat
		} else if named {
			return math.MaxInt - 1
		}
		return math.MaxInt
	}
}

func selects(selector *metav1.LabelSelector, set map[string]string) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(labels.Set(set))
}

// counted leaves out the pod's other revisions, if the rule matches the pod itself.
func (w *world) counted(pod *v1.Pod, matches func(*v1.Pod) bool) func(*v1.Pod) bool {
	return func(other *v1.Pod) bool { return matches(other) && (!w.otherRevision(pod, other) || !matches(pod)) }
}

func domainOf(key string) func(*v1.Node) (string, bool) {
	return func(node *v1.Node) (string, bool) { return node.Labels[key], node.Labels[key] != "" }
}

func (w *world) matchesBeside(pod *v1.Pod, term v1.PodAffinityTerm) func(*v1.Node) int {
	pods := w.count(w.counted(pod, func(other *v1.Pod) bool {
		within := slices.Contains(term.Namespaces, other.Namespace) || selects(term.NamespaceSelector, map[string]string{"team": teams[other.Namespace]}) ||
			(term.Namespaces == nil && term.NamespaceSelector == nil && other.Namespace == pod.Namespace)
		return within && selects(term.LabelSelector, other.Labels)
	}), domainOf(term.TopologyKey))
	return func(node *v1.Node) int { return pods[node.Labels[term.TopologyKey]] }
}

func (w *world) preferenceCost(pod *v1.Pod) func(*v1.Node) int {
	costs := map[string]int{}
	add := func(weight int32, times func(*v1.Node) int) {
		for _, node := range w.nodes {
			costs[node.Name] += int(weight) * times(node)
		}
	}
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
		for _, term := range affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution {
			in := term.Preference.MatchExpressions[0]
			add(-term.Weight, func(node *v1.Node) int { return min(slices.Index(in.Values, node.Labels[in.Key])+1, 1) })
		}
	}
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.PodAffinity != nil {
		for _, term := range affinity.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution {
			beside := w.matchesBeside(pod, term.PodAffinityTerm)
			add(-term.Weight, func(node *v1.Node) int { return min(beside(node), 1) })
		}
	}
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.PodAntiAffinity != nil {
		for _, term := range affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution {
			add(term.Weight, w.matchesBeside(pod, term.PodAffinityTerm))
		}
	}
	return func(node *v1.Node) int { return costs[node.Name] }
}

func untolerated(pod *v1.Pod, node *v1.Node, effect v1.TaintEffect) (count int) {
	for _, taint := range node.Spec.Taints {
		if taint.Effect == effect && !slices.ContainsFunc(pod.Spec.Tolerations, func(t v1.Toleration) bool { return t.Key == "" || t.Key == taint.Key }) {
			count++
		}
	}
	return count
}

// included applies the node inclusion policies, whose defaults are to honour affinity and ignore taints.
func included(pod *v1.Pod, spread v1.TopologySpreadConstraint, node *v1.Node) bool {
	lacksHardLabel := slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, func(other v1.TopologySpreadConstraint) bool {
		return other.WhenUnsatisfiable == v1.DoNotSchedule && node.Labels[other.TopologyKey] == ""
	})
	return node.Labels[spread.TopologyKey] != "" &&
		(spread.WhenUnsatisfiable == v1.ScheduleAnyway || !lacksHardLabel) &&
		(spread.NodeAffinityPolicy != nil || labels.SelectorFromSet(pod.Spec.NodeSelector).Matches(labels.Set(node.Labels))) &&
		(spread.NodeTaintsPolicy == nil || untolerated(pod, node, v1.TaintEffectNoSchedule) == 0)
}

func (w *world) excess(pod *v1.Pod, spread v1.TopologySpreadConstraint) func(*v1.Node) int {
	counts := w.counted(pod, func(other *v1.Pod) bool {
		return other.Namespace == pod.Namespace && selects(spread.LabelSelector, other.Labels) &&
			(spread.MatchLabelKeys == nil || other.Labels[revision] == pod.Labels[revision])
	})
	if !counts(pod) && w.count(counts, func(*v1.Node) (string, bool) { return "all", true })["all"] == 0 {
		counts = w.replicaOf(pod)
	}
	pods := w.count(counts, func(node *v1.Node) (string, bool) {
		return node.Labels[spread.TopologyKey], included(pod, spread, node)
	})
	fewest, itself := 0, 0
	if len(pods) > 0 && (spread.MinDomains == nil || len(pods) >= int(*spread.MinDomains)) {
		fewest = slices.Min(slices.Collect(maps.Values(pods)))
	}
	if counts(pod) {
		itself = 1
	}
	return func(node *v1.Node) int {
		if domain, ok := node.Labels[spread.TopologyKey]; ok {
			return max(pods[domain]+itself-fewest-int(spread.MaxSkew), 0)
		}
		return math.MaxInt
	}
}

func (w *world) poolMates(pod *v1.Pod, key string) func(*v1.Node) int {
	nameOf := func(node *v1.Node) (string, bool) {
		name, _ := w.appOf(pod).poolOf(node)
		return name + "/" + node.Labels[key], node.Labels[key] != ""
	}
	mates := w.count(w.replicaOf(pod), nameOf)
	return func(node *v1.Node) int {
		name, _ := nameOf(node)
		return mates[name]
	}
}
