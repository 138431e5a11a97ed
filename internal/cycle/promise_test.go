package cycle_test

// Never worse than stock: on random clusters, every hold and every eviction must rest on evidence.

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/internal/simulate/offline"
	"plimsoll.dev/plimsoll/test/fixture"
	"plimsoll.dev/plimsoll/test/harness"
)

// kind is pods that are alike. Different kinds share namespaces, owners, names and labels.
type kind struct {
	template *v1.Pod
	start    int64 // what each uses during its warm-up
	pods     []*v1.Pod
}

// messyCluster knows what its pods really use.
type messyCluster struct {
	twins
	fixture.Dice
	nodes   []*v1.Node
	kinds   []*kind
	uses    map[types.UID]int64
	outside map[string]int64 // what each node uses apart from its pods; negative if it has no figure
	made    int
}

func newMessyCluster(t *testing.T, seed int) *messyCluster {
	c := &messyCluster{Dice: fixture.NewDice(seed), uses: map[types.UID]int64{}, outside: map[string]int64{}}
	c.twins = twins{t: t, ours: plimsoll(t, "{}"), stock: stockScheduler(t)}
	for i := range 1 + c.IntN(4) {
		c.nodes = append(c.nodes, fixture.Node(fmt.Sprint("n", i), 64, 16*gi<<c.IntN(2), nil))
		c.outside[c.nodes[i].Name] = fixture.Pick(c.Dice, 0, gi, 3*gi, 6*gi, 6*gi, 9*gi, 9*gi, -1)
		c.add(c.nodes[i])
	}
	for i := range 8 {
		c.kinds = append(c.kinds, c.newKind(i))
	}
	started := c.ours.Now
	for range 5 * len(c.nodes) {
		k, node := fixture.Pick(c.Dice, c.kinds...), fixture.Pick(c.Dice, c.nodes...)
		pod := fixture.With(c.newPod(k), fixture.On(node.Name), fixture.Started(started))
		if c.OneIn(6) { // a typo
			fixture.Note("expected-memory", fixture.Pick(c.Dice, "600Gi", "12Gi"))(pod)
		}
		if c.uses[pod.UID] = k.start; c.OneIn(8) { // it never starts
			pod.Status.ContainerStatuses, c.uses[pod.UID] = nil, 0
		}
		k.pods = append(k.pods, pod)
		c.add(pod)
	}
	c.sampleAt(started.Add(time.Minute), 0)
	c.sampleAt(started.Add(2*time.Minute), 0)
	for _, pod := range c.bound() {
		if c.uses[pod.UID] > 0 && c.OneIn(3) { // a leak
			c.uses[pod.UID] += c.Int64N(6*1024) * mi
		}
	}
	c.sampleAt(started.Add(10*time.Minute), 0)
	c.sampleAt(started.Add(11*time.Minute), 6)
	return c
}

func (c *messyCluster) newKind(i int) *kind {
	pod := fixture.Pod("", fixture.Requests(100, c.Int64N(4)*512*mi), fixture.Label("app", "shared"))
	pod.Namespace, pod.Spec.Containers[0].Image = []string{"default", "other"}[i%2], fmt.Sprint("image", i)
	fixture.Pick(c.Dice, fixture.Of(fmt.Sprint("app", i/2), "1"), fixture.Owner("StatefulSet", fmt.Sprint("app", i/2)), fixture.Owner("Workflow", "shared"),
		fixture.Owner("Job", "shared"), fixture.Note("group", "shared"), func(*v1.Pod) {})(pod)
	return &kind{template: pod, start: (1 + c.Int64N(3*1024)) * mi}
}

func (c *messyCluster) newPod(k *kind) *v1.Pod {
	pod := k.template.DeepCopy()
	c.made++
	pod.Name, pod.UID = fmt.Sprint("p", c.made), types.UID(fmt.Sprint("p", c.made))
	return pod
}

func (c *messyCluster) bound() (pods []*v1.Pod) {
	for _, k := range c.kinds {
		pods = append(pods, k.pods...)
	}
	return pods
}

func (c *messyCluster) sampleAt(at time.Time, missingOneIn int) {
	c.ours.Now = at
	sample := fixture.Sample(at, c.nodes, c.bound(), func(pod *v1.Pod) int64 { return c.uses[pod.UID] })
	for _, pod := range c.bound() {
		if c.uses[pod.UID] == 0 || missingOneIn > 0 && c.OneIn(missingOneIn) {
			delete(sample.Pods, types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name})
		}
	}
	for name, outside := range c.outside {
		figure := sample.Nodes[name]
		figure.MemoryBytes += outside
		if sample.Nodes[name] = figure; outside < 0 {
			delete(sample.Nodes, name)
		}
	}
	c.ours.Plimsoll.TakeSample(sample)
}

