package mark_test

import (
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/internal/controller/autoscaler"
	. "plimsoll.dev/plimsoll/internal/controller/mark"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/simulate"
	. "plimsoll.dev/plimsoll/test/fixture"
	"plimsoll.dev/plimsoll/test/harness"
)

// world is a cluster under the real framework. Its nodes have 100Gi, so that gibibytes are percents.
type world struct {
	t     testing.TB
	nodes []*v1.Node
	pods  []*v1.Pod
	used  map[types.UID]int64
}

var clusterAutoscaler = Autoscalers{Set: autoscaler.Set{ClusterAutoscaler: true}}

// newWorld puts each node in the zone that its name starts with.
func newWorld(t testing.TB, names ...string) *world {
	w := &world{t: t, used: map[types.UID]int64{}}
	for _, name := range names {
		w.nodes = append(w.nodes, Node(name, 100, 100*Gi, map[string]string{Zone: name[:1]}))
	}
	return w
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) run(app, node string, request, used int64, changes ...Change) {
	pod := Pod(fmt.Sprint(app, "-", len(w.pods)), append([]Change{Of(app, "1"), On(node), Started(LongAgo), Requests(100, request*Gi)}, changes...)...)
	w.pods, w.used[pod.UID] = append(w.pods, pod), used*Gi
}

func (w *world) start() simulate.Cluster {
	s, err := harness.Plimsoll(w.t.Context(), "")
	w.must(err)
	w.must(harness.Add(s, w.nodes))
	w.must(harness.Add(s, w.pods))
	s.Plimsoll.TakeSample(Sample(Now, w.nodes, w.pods, func(pod *v1.Pod) int64 { return w.used[pod.UID] }))
	return simulate.Cluster{Env: &s.Plimsoll.Env, Between: s.BetweenCycles}
}

func (w *world) marks(autoscalers Autoscalers) map[string]string {
	decision, err := New([]simulate.Cluster{w.start()}, nil).Decide(w.t.Context(), autoscalers)
	w.must(err)
	return decision.Marks
}

func TestANodeIsMarkedWhileItsPodsFitElsewhereOnlyOnPaper(t *testing.T) {
	ofStock := func(pod *v1.Pod) { pod.Spec.SchedulerName = v1.DefaultSchedulerName }
	// Node a is full enough to stay, and is none of Plimsoll's business. What happens to b?
	split := func(rules ...Change) func(*world) {
		return func(w *world) {
			w.run("web", "b", 1, 1, append(rules, Note("split-by", Zone))...)
			w.run("web", "b", 1, 1, append(rules, Note("split-by", Zone))...)
		}
	}
	for name, c := range map[string]struct {
		fill   func(*world)
		marked bool
	}{
		"there is room":                {func(w *world) { w.run("web", "b", 1, 35) }, false},
		"over the line":                {func(w *world) { w.run("web", "b", 1, 36) }, true},
		"over the line together":       {func(w *world) { w.run("web", "b", 1, 20); w.run("db", "b", 1, 20) }, true},
		"within its request":           {func(w *world) { w.run("web", "b", 40, 40) }, true},
		"no room on paper either":      {func(w *world) { w.run("web", "b", 95, 40) }, false},
		"a stock rule that it sees":    {func(w *world) { w.run("web", "b", 40, 40, Shuns(Beside("base", Host))) }, false},
		"a stock rule, and overuse":    {func(w *world) { w.run("web", "b", 1, 5, Shuns(Beside("base", Host))) }, true},
		"another scheduler's pod":      {func(w *world) { w.run("web", "b", 1, 60, ofStock) }, false},
		"a daemon":                     {func(w *world) { w.run("web", "b", 1, 60, Owner("DaemonSet", "logs")) }, false},
		"a preference":                 {func(w *world) { w.run("web", "b", 1, 5, Prefers(100, Zone, "b")) }, false},
		"a preference and a wait":      {func(w *world) { w.run("web", "b", 1, 1, Prefers(100, Zone, "b"), Note("wait", "1h")) }, true},
		"a split":                      {split(Note("split", "b=1")), false},
		"a split and a wait":           {split(Note("split", "b=1"), Note("wait", "forever")), true},
		"a split that is restored":     {split(Note("split", "b=1"), Note("rebalance", "true")), true},
		"a maximum that both fit":      {split(Note("split-max", "a=2")), false},
		"a maximum that only one does": {split(Note("split-max", "a=1")), true},
		"cordoned":                     {func(w *world) { w.run("web", "b", 1, 60); w.nodes[1].Spec.Unschedulable = true }, false},
		"not ready": {func(w *world) {
			w.run("web", "b", 1, 60)
			w.nodes[1].Status.Conditions = []v1.NodeCondition{{Type: v1.NodeReady, Status: v1.ConditionUnknown}}
		}, false},
		"short of memory": {func(w *world) {
			w.run("web", "b", 1, 99)
			w.nodes[1].Spec.Taints = []v1.Taint{{Key: v1.TaintNodeMemoryPressure, Effect: v1.TaintEffectNoSchedule}}
		}, true},
		"the operator has had a say": {func(w *world) {
			w.run("web", "b", 1, 60)
			w.nodes[1].Annotations = map[string]string{podinfo.ScaleDownDisabled: "false"}
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "a", "b")
			w.run("base", "a", 10, 50, ofStock)
			c.fill(w)
			want := map[string]string{}
			if c.marked {
				want["b"] = podinfo.ScaleDownDisabled
			}
			if got := w.marks(clusterAutoscaler); !maps.Equal(got, want) {
				t.Errorf("the marks are %v, want %v", got, want)
			}
		})
	}
}

