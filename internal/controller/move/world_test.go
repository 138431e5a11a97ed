package move_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	. "plimsoll.dev/plimsoll/internal/controller/move"
	"plimsoll.dev/plimsoll/internal/simulate"
	. "plimsoll.dev/plimsoll/test/fixture"
	"plimsoll.dev/plimsoll/test/harness"
)

// world is a cluster under the real framework. Its nodes have 100Gi, so that gibibytes are percents.
type world struct {
	t      testing.TB
	nodes  []*v1.Node
	pods   []*v1.Pod
	sets   map[string]*appsv1.ReplicaSet
	used   map[types.UID]int64
	others []runtime.Object
}

func newWorld(t testing.TB) *world {
	return &world{t: t, sets: map[string]*appsv1.ReplicaSet{}, used: map[types.UID]int64{}}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// addNodes puts each node in the zone that its name starts with.
func (w *world) addNodes(names ...string) *world {
	for _, name := range names {
		w.nodes = append(w.nodes, Node(name, 100, 100*Gi, map[string]string{Zone: name[:1]}))
	}
	return w
}

func (w *world) node(name string) *v1.Node {
	return w.nodes[slices.IndexFunc(w.nodes, func(node *v1.Node) bool { return node.Name == name })]
}

func ready(pod *v1.Pod) {
	pod.Status.Conditions = []v1.PodCondition{{Type: v1.PodReady, Status: v1.ConditionTrue}}
}

// run adds a ready replica of an app on each of the nodes, which are separated by spaces.
func (w *world) run(app string, used int64, nodes string, changes ...Change) {
	if w.sets[app] == nil {
		w.sets[app] = &appsv1.ReplicaSet{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: app + "-1", UID: types.UID(app + "-1")},
			Spec:       appsv1.ReplicaSetSpec{Replicas: new(int32(0)), Selector: Selects(app)},
		}
	}
	set := w.sets[app]
	for node := range strings.FieldsSeq(nodes) {
		pod := Pod(fmt.Sprint(app, "-", *set.Spec.Replicas), slices.Concat([]Change{Of(app, "1"), On(node), Started(LongAgo), ready}, changes)...)
		w.pods, w.used[pod.UID] = append(w.pods, pod), used
		*set.Spec.Replicas++
		set.Status.AvailableReplicas++
	}
}

// pin fills nodes with pods that never move.
func (w *world) pin(used int64, nodes string) {
	w.run(fmt.Sprint("pinned", len(w.sets)), used, nodes, Note("rebalance", "false"))
}

func (w *world) start(arguments string) simulate.Cluster {
	w.t.Helper()
	s, err := harness.Plimsoll(w.t.Context(), arguments)
	must(w.t, err)
	must(w.t, harness.Add(s, w.nodes))
	must(w.t, harness.Add(s, w.pods))
	for _, set := range w.sets {
		must(w.t, s.Add(set))
	}
	must(w.t, s.Add(w.others...))
	s.Plimsoll.TakeSample(Sample(Now, w.nodes, w.pods, func(pod *v1.Pod) int64 { return w.used[pod.UID] }))
	return simulate.Cluster{Env: &s.Plimsoll.Env, Between: s.BetweenCycles}
}

func (w *world) preview(arguments string) *Preview {
	w.t.Helper()
	preview, err := NewPlanner(w.start(arguments)).Preview(w.t.Context(), PreviewOptions{HotNodes: true})
	must(w.t, err)
	return preview
}

// expect takes moves as "app from to cause".
func (w *world) expect(arguments string, want ...string) *Preview {
	w.t.Helper()
	preview := w.preview(arguments)
	var got []string
	for _, m := range preview.Moves {
		got = append(got, strings.Join([]string{m.Pod.Labels["app"], m.From, m.To, m.Cause}, " "))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		w.t.Errorf("the moves are %q, want %q. Blocked: %v", got, want, obstaclesOf(preview))
	}
	return preview
}

func obstaclesOf(preview *Preview) (texts []string) {
	for _, blocked := range preview.Blocked {
		texts = append(texts, blocked.Pod.Name+": "+blocked.Obstacle)
	}
	return texts
}

func (w *world) expectStuck(arguments, obstacle string) {
	w.t.Helper()
	if texts := obstaclesOf(w.expect(arguments)); !strings.Contains(strings.Join(texts, "\n"), obstacle) {
		w.t.Errorf("the obstacles are %q, and none says %q", texts, obstacle)
	}
}