// evidence is what the promise lets a pod be held for, and the most that it lets it evict for.
func (c *messyCluster) evidence(pod *v1.Pod, k *kind) (toHold, toEvict int64) {
	if declared := declaredBy(pod); declared > 0 {
		return declared, declared
	}
	var warm []int64
	for _, like := range k.pods {
		if c.uses[like.UID] > 0 {
			warm = append(warm, c.uses[like.UID])
		}
	}
	if slices.Sort(warm); len(warm) == 0 {
		return cmp.Or(requestOf(pod), 200*mi), requestOf(pod)
	}
	return max(requestOf(pod), warm[(len(warm)-1)/2]), max(requestOf(pod), k.start)
}

// passesLine says whether a node with these pods would really pass its line with so much more.
func (c *messyCluster) passesLine(info fwk.NodeInfo, more int64) bool {
	used := c.outside[info.Node().Name]
	if used < 0 {
		return false
	}
	for _, pod := range info.GetPods() {
		used += cmp.Or(c.uses[pod.GetPod().UID], requestOf(pod.GetPod()))
	}
	return 100*(used+more) > 85*sizeOf(info.Node())
}

// victims does as DefaultPreemption does: it takes all the pods away, and gives back each that it can.
func victims(t *testing.T, s *harness.Scheduler, state fwk.CycleState, pod *v1.Pod, info fwk.NodeInfo) (evicted []fwk.PodInfo, left fwk.NodeInfo) {
	left, state = info.Snapshot(), state.Clone()
	for _, other := range info.GetPods() {
		check(t, left.RemovePod(klog.Background(), other.GetPod()))
	}
	if !s.Framework().RunFilterPlugins(t.Context(), state, pod, left).IsSuccess() {
		return nil, nil
	}
	for _, other := range info.GetPods() {
		if left.AddPodInfo(other); !s.Framework().RunFilterPlugins(t.Context(), state, pod, left).IsSuccess() {
			check(t, left.RemovePod(klog.Background(), other.GetPod()))
			evicted = append(evicted, other)
		}
	}
	return evicted, left
}

func (c *messyCluster) checkPreemption(d *offline.Decision, stock *offline.Survey, size int64) (evictions int) {
	t := c.t
	nodes, err := c.ours.Nodes(t.Context())
	check(t, err)
	for _, info := range nodes {
		if d.Refusal.Diagnosis.NodeToStatus.Get(info.Node().Name).Code() != fwk.Unschedulable {
			continue
		}
		evicted, left := victims(t, c.ours, d.State, d.Pod, info)
		if len(evicted) > 0 && slices.ContainsFunc(stock.Feasible, func(other fwk.NodeInfo) bool { return !c.passesLine(other, size) }) {
			t.Errorf("%s would evict from %s, though a node has room for its %dMi", d.Pod.Name, info.Node().Name, size/mi)
		}
		for _, victim := range evicted {
			with := left.Snapshot()
			with.AddPodInfo(victim)
			if c.stock.Framework().RunFilterPlugins(t.Context(), stock.State, d.Pod, with).IsSuccess() && !c.passesLine(with, size) {
				t.Errorf("%s would evict %s, which is not in the way of its %dMi", d.Pod.Name, victim.GetPod().Name, size/mi)
			}
		}
		evictions += len(evicted)
	}
	return evictions
}

func heldSince(at time.Time) fixture.Change {
	return func(pod *v1.Pod) {
		pod.Status.Conditions = []v1.PodCondition{{
			Type: v1.PodScheduled, Status: v1.ConditionFalse, Message: "Plimsoll holds the pod at the line, since " + at.Format(time.RFC3339) + ".",
		}}
	}
}

func TestNoHoldOrEvictionWithoutEvidence(t *testing.T) {
	holds, evictions, ran := 0, 0, 0
	for seed := range 3 * *seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			ran++
			c := newMessyCluster(t, seed)
			for _, k := range slices.Concat(c.kinds, c.kinds) {
				pod := c.newPod(k)
				if c.OneIn(5) {
					fixture.Note("expected-memory", fixture.Pick(c.Dice, "4Gi", "600Gi"))(pod)
				}
				toHold, toEvict := c.evidence(pod, k)
				if c.OneIn(3) {
					heldSince(fixture.LongAgo)(pod)
					toHold = cmp.Or(toEvict, toHold)
				}
				stock, err := c.stock.Survey(t.Context(), pod)
				check(t, err)
				d, err := c.ours.Decide(t.Context(), pod)
				if check(t, err); d.Node != "" {
					continue
				}
				for _, info := range stock.Feasible {
					if holds++; !c.passesLine(info, toHold) {
						t.Errorf("%s is held, though %s has room for its %dMi: %v", pod.Name, info.Node().Name, toHold/mi, d.Refusal)
					}
				}
				evictions += c.checkPreemption(d, stock, toEvict)
			}
		})
	}
	if ran == 3**seeds && (holds == 0 || evictions == 0) {
		t.Errorf("there were %d holds and %d evictions, so nothing was proven of one of them", holds, evictions)
	}
}