func TestEachNodeGetsTheMarkOfItsOwnAutoscaler(t *testing.T) {
	both := autoscaler.Set{ClusterAutoscaler: true, Karpenter: true}
	for name, c := range map[string]struct {
		Autoscalers
		want map[string]string
	}{
		"both":               {Autoscalers{both, sets.New[string]()}, map[string]string{"group": podinfo.ScaleDownDisabled, "pool": podinfo.DoNotDisrupt}},
		"Karpenter":          {Autoscalers{autoscaler.Set{Karpenter: true}, sets.New[string]()}, map[string]string{"pool": podinfo.DoNotDisrupt}},
		"drifted":            {Autoscalers{both, sets.New("pool")}, map[string]string{"group": podinfo.ScaleDownDisabled}},
		"drift is not known": {Autoscalers{both, nil}, map[string]string{"group": podinfo.ScaleDownDisabled}},
	} {
		w := newWorld(t, "group", "pool")
		w.nodes[1].Labels["karpenter.sh/nodepool"] = "default"
		w.run("web", "group", 1, 60)
		w.run("web", "pool", 1, 60)
		if got := w.marks(c.Autoscalers); !maps.Equal(got, c.want) {
			t.Errorf("%s: the marks are %v, want %v", name, got, c.want)
		}
	}
}

func TestOnlyTheNodesThatAreNeededAreMarked(t *testing.T) {
	w := newWorld(t, strings.Fields("a b c d e f")...)
	for _, node := range w.nodes {
		w.run("web", node.Name, 1, 20)
	}
	if marks := w.marks(clusterAutoscaler); len(marks) != 2 {
		t.Errorf("the marks are %v, want two, since four replicas fit under a node's line", marks)
	}
}

// BenchmarkPass decides for 5,000 nodes and 150,000 pods, with the real filters. It reports the
// thread's CPU time, and how much of that kept a scheduling cycle waiting.
func BenchmarkPass(b *testing.B) {
	threadTime := func() time.Duration {
		var now unix.Timespec
		_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now) // this clock always exists
		return time.Duration(now.Nano())
	}
	for name, request := range map[string]int64{"true requests": 2, "low requests": 1} {
		b.Run(name, func(b *testing.B) {
			w, dice := newWorld(b), NewDice(1)
			for n := range 5000 {
				w.nodes = append(w.nodes, Node(fmt.Sprint("n", n), 100, 100*Gi, nil))
			}
			for i := range 150000 {
				w.run(fmt.Sprint("app", i/15), w.nodes[dice.IntN(len(w.nodes))].Name, request, 2)
			}
			profile := w.start()
			between := profile.Between
			var stalls []time.Duration
			profile.Between = func(ctx context.Context, run func([]fwk.NodeInfo) error) error {
				defer func(began time.Duration) { stalls = append(stalls, threadTime()-began) }(threadTime())
				return between(ctx, run)
			}
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			controller := New([]simulate.Cluster{profile}, nil)
			decision, err := controller.Decide(b.Context(), clusterAutoscaler) // the first pod would fill the node cache just the same
			w.must(err)
			stalls = nil
			began, stalled := threadTime(), time.Duration(0)
			for b.Loop() {
				decision, err = controller.Decide(b.Context(), clusterAutoscaler)
				w.must(err)
			}
			for _, stall := range stalls {
				stalled += stall
			}
			b.ReportMetric((threadTime()-began).Seconds()*1000/float64(b.N), "cpu-ms/pass")
			b.ReportMetric(stalled.Seconds()*1000/float64(b.N), "stalled-ms/pass")
			b.ReportMetric(slices.Max(stalls).Seconds()*1000, "longest-stall-ms")
			b.ReportMetric(float64(len(decision.Marks)), "marks")
		})
	}
}
