package cycle_test

import (
	"cmp"
	"flag"
	"fmt"
	"slices"
	"sync"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"plimsoll.dev/plimsoll/internal/simulate/offline"
	"plimsoll.dev/plimsoll/test/fixture"
	"plimsoll.dev/plimsoll/test/harness"
)

var seeds = flag.Int("seeds", 20, "random clusters for each property")

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func stockScheduler(t *testing.T) *harness.Scheduler {
	t.Helper()
	s, err := harness.Stock(t.Context())
	check(t, err)
	return s
}

func plimsoll(t *testing.T, arguments string) *harness.Scheduler {
	t.Helper()
	s, err := harness.Plimsoll(t.Context(), arguments)
	check(t, err)
	return s
}

// twins are Plimsoll and the stock scheduler, with one view of a world.
type twins struct {
	*world
	t           *testing.T
	ours, stock *harness.Scheduler
}

func newTwins(t *testing.T, w *world, arguments string) twins {
	return twinsOf(t, w, plimsoll(t, arguments), stockScheduler(t))
}

func twinsOf(t *testing.T, w *world, ours, stock *harness.Scheduler) twins {
	both := twins{w, t, ours, stock}
	for name, team := range teams {
		both.add(&v1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"team": team}}})
	}
	for _, node := range w.nodes {
		both.add(node)
	}
	for _, pod := range w.pods {
		both.add(pod)
	}
	both.ours.Plimsoll.TakeSample(w.sample)
	return both
}

func (b twins) add(object runtime.Object) {
	check(b.t, b.ours.Add(object))
	check(b.t, b.stock.Add(object))
}

func (b twins) remove(object runtime.Object) {
	check(b.t, b.ours.Remove(object))
	check(b.t, b.stock.Remove(object))
}

func (b twins) place(pod *v1.Pod) *offline.Decision {
	// The same figures again must change nothing, wherever the cycle cuts in.
	var sampling sync.WaitGroup
	defer sampling.Wait()
	if b.OneIn(3) {
		sampling.Go(func() { b.ours.Plimsoll.TakeSample(b.sample) })
	}
	decision, err := b.ours.Place(b.t.Context(), pod)
	check(b.t, err)
	b.ours.Plimsoll.Pending.Release(pod.UID) // or a pod that waits would keep its seat
	if decision.Node != "" {
		b.pods = append(b.pods, fixture.With(pod, fixture.On(decision.Node)))
		check(b.t, b.stock.Add(b.pods[len(b.pods)-1]))
	}
	return decision
}

// sampleAgain brings the median node up to date, as the next sample would.
func (b twins) sampleAgain() {
	nodes, err := b.ours.Nodes(b.t.Context())
	check(b.t, err)
	b.ours.Plimsoll.Nodes.Sync(nodes, false)
	b.ours.Plimsoll.TakeSample(b.sample)
}

// drift changes the cluster between two pods.
func (b twins) drift(step int) {
	switch i := b.IntN(len(b.pods) + 1); {
	case b.OneIn(4):
		b.nodes = append(b.nodes, b.newNode(fmt.Sprint("late", step)))
		b.add(b.nodes[len(b.nodes)-1])
	case b.OneIn(3):
		node := fixture.Pick(b.Dice, b.nodes...)
		changed := b.newNode(node.Name)
		changed.Status = node.Status
		b.nodes[slices.Index(b.nodes, node)] = changed
		b.add(changed)
	case i < len(b.pods) && b.OneIn(2):
		b.pods[i] = fixture.With(b.pods[i], fixture.Terminating)
		b.add(b.pods[i])
	case i < len(b.pods) && !b.isLastMeasured(b.pods[i]):
		b.remove(b.pods[i])
		b.pods = slices.Delete(b.pods, i, i+1)
	}
}

// isLastMeasured is true of the pod without which nothing is known of its app.
func (w *world) isLastMeasured(pod *v1.Pod) bool {
	return pod.Status.StartTime != nil && !slices.ContainsFunc(w.pods, func(other *v1.Pod) bool {
		return other != pod && other.Status.StartTime != nil && w.appOf(other) == w.appOf(pod)
	})
}

