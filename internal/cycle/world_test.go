package cycle_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"plimsoll.dev/plimsoll/internal/usage"
	"plimsoll.dev/plimsoll/test/fixture"
)

const (
	mi, gi           = fixture.Mi, fixture.Gi
	zone, host, pool = fixture.Zone, fixture.Host, "pool"
	revision         = "pod-template-hash"
)

var teams = map[string]string{"default": "red", "other": "blue"} // a label of each namespace

// app is a workload's pods at all revisions. Each of them uses the same memory.
type app struct {
	name, namespace string
	kind            string // Deployment, StatefulSet or group
	uses            int64
	measured        bool // a sample has had one of its pods
	splitBy         string
	weights         map[string]int
	min, max        map[string]int
	made            int
}

// world is a random cluster, as the oracle sees it.
type world struct {
	fixture.Dice
	nodes  []*v1.Node
	pods   []*v1.Pod
	apps   []*app
	sample *usage.Sample
	system map[string]int64 // what each node uses apart from its pods
}

func newWorld(seed, nodes int) *world {
	w := &world{Dice: fixture.NewDice(seed), system: map[string]int64{}}
	for i := range nodes {
		w.nodes = append(w.nodes, w.newNode(fmt.Sprint("n", i)))
	}
	for i := range 5 {
		w.apps = append(w.apps, w.newApp(fmt.Sprint("app", i)))
	}
	unmeasured := map[string]bool{}
	for _, node := range w.nodes {
		unmeasured[node.Name] = w.OneIn(12)
	}
	for range w.IntN(2 * nodes) {
		a, node := fixture.Pick(w.Dice, w.apps[1:]...), fixture.Pick(w.Dice, w.nodes...)
		pod := fixture.With(w.replica(a), fixture.On(node.Name))
		if !unmeasured[node.Name] {
			pod, a.measured = fixture.With(pod, fixture.Started(fixture.LongAgo)), true
		}
		w.pods = append(w.pods, pod)
	}
	w.sample = fixture.Sample(fixture.Now, w.nodes, w.pods, func(pod *v1.Pod) int64 { return w.appOf(pod).uses })
	for _, node := range w.nodes {
		figure := w.sample.Nodes[node.Name]
		w.system[node.Name] = w.Int64N(node.Status.Allocatable.Memory().Value() * 8 / 10)
		figure.MemoryBytes += w.system[node.Name]
		if w.sample.Nodes[node.Name] = figure; unmeasured[node.Name] {
			delete(w.sample.Nodes, node.Name)
		}
	}
	return w
}

func (w *world) newNode(name string) *v1.Node {
	labels := map[string]string{
		zone:                 fixture.Pick(w.Dice, "a", "a", "b", "b", "c", "c", "d", ""),
		pool:                 fixture.Pick(w.Dice, "large", "large", "large", "medium", "medium", "small", ""),
		fixture.CapacityType: fixture.Pick(w.Dice, "spot", "spot", "on-demand", ""),
	}
	maps.DeleteFunc(labels, func(_, value string) bool { return value == "" })
	node := fixture.Node(name, 2<<w.IntN(3), 8*gi<<w.IntN(3), labels)
	node.Spec.Unschedulable = w.OneIn(15)
	for _, key := range []string{"old", "slow"} {
		if w.OneIn(5) {
			node.Spec.Taints = append(node.Spec.Taints, v1.Taint{Key: key, Effect: v1.TaintEffectPreferNoSchedule})
		}
	}
	if w.OneIn(6) {
		node.Spec.Taints = append(node.Spec.Taints, v1.Taint{Key: "dedicated", Effect: v1.TaintEffectNoSchedule})
	}
	if w.OneIn(8) {
		node.Labels["plimsoll.dev/memory-ceiling"] = fixture.Pick(w.Dice, "50", "95")
	}
	return node
}

func (w *world) newApp(name string) *app {
	a := &app{
		name: name, namespace: fixture.Pick(w.Dice, "default", "default", "other"),
		kind: fixture.Pick(w.Dice, "Deployment", "Deployment", "StatefulSet", "group"), uses: (1 + w.Int64N(2000)) * mi,
	}
	switch w.IntN(5) {
	case 0:
		a.splitBy, a.weights = pool, map[string]int{"small": 1 + w.IntN(9), fixture.Pick(w.Dice, "medium", "*"): w.IntN(9), "large": w.IntN(9)}
	case 1, 2:
		a.weights = map[string]int{"spot": 1 + w.IntN(9), "on-demand": w.IntN(4)}
		if w.OneIn(2) {
			a.min = map[string]int{"on-demand": 1 + w.IntN(2)}
		}
		if w.OneIn(2) {
			a.max = map[string]int{fixture.Pick(w.Dice, "spot", "on-demand"): 2 + w.IntN(3)}
		}
	}
	return a
}

func (w *world) appOf(pod *v1.Pod) *app {
	return w.apps[slices.IndexFunc(w.apps, func(a *app) bool { return a.name == pod.Labels["app"] })]
}

