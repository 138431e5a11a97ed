package move_test

import (
	"fmt"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"plimsoll.dev/plimsoll/internal/usage"
	. "plimsoll.dev/plimsoll/test/fixture"
)

// A fleet is a random cluster, with its own account of the rules that shares no code with the planner's.
// Its nodes have 100Gi and 100 cores, so every amount is a percent of a node.

type app struct {
	name                             string
	used, peak, request, cpu, cpuAsk int64
	priority                         int32
	surges, rebalances               bool
	pinned                           string // by "emptyDir" or "budget", or ""
	zone                             string // of its volume, if it has one
	spreadOver                       string
	hardSpread, shunsItself, split   bool
	needs                            *app // in its zone
}

type replica struct {
	*app
	pod  *v1.Pod
	node *v1.Node
}

type fleet struct {
	nodes    []*v1.Node
	apps     []*app
	replicas []*replica
	made     int
}

func randomApp(dice Dice, others []*app) *app {
	a := &app{name: fmt.Sprint("app", len(others)), used: Pick[int64](dice, 1, 2, 4, 7, 12), cpu: Pick[int64](dice, 1, 1, 3, 12), cpuAsk: Pick[int64](dice, 1, 4)}
	a.peak, a.request = a.used+Pick[int64](dice, 0, 0, 1, 6), Pick(dice, 1, a.used, a.used+3)
	a.priority, a.surges, a.rebalances = int32(dice.IntN(3)), !dice.OneIn(4), dice.OneIn(6)
	switch dice.IntN(24) {
	case 0:
		a.pinned = "emptyDir"
	case 1:
		a.pinned = "budget"
	case 2, 3:
		a.zone, a.surges = Pick(dice, "a", "b", "c"), false
	case 4, 5, 6, 7:
		a.spreadOver, a.hardSpread = Zone, dice.OneIn(2)
	case 8, 9:
		a.shunsItself = true
	case 10, 11:
		a.split = true
	case 12, 13:
		if len(others) > 0 {
			a.needs = Pick(dice, others...)
		}
	}
	return a
}

func randomFleet(seed int) *fleet {
	dice, f := NewDice(seed), &fleet{}
	for n := range 9 + dice.IntN(10) {
		zone := "abc"[n%3:][:1]
		f.nodes = append(f.nodes, Node(fmt.Sprint(zone, n), 100, 100*Gi, map[string]string{Zone: zone, CapacityType: Pick(dice, "spot", "spot", "on-demand")}))
	}
	for range 2 * len(f.nodes) {
		a := randomApp(dice, f.apps)
		replicas := Pick(dice, 1, 1, 2, 2, 3, 4, 6)
		if a.zone != "" { // one claim, which only one node can attach
			replicas = 1
		}
		for range replicas {
			r := &replica{app: a}
			for _, i := range dice.Perm(len(f.nodes)) {
				if f.meetsHardRules(r, f.nodes[i]) && f.sum(f.nodes[i], func(a *app) int64 { return max(a.request, a.cpuAsk) }) < 80 {
					f.start(r, f.nodes[i], LongAgo)
					f.replicas = append(f.replicas, r)
					break
				}
			}
		}
		if len(f.of(a)) > 0 {
			f.apps = append(f.apps, a)
		}
	}
	return f
}

// start gives a replica a new pod.
func (f *fleet) start(r *replica, node *v1.Node, at time.Time) {
	a := r.app
	changes := []Change{Of(a.name, "1"), On(node.Name), Started(at), ready, Requests(1000*a.cpuAsk, a.request*Gi), func(pod *v1.Pod) { pod.Spec.Priority = &a.priority }}
	add := func(applies bool, change Change) {
		if applies {
			changes = append(changes, change)
		}
	}
	add(a.pinned == "emptyDir", mounts(v1.VolumeSource{EmptyDir: &v1.EmptyDirVolumeSource{}}))
	add(a.zone != "", claims(a.name))
	add(a.spreadOver != "" && a.hardSpread, Spreads(a.name, a.spreadOver, v1.DoNotSchedule))
	add(a.spreadOver != "" && !a.hardSpread, Spreads(a.name, a.spreadOver, v1.ScheduleAnyway))
	add(a.shunsItself, Shuns(Beside(a.name, Host)))
	add(a.split, Note("split", "spot=1,on-demand=1"))
	add(a.rebalances || a.zone != "", asks)
	if a.needs != nil {
		changes = append(changes, needs(a.needs.name, Zone))
	}
	f.made++
	r.node, r.pod = node, Pod(fmt.Sprint(a.name, "-", f.made), changes...)
}