// bestClass starts from the nodes that the stock filters allow, and notes each rule that removes some.
func (b twins) bestClass(pod *v1.Pod, removedBy map[string]int) (class []string, ranked bool) {
	survey, err := b.stock.Survey(b.t.Context(), pod)
	check(b.t, err)
	var nodes []*v1.Node
	for _, info := range survey.Feasible {
		nodes = append(nodes, info.Node())
	}
	drop := func(rule string, loses func(*v1.Node) bool) bool {
		before := len(nodes)
		nodes = slices.DeleteFunc(nodes, loses)
		removedBy[rule] += before - len(nodes)
		return len(nodes) < before
	}
	drop("the line", func(node *v1.Node) bool { return b.overTheLine(pod, node, b.load(node)) })
	drop("split-max", b.atSplitMax(pod))
	if isFirstChoice := b.firstChoice(pod); isFirstChoice != nil {
		drop("wait", func(node *v1.Node) bool { return !isFirstChoice(node) })
	}
	for _, rule := range b.rules(pod) {
		if len(nodes) > 0 {
			least := slices.MinFunc(nodes, func(x, y *v1.Node) int { return cmp.Compare(rule.cost(x), rule.cost(y)) })
			ranked = drop(rule.name, func(node *v1.Node) bool { return rule.cost(node) > rule.cost(least) }) || ranked
		}
	}
	if len(nodes) > 0 && pod.Annotations["plimsoll.dev/preferences"] != "weighted" {
		warmth := b.warmth(pod)
		coolest := warmth[slices.MinFunc(nodes, func(x, y *v1.Node) int { return cmp.Compare(warmth[x.Name], warmth[y.Name]) }).Name]
		drop("warmth", func(node *v1.Node) bool { return warmth[node.Name] > coolest+500 })
	}
	for _, node := range nodes {
		class = append(class, node.Name)
	}
	return class, ranked
}

// contenders are the nodes that the score plugins chose among.
func contenders(decision *offline.Decision) (names []string) {
	for _, scores := range decision.Scores {
		names = append(names, scores.Name)
	}
	if names == nil && decision.Node != "" {
		return []string{decision.Node}
	}
	return names
}

func TestPodsLandInTheBestFeasibleClass(t *testing.T) {
	removedBy, ran := map[string]int{}, 0
	for seed := range *seeds {
		nodes, shortlist := 2+seed%25, []int{32, 1, 3, 100}[seed%4]
		if seed%5 == 4 {
			nodes = 220 + seed%100 // upstream stops at 100 feasible nodes
		}
		t.Run(fmt.Sprintf("seed=%d,nodes=%d,shortlist=%d", seed, nodes, shortlist), func(t *testing.T) {
			ran++
			b := newTwins(t, newWorld(seed, nodes), fmt.Sprint("shortlist: ", shortlist))
			for step := range 40 {
				pod := b.newPod()
				b.sampleAgain()
				class, ranked := b.bestClass(pod, removedBy)
				mayBeAlone := nodes > 100 && b.scoreWithASay(pod, class) == ""
				decision := b.place(pod)
				got := contenders(decision)
				switch {
				case len(class) > 0 && len(got) == 0:
					t.Errorf("left Pending, though it could have %q: %v", class, decision.Refusal)
				case slices.ContainsFunc(got, func(name string) bool { return !slices.Contains(class, name) }):
					t.Errorf("chosen from %q, but the best class is %q", got, class)
				case ranked && len(got) != min(len(class), shortlist) && (len(got) != 1 || !mayBeAlone):
					t.Errorf("the other scores had a say on %d nodes of a class of %d", len(got), len(class))
				}
				if t.Failed() {
					text, _ := yaml.Marshal(pod)
					t.Fatalf("that was pod %d:\n%s", step, text)
				}
				b.drift(step)
			}
		})
	}
	for _, rule := range []string{"the line", "split-max", "wait", "the split", "a spread that bounds a preference", "warmth", "preferences", "soft taints", "spread", "spread within the pool", "apart"} {
		if ran == *seeds && removedBy[rule] == 0 {
			t.Errorf("no node was ever removed by %s, so nothing was proven of it", rule)
		}
	}
}

// With one node's room for each pod, the last pods have only the worst classes left.
func TestSoftRulesNeverLeaveAPodPending(t *testing.T) {
	for seed := range *seeds / 4 {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			w := newWorld(seed, []int{10, 140}[seed%5/4])
			w.sample = nil
			for _, a := range w.apps {
				a.max = nil
			}
			b := newTwins(t, w, fmt.Sprint("shortlist: ", 1+seed%3*8))
			for range 2 * len(w.nodes) {
				pod := w.newPod()
				delete(pod.Annotations, "plimsoll.dev/wait")
				fixture.Requests(1000, 0)(pod)
				pod.Spec.Containers[0].Ports = []v1.ContainerPort{{HostPort: 80}}
				theirs, err := b.stock.Decide(t.Context(), pod)
				check(t, err)
				if ours := b.place(pod); (ours.Node == "") != (theirs.Node == "") {
					t.Fatalf("%s got %q from stock, and %q from Plimsoll: %v", pod.Name, theirs.Node, ours.Node, ours.Refusal)
				}
			}
		})
	}
}
