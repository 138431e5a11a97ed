package standin

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/events"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// These cover what takes minutes on a cluster. test/autoscalers has the rest.

var start = time.Unix(1_800_000_000, 0)

func newController(t *testing.T, most int32) (*Controller, *events.FakeRecorder) {
	t.Helper()
	a, err := args.Decode(nil)
	if err != nil {
		t.Fatal(err)
	}
	factory := informers.NewSharedInformerFactory(nil, 0)
	config := Config{Resolver: podinfo.NewListers(factory).Resolver, ScaleUp: args.ScaleUp{Autoscaler: args.ClusterAutoscaler, MaxStandIns: most}, Settings: &a.Settings}
	recorder := events.NewFakeRecorder(10)
	return New(config, nil, factory, recorder), recorder
}

func needOf(name string, annotations map[string]string) Need {
	pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), Annotations: annotations}}
	need := Need{Pod: pod, Since: start, Tried: start, Allowed: func() []*v1.Node { return nil }}
	need.Rules, _ = podinfo.Rules(pod, nil)
	need.Rules.ChoosePool(&need.Choice)
	return need
}

func (c *Controller) requestsAt(after time.Duration, nodes []*v1.Node, needs ...Need) []request {
	requests, _ := c.plan(needs, nodes, nil, start.Add(after).UnixMilli())
	return requests
}

func nodeWith(key, value string) *v1.Node {
	return &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: value, UID: types.UID(value), Labels: map[string]string{key: value}}}
}

func (r request) takes(node *v1.Node) bool {
	return podinfo.Selects(r.group.onlyNew.nodeSelector())(node)
}

func TestAnyPoolWillDoAfterTwoMinutesUnlessThePodWaits(t *testing.T) {
	for _, c := range []struct {
		after        time.Duration
		waits, widen bool
	}{{119 * time.Second, false, false}, {120 * time.Second, false, true}, {time.Hour, true, false}} {
		controller, _ := newController(t, 1)
		need := needOf("web", map[string]string{"plimsoll.dev/split": "spot=9,on-demand=1"})
		need.Waits = c.waits
		r := controller.requestsAt(c.after, nil, need)[0]
		for _, label := range podinfo.CapacityLabels {
			if !r.takes(nodeWith(label.Key, label.SpotValues[0])) {
				t.Errorf("%+v: a node that is spot by %s does not take the stand-in", c, label.Key)
			}
		}
		if got := r.takes(nodeWith(karpenterCapacityType, "on-demand")); got != c.widen {
			t.Errorf("%+v: an on-demand node takes the stand-in: %t", c, got)
		}
	}
}

func TestAPodThatNewNodesKeepRefusingBacksOff(t *testing.T) {
	controller, recorder := newController(t, 1)
	need := needOf("web", nil)
	var nodes []*v1.Node
	for round, want := range []int{1, 1, 0} {
		after := time.Duration(3*round+1) * time.Minute
		node := nodeWith(v1.LabelHostname, fmt.Sprint("new-", round))
		node.CreationTimestamp = metav1.NewTime(start.Add(after))
		controller.watch.podChanged(nil, &v1.Pod{Spec: v1.PodSpec{NodeName: node.Name}}, false)
		nodes = append(nodes, node)
		if got := len(controller.requestsAt(after, nodes, need)); got != want {
			t.Fatalf("%d stand-ins after %d new nodes, want %d", got, len(nodes), want)
		}
	}
	if resting, rested := controller.requestsAt(16*time.Minute, nodes, need), controller.requestsAt(17*time.Minute, nodes, need); len(resting) != 0 || len(rested) != 1 {
		t.Errorf("%d stand-ins 9 minutes later and %d after 10, want 0 and 1", len(resting), len(rested))
	}
	if len(recorder.Events) != 1 || !strings.Contains(<-recorder.Events, "StandInFailed") {
		t.Error("want one StandInFailed event")
	}
}

func TestTheCapFavoursPriorityThenAge(t *testing.T) {
	controller, _ := newController(t, 2)
	urgent, old, running, pinned := needOf("urgent", nil), needOf("old", nil), needOf("running", nil), needOf("pinned",
		map[string]string{"plimsoll.dev/split-by": v1.LabelHostname, "plimsoll.dev/split": "node-1=1"})
	urgent.Pod.Spec.Priority, pinned.Pod.Spec.Priority, running.Pod.Spec.Priority = new(int32(1)), new(int32(2)), new(int32(3))
	old.Since, running.Pod.Spec.NodeName = start.Add(-time.Second), "node-1"
	got := namesOf(controller.requestsAt(0, nil, running, needOf("a-young", nil), old, pinned, urgent))
	if want := []string{"urgent", "old"}; !slices.Equal(got, want) {
		t.Errorf("stand-ins for %v, want %v", got, want)
	}
}

func namesOf(requests []request) (names []string) {
	for _, r := range requests {
		names = append(names, r.pod.Name)
	}
	return names
}