func (f *fleet) objects() (objects []runtime.Object) {
	for _, node := range f.nodes {
		objects = append(objects, node)
	}
	for _, r := range f.replicas {
		objects = append(objects, r.pod)
	}
	for _, a := range f.apps {
		replicas := int32(len(f.of(a)))
		set := &appsv1.ReplicaSet{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: a.name + "-1", UID: types.UID(a.name + "-1")},
			Spec:       appsv1.ReplicaSetSpec{Replicas: &replicas, Selector: Selects(a.name)}, Status: appsv1.ReplicaSetStatus{AvailableReplicas: replicas},
		}
		if objects = append(objects, set); a.surges {
			rollsWithSurge(set)
		}
		if a.pinned == "budget" {
			objects = append(objects, budget(a.name, policyv1.PodDisruptionBudgetSpec{MaxUnavailable: new(intstr.FromInt32(0))}, replicas, replicas))
		}
		if a.zone != "" {
			objects = append(objects, volume(a.name, a.zone, v1.ReadWriteOnce)...)
		}
	}
	return objects
}

func (f *fleet) sample(at time.Time, memory func(*app) int64) *usage.Sample {
	sample := &usage.Sample{Nodes: map[string]usage.Figure{}, Pods: map[types.NamespacedName]usage.Figure{}}
	for _, node := range f.nodes {
		sample.Nodes[node.Name] = usage.Figure{MemoryBytes: f.sum(node, memory) * Gi, CPUMillis: 1000 * f.sum(node, cpuOf), AtMillis: at.UnixMilli()}
	}
	for _, r := range f.replicas {
		sample.Pods[types.NamespacedName{Namespace: "default", Name: r.pod.Name}] = usage.Figure{MemoryBytes: memory(r.app) * Gi, CPUMillis: 1000 * r.cpu, AtMillis: at.UnixMilli()}
	}
	return sample
}

func usedOf(a *app) int64    { return a.used }
func peakOf(a *app) int64    { return a.peak }
func requestOf(a *app) int64 { return a.request }
func cpuOf(a *app) int64     { return a.cpu }

func (f *fleet) where(holds func(*replica) bool) []*replica {
	return slices.DeleteFunc(slices.Clone(f.replicas), func(r *replica) bool { return !holds(r) })
}

func (f *fleet) of(a *app) []*replica { return f.where(func(r *replica) bool { return r.app == a }) }

func (f *fleet) on(node *v1.Node) []*replica {
	return f.where(func(r *replica) bool { return r.node == node })
}

func (f *fleet) sum(node *v1.Node, amount func(*app) int64) (sum int64) {
	for _, r := range f.replicas {
		if r.node == node {
			sum += amount(r.app)
		}
	}
	return sum
}

func (f *fleet) inUse() int {
	return len(slices.DeleteFunc(slices.Clone(f.nodes), func(node *v1.Node) bool { return len(f.on(node)) == 0 }))
}

// count leaves out one replica, which may be nil.
func (f *fleet) count(a *app, label string, but *replica) map[string]int {
	counts := map[string]int{}
	for _, r := range f.of(a) {
		if r != but {
			counts[r.node.Labels[label]]++
		}
	}
	return counts
}

func fewestInAZone(counts map[string]int) int { return min(counts["a"], counts["b"], counts["c"]) }

func (f *fleet) meetsHardRules(r *replica, node *v1.Node) bool {
	zone, zones := node.Labels[Zone], f.count(r.app, Zone, r)
	return (r.zone == "" || r.zone == zone) && (!r.shunsItself || f.count(r.app, Host, r)[node.Name] == 0) &&
		(!r.hardSpread || zones[zone] == fewestInAZone(zones)) && (r.needs == nil || f.count(r.needs, Zone, nil)[zone] > 0)
}