// clusterUsing makes nodes of 100Gi that use so many Gi outside their pods.
func clusterUsing(t *testing.T, s *harness.Scheduler, used []int64, pods map[*v1.Pod]int64) {
	var nodes []*v1.Node
	for i := range used {
		nodes = append(nodes, fixture.Node(fmt.Sprint("n", i), 100, 100*gi, nil))
	}
	var bound []*v1.Pod
	for pod := range pods {
		bound = append(bound, pod)
	}
	check(t, harness.Add(s, nodes))
	check(t, harness.Add(s, bound))
	sample := fixture.Sample(s.Now, nodes, bound, func(pod *v1.Pod) int64 { return pods[pod] * gi })
	for i, node := range nodes {
		figure := sample.Nodes[node.Name]
		figure.MemoryBytes += used[i] * gi
		sample.Nodes[node.Name] = figure
	}
	s.Plimsoll.TakeSample(sample)
}

func TestAWarmNodeCostsTheOtherScoresNoSayOnTheCoolOnes(t *testing.T) {
	s := plimsoll(t, "shortlist: 3")
	clusterUsing(t, s, append(slices.Repeat([]int64{10, 69}, 20), 71), nil)
	d, err := s.Decide(t.Context(), fixture.Pod("plain"))
	if check(t, err); len(contenders(d)) != 40 || slices.Contains(contenders(d), "n40") {
		t.Errorf("the vote was among %q, want all but n40", contenders(d))
	}
}

func TestPreemptionFindsTheOneEvictionThatLeavesAnHonestNode(t *testing.T) {
	onNode := func(name string, request int64) *v1.Pod {
		return fixture.Pod(name, fixture.On("n0"), fixture.Requests(1, request*gi), fixture.Started(fixture.LongAgo))
	}
	s := plimsoll(t, "{}")
	// With both gone it is at 90 and requests 20. With the idle one back it is at 91 and requests 90.
	clusterUsing(t, s, []int64{70}, map[*v1.Pod]int64{onNode("idle", 70): 1, onNode("hog", 1): 20})
	d, err := s.Decide(t.Context(), fixture.Pod("urgent", fixture.Requests(1, 20*gi)))
	check(t, err)
	nodes, err := s.Nodes(t.Context())
	check(t, err)
	if evicted, _ := victims(t, s, d.State, d.Pod, nodes[0]); len(evicted) != 1 || evicted[0].GetPod().Name != "hog" {
		t.Errorf("%d pods would be evicted, want the hog alone", len(evicted))
	}
}

func TestThePluginNeedNotFilterLastNorHavePreFilter(t *testing.T) {
	for _, plugins := range []string{
		"{filter: {enabled: [{name: Plimsoll}]}, score: {enabled: [{name: Plimsoll}]}}",
		"{multiPoint: {enabled: [{name: Plimsoll}]}, filter: {enabled: [{name: Plimsoll}]}}",
	} {
		t.Run(plugins, func(t *testing.T) {
			parsed, err := offline.ParseConfig([]byte("apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\nprofiles: [{plugins: " + plugins + "}]"))
			check(t, err)
			s, err := harness.WithProfile(t.Context(), parsed.Profiles[0], "{}")
			check(t, err)
			clusterUsing(t, s, []int64{90, 50, 10, 75}, nil)
			on := func(node string) fixture.Change {
				return func(pod *v1.Pod) { pod.Spec.NodeSelector = map[string]string{host: node} }
			}
			for _, test := range []struct {
				pod  *v1.Pod
				node string
				held bool
			}{
				{fixture.Pod("by-use"), "n2", false},
				{fixture.Pod("by-preference", fixture.Prefers(1, host, "n0", "n3")), "n3", false},
				{fixture.Pod("over-the-line", on("n0")), "", true},
				{fixture.Pod("no-such-node", on("none")), "", false},
			} {
				d, err := s.Place(t.Context(), test.pod)
				if check(t, err); d.Node != test.node || (s.Plimsoll.Pending.Get(test.pod.UID) != nil) != test.held {
					t.Errorf("%s went to %q, want %q and held %t: %v", test.pod.Name, d.Node, test.node, test.held, d.Refusal)
				}
			}
		})
	}
}

func TestAnEmptySpreadSelectorCountsNoPod(t *testing.T) {
	s := plimsoll(t, "{}")
	clusterUsing(t, s, []int64{0, 0}, map[*v1.Pod]int64{fixture.Pod("other", fixture.On("n0")): 1})
	pod := fixture.Pod("new", fixture.Spreads("", host, v1.ScheduleAnyway))
	pod.Spec.TopologySpreadConstraints[0].LabelSelector.MatchLabels = nil
	d, err := s.Decide(t.Context(), pod)
	if check(t, err); len(contenders(d)) != 2 {
		t.Errorf("the vote was among %q, want both nodes", contenders(d))
	}
}