func replicasOf(namespace, workload string, count int, priority int32) (needs []Need) {
	for i := range count {
		need := needOf(fmt.Sprint(workload, i), nil)
		need.Pod.Namespace, need.Pod.Spec.Priority = namespace, &priority
		need.Pod.OwnerReferences = []metav1.OwnerReference{{UID: types.UID(workload), Controller: new(true)}}
		needs = append(needs, need)
	}
	return needs
}

func TestPodsThatNoNodeComesForDoNotUseUpTheCap(t *testing.T) {
	controller, _ := newController(t, 4)
	needs := slices.Concat(replicasOf("a", "typo", 9, 1), replicasOf("a", "api", 9, 1), replicasOf("b", "web", 9, 0))
	if got, want := namesOf(controller.requestsAt(0, nil, needs...)), []string{"api0", "web0", "typo0", "web1"}; !slices.Equal(got, want) {
		t.Errorf("stand-ins for %v, want %v", got, want)
	}

	controller, _ = newController(t, 1)
	needs = slices.Concat(replicasOf("a", "typo", 9, 1), replicasOf("a", "web", 1, 0))
	for i, want := range []string{"typo0", "typo0", "web0", "web0", "typo0"} {
		after := time.Duration(i) * 8 * time.Minute
		if got := namesOf(controller.requestsAt(after, nil, needs...)); !slices.Equal(got, []string{want}) {
			t.Errorf("after %v, stand-ins for %v, want %s", after, got, want)
		}
	}
}

func TestOnlyAPodThatPreemptionHasPassedOverNeedsANode(t *testing.T) {
	unschedulable := []v1.PodCondition{{Type: v1.PodScheduled, Status: v1.ConditionFalse}}
	for name, c := range map[string]struct {
		status v1.PodStatus
		needs  int
	}{
		"held":           {v1.PodStatus{Conditions: unschedulable}, 1},
		"nominated":      {v1.PodStatus{Conditions: unschedulable, NominatedNodeName: "node-1"}, 0},
		"in its attempt": {v1.PodStatus{}, 0},
	} {
		controller, _ := newController(t, 1)
		need := needOf("web", nil)
		current := need.Pod.DeepCopy()
		current.Status = c.status
		if err := controller.informers.Pods().Informer().GetStore().Add(current); err != nil {
			t.Fatal(err)
		}
		if got := len(controller.refresh([]Need{need})); got != c.needs {
			t.Errorf("%s: %d needs, want %d", name, got, c.needs)
		}
	}
}

func TestSpotIsAskedForAsTheNodesSpellIt(t *testing.T) {
	controller, _ := newController(t, 1)
	need := needOf("web", map[string]string{"plimsoll.dev/split": "spot=1"})
	// With these, not every platform's label has room among the terms.
	terms := slices.Repeat([]v1.NodeSelectorTerm{{MatchExpressions: term{requirement("retired", v1.NodeSelectorOpDoesNotExist)}}}, 20)
	need.Pod.Spec.Affinity = &v1.Affinity{NodeAffinity: &v1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &v1.NodeSelector{NodeSelectorTerms: terms}}}
	for key, value := range map[string]string{"spotinst.io/node-lifecycle": "Spot", "cluster.x-k8s.io/interruptible": ""} {
		if node := nodeWith(key, value); !controller.requestsAt(0, []*v1.Node{node}, need)[0].takes(node) {
			t.Errorf("a new node with %s=%s does not take the stand-in", key, value)
		}
	}
}

func TestAnEmptyPoolIsAskedForAsItsNamespaceSpellsIt(t *testing.T) {
	controller, _ := newController(t, 1)
	defaults := map[string]string{"plimsoll.dev/split-by": "size", "plimsoll.dev/split": "Standard_D4s=1"}
	if err := controller.informers.Namespaces().Informer().GetStore().Add(&v1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop", Annotations: defaults}}); err != nil {
		t.Fatal(err)
	}
	need := needOf("web", defaults)
	need.Pod.Namespace, need.Pod.Annotations = "shop", nil
	if !controller.requestsAt(0, nil, need)[0].takes(nodeWith("size", "Standard_D4s")) {
		t.Error("a new node of the pool does not take the stand-in")
	}
}

func TestReplicasThatCannotShareANodeAskForOneEach(t *testing.T) {
	shunning := func(app string) *v1.Affinity {
		return &v1.Affinity{PodAntiAffinity: &v1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []v1.PodAffinityTerm{{
			LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}, TopologyKey: v1.LabelHostname,
		}}}}
	}
	for name, c := range map[string]struct {
		spec  v1.PodSpec
		apart bool
	}{
		"away from itself": {v1.PodSpec{Affinity: shunning("web")}, true},
		"away from others": {v1.PodSpec{Affinity: shunning("db")}, false},
		"a host port":      {v1.PodSpec{Containers: []v1.Container{{Ports: []v1.ContainerPort{{HostPort: 80}}}}}, true},
	} {
		pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "web"}}, Spec: c.spec}
		standIn := new(Config).newStandIn(pod, cshim.Amounts{}, anyNode())
		if got := onePerNode(standIn); got != c.apart {
			t.Errorf("%s: the stand-ins keep apart: %t", name, got)
		}
	}
}