// standing is what no move may make worse, of one app.
type standing struct{ skew, offSplit, unmet, oneNode, oneZone int }

func (f *fleet) standingOf(a *app) (s standing) {
	zones, pools := f.count(a, Zone, nil), f.count(a, CapacityType, nil)
	if a.spreadOver != "" {
		s.skew = max(slices.Max(slices.Collect(maps.Values(zones)))-fewestInAZone(zones), 1)
	}
	if a.split {
		// An odd replica belongs on on-demand, since ties go by name.
		s.offSplit = max(pools["spot"]-pools["on-demand"], pools["on-demand"]-pools["spot"]-1)
	}
	for _, r := range f.of(a) {
		if a.needs != nil && f.count(a.needs, Zone, nil)[r.node.Labels[Zone]] == 0 {
			s.unmet++
		}
	}
	if len(f.of(a)) > 1 {
		s.oneNode, s.oneZone = max(2-len(f.count(a, Host, nil)), 0), max(2-len(zones), 0)
	}
	return s
}

// harm says what would be wrong with a move, or "".
func (f *fleet) harm(r *replica, to *v1.Node, cause string) string {
	from, forLoad := r.node, cause == "hot_node" || cause == "empty_node"
	lone := len(f.of(r.app)) == 1 && !r.rebalances && r.zone == ""
	switch {
	case r.pinned != "", lone && (!r.surges || cause != "empty_node"):
		return "it may not move"
	case !f.meetsHardRules(r, to):
		return "it breaks its own hard rule"
	}
	var before []standing
	for _, a := range f.apps {
		before = append(before, f.standingOf(a))
	}
	sourcePeak := f.sum(from, peakOf)
	r.node = to
	defer func() { r.node = from }()
	for i, a := range f.apps {
		switch was, is := before[i], f.standingOf(a); {
		case is.unmet > was.unmet:
			return "it breaks a required affinity of " + a.name
		case is.offSplit > was.offSplit, is.skew > was.skew && cause != "split":
			return "it worsens the split or the spread of " + a.name
		case cause == "empty_node" && is.oneNode+is.oneZone > was.oneNode+was.oneZone:
			return "it gathers " + a.name
		}
	}
	line, peak := max(85, min(100, f.sum(to, requestOf)+5)), f.sum(to, peakOf)
	switch {
	case f.sum(to, requestOf) > 100 || f.sum(to, func(a *app) int64 { return a.cpuAsk }) > 100:
		return "its requests do not fit"
	case f.sum(to, usedOf) > line:
		return "it passes the line"
	case forLoad && peak > line && (cause == "empty_node" || peak >= min(100, sourcePeak)):
		return "the peaks pass the line"
	case forLoad && f.sum(to, cpuOf) > 85:
		return "the CPU is warm"
	}
	return ""
}

// drain is an operator's loop: it drains each node, the emptiest first, whose pods all find another without harm.
func (f *fleet) drain() {
	load := func(node *v1.Node) int64 {
		return f.sum(node, func(a *app) int64 { return max(a.peak, a.request) + max(a.cpu, a.cpuAsk) })
	}
	byLoad := func() []*v1.Node {
		nodes := slices.DeleteFunc(slices.Clone(f.nodes), func(node *v1.Node) bool { return load(node) == 0 })
		slices.SortStableFunc(nodes, func(a, b *v1.Node) int { return int(load(a) - load(b)) })
		return nodes
	}
	place := func(r *replica) bool {
		for _, to := range slices.Backward(byLoad()) {
			// The line counts a new pod at its request, if that is more than it will use.
			line := max(85, min(100, f.sum(to, requestOf)+r.request+5))
			if to != r.node && f.sum(to, peakOf)+max(r.peak, r.request) <= line && f.harm(r, to, "empty_node") == "" {
				r.node = to
				return true
			}
		}
		return false
	}
	for _, node := range byLoad() {
		if tenants := f.on(node); slices.ContainsFunc(tenants, func(r *replica) bool { return !place(r) }) {
			for _, r := range tenants {
				r.node = node
			}
		}
	}
}