func (w *world) replica(a *app) *v1.Pod {
	name, hash := fmt.Sprint(a.name, "-", a.made), fixture.Pick(w.Dice, "new", "new", "old")
	a.made++
	pod := fixture.Pod(name, fixture.Of(a.name, hash), fixture.Requests(w.Int64N(4)*250, w.Int64N(4)*256*mi))
	pod.Namespace = a.namespace
	switch a.kind {
	case "StatefulSet":
		pod = fixture.With(pod, fixture.Owner(a.kind, a.name), fixture.Label("controller-revision-hash", hash))
	case "group":
		pod = fixture.With(pod, fixture.Note("group", a.name), fixture.Requests(250, a.uses/(512*mi)*256*mi)) // so that they are alike
	}
	for key, figures := range map[string]map[string]int{"split": a.weights, "split-min": a.min, "split-max": a.max} {
		var entries []string
		for name, figure := range figures {
			entries = append(entries, fmt.Sprint(name, "=", figure))
		}
		if len(entries) > 0 {
			fixture.Note(key, strings.Join(entries, ","))(pod)
		}
	}
	if a.splitBy != "" {
		fixture.Note("split-by", a.splitBy)(pod)
	}
	return pod
}

// newPod has any mix of hard and soft rules.
func (w *world) newPod() *v1.Pod {
	a := fixture.Pick(w.Dice, w.apps...)
	pod := w.replica(a)
	sometimes := func(oneIn int, change fixture.Change) {
		if w.OneIn(oneIn) {
			change(pod)
		}
	}
	tolerate := func(key string) fixture.Change {
		return func(pod *v1.Pod) {
			pod.Spec.Tolerations = append(pod.Spec.Tolerations, v1.Toleration{Key: key, Operator: v1.TolerationOpExists})
		}
	}
	weight := func() int32 { return fixture.Pick(w.Dice, int32(1), 50, 90, 100) }
	sometimes(4, fixture.Prefers(weight(), pool, fixture.Pick(w.Dice, "small", "medium", "none")))
	sometimes(5, fixture.Prefers(weight(), zone, "a", "d"))
	sometimes(6, fixture.Seeks(weight(), w.podTerm(a)))
	sometimes(4, fixture.Avoids(weight(), w.podTerm(a)))
	sometimes(8, fixture.Shuns(fixture.Beside(a.name, fixture.Pick(w.Dice, host, host, zone))))
	for _, key := range []string{"old", "slow", "dedicated", ""} {
		sometimes(4, tolerate(key))
	}
	sometimes(6, func(pod *v1.Pod) {
		pod.Spec.NodeSelector = map[string]string{pool: fixture.Pick(w.Dice, "small", "large")}
	})
	sometimes(8, fixture.Note("expected-memory", fixture.Pick(w.Dice, "1Gi", "6Gi", "20Gi")))
	sometimes(5, fixture.Note("wait", "forever"))
	sometimes(8, fixture.Note("preferences", "weighted"))
	sometimes(20, func(pod *v1.Pod) { pod.Spec.PriorityClassName = "system-node-critical" })
	keys := []string{zone, host, pool}
	for _, i := range w.Perm(len(keys)) {
		sometimes(3, w.spreadRule(a, keys[i]))
	}
	return pod
}

// target is mostly the pod's own app.
func (w *world) target(own *app) string {
	return fixture.Pick(w.Dice, own.name, own.name, own.name, fixture.Pick(w.Dice, w.apps...).name, "mistyped")
}

func (w *world) podTerm(own *app) v1.PodAffinityTerm {
	term := fixture.Beside(w.target(own), fixture.Pick(w.Dice, zone, host))
	switch w.IntN(6) {
	case 0:
		term.Namespaces = []string{"other"}
	case 1:
		term.NamespaceSelector = &metav1.LabelSelector{}
	case 2:
		term.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"team": fixture.Pick(w.Dice, "red", "blue", "none")}}
	case 3:
		term.LabelSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: "app", Operator: fixture.Pick(w.Dice, metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn), Values: []string{"app1", "app2"}},
		}}
	}
	return term
}

func (w *world) spreadRule(own *app, key string) fixture.Change {
	rule := v1.TopologySpreadConstraint{
		TopologyKey: key, MaxSkew: 1 + w.Int32N(2), LabelSelector: fixture.Selects(w.target(own)), WhenUnsatisfiable: v1.ScheduleAnyway,
		NodeAffinityPolicy: fixture.Pick(w.Dice, nil, nil, new(v1.NodeInclusionPolicyIgnore)),
		NodeTaintsPolicy:   fixture.Pick(w.Dice, nil, nil, new(v1.NodeInclusionPolicyHonor)),
		MatchLabelKeys:     fixture.Pick(w.Dice, nil, nil, []string{revision}),
	}
	if w.OneIn(4) {
		rule.WhenUnsatisfiable, rule.MinDomains = v1.DoNotSchedule, fixture.Pick(w.Dice, nil, new(int32(5)))
	}
	return func(pod *v1.Pod) {
		pod.Spec.TopologySpreadConstraints = append(pod.Spec.TopologySpreadConstraints, rule)
	}
}
