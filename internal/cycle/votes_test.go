package cycle_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"plimsoll.dev/plimsoll/internal/cycle"
	"plimsoll.dev/plimsoll/internal/simulate/offline"
	"plimsoll.dev/plimsoll/plugin"
	"plimsoll.dev/plimsoll/test/fixture"
	"plimsoll.dev/plimsoll/test/harness"
)

const (
	resourceScores = "{name: NodeResourcesFit}, {name: NodeResourcesBalancedAllocation}"
	fourScores     = resourceScores + ", {name: PodTopologySpread}, {name: InterPodAffinity}"
	bothVotes      = "{name: Plimsoll, args: {votes: {podTopologySpread: 2, interPodAffinity: 2}}}"
)

func parseProfile(t *testing.T, text string) config.KubeSchedulerProfile {
	t.Helper()
	parsed, err := offline.ParseConfig(fmt.Appendf(nil, "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\nprofiles: [%s]", text))
	check(t, err)
	return parsed.Profiles[0]
}

// profileWith enables Plimsoll at a weight, with some stock scores off.
func profileWith(t *testing.T, weight int, disabled, pluginConfig, arguments string) *harness.Scheduler {
	t.Helper()
	s, err := harness.WithProfile(t.Context(), parseProfile(t, fmt.Sprintf(
		"{plugins: {multiPoint: {enabled: [{name: Plimsoll, weight: %d}]}, preScore: {disabled: [%s]}, score: {disabled: [%[2]s]}}, pluginConfig: [%s]}",
		weight, disabled, pluginConfig)), arguments)
	check(t, err)
	return s
}

// released is the profile that was recommended before Plimsoll cast any vote.
func released(t *testing.T, arguments string) *harness.Scheduler {
	return profileWith(t, 2, resourceScores, "", arguments)
}

var stockConfigs = []string{
	"{name: InterPodAffinity, args: {}}",
	"{name: InterPodAffinity, args: {hardPodAffinityWeight: 70}}",
	"{name: InterPodAffinity, args: {ignorePreferredTermsOfExistingPods: true}}",
	"{name: PodTopologySpread, args: {defaultingType: List}}",
	`{name: PodTopologySpread, args: {defaultingType: List, defaultConstraints: [
		{topologyKey: pool, maxSkew: 2, whenUnsatisfiable: ScheduleAnyway, nodeTaintsPolicy: Honor},
		{topologyKey: kubernetes.io/hostname, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}]}}`,
}

// addOwners gives some apps what the default spread finds their pods by.
func (b twins) addOwners() {
	for _, a := range b.apps {
		meta := metav1.ObjectMeta{Namespace: a.namespace, Name: a.name}
		if b.OneIn(3) {
			b.add(&v1.Service{ObjectMeta: meta, Spec: v1.ServiceSpec{Selector: map[string]string{"app": a.name}}})
		}
		b.add(&appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{Selector: fixture.Selects(a.name)}})
		meta.Name += "-new"
		b.add(&appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": a.name, revision: "new"}},
		}})
	}
}

// voter is newPod, with more of what only the two votes read.
func (w *world) voter() *v1.Pod {
	pod := w.newPod()
	if w.OneIn(2) {
		pod.Spec.TopologySpreadConstraints = nil
	}
	for i := range pod.Spec.TopologySpreadConstraints {
		rule := &pod.Spec.TopologySpreadConstraints[i]
		rule.LabelSelector = fixture.Pick(w.Dice, rule.LabelSelector, rule.LabelSelector, rule.LabelSelector, nil, &metav1.LabelSelector{})
	}
	if w.OneIn(4) {
		fixture.Seeks(1+w.Int32N(100), v1.PodAffinityTerm{TopologyKey: fixture.Pick(w.Dice, pool, "made-up"), LabelSelector: &metav1.LabelSelector{}})(pod)
		pod.Spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution = []v1.PodAffinityTerm{w.podTerm(w.appOf(pod))}
	}
	return pod
}

func pointsOf(scores fwk.NodePluginScores, plugin string) int64 {
	if i := slices.IndexFunc(scores.Scores, func(score fwk.PluginScore) bool { return score.Name == plugin }); i >= 0 {
		return scores.Scores[i].Score
	}
	return 0
}

// scoreSome scores the nodes that are chosen, whether or not the pod fits them.
func scoreSome(t *testing.T, s *harness.Scheduler, pod *v1.Pod, chosen map[string]bool) ([]fwk.NodePluginScores, *cycle.Explanation) {
	survey, err := s.Survey(t.Context(), pod)
	check(t, err)
	nodes, err := s.Nodes(t.Context())
	check(t, err)
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(info fwk.NodeInfo) bool { return !chosen[info.Node().Name] })
	slices.SortFunc(nodes, func(a, b fwk.NodeInfo) int { return cmp.Compare(a.Node().Name, b.Node().Name) })
	scores, err := s.Score(t.Context(), survey, nodes)
	check(t, err)
	return scores, cycle.Explain(survey.State)
}

func TestEachVoteIsUpstreamsToWithinOnePoint(t *testing.T) {
	const weight = 2
	between := map[string]int{} // votes that were neither the least nor the most
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			w, stockConfig := newWorld(seed, 3+seed*7%60), stockConfigs[seed%len(stockConfigs)]
			w.nodes[0].Labels[zone] = ""
			delete(w.nodes[1].Labels, host)
			stock, err := offline.New(t.Context(), offline.Options{Profile: parseProfile(t, "{pluginConfig: ["+stockConfig+"]}")})
			check(t, err)
			b := twinsOf(t, w, profileWith(t, 6, fourScores, bothVotes+", "+stockConfig, ""), &harness.Scheduler{Scheduler: stock})
			b.addOwners()
			for step := range 80 {
				pod, chosen, all := b.voter(), map[string]bool{}, b.OneIn(2)
				for _, node := range b.nodes {
					chosen[node.Name] = all || b.OneIn(2)
				}
				want, _ := scoreSome(t, b.stock, pod, chosen)
				got, details := scoreSome(t, b.ours, pod, chosen)
				for i, theirs := range want {
					own, spread, affinity := details.Votes(theirs.Name)
					for name, ours := range map[string]int64{names.PodTopologySpread: spread, names.InterPodAffinity: affinity} {
						if off := ours - pointsOf(theirs, name); off < -weight || off > weight {
							t.Fatalf("pod %d on %s: the vote of %s is %d, and upstream's %d", step, theirs.Name, name, ours, pointsOf(theirs, name))
						}
						if ours > 0 && ours < 100*weight {
							between[name]++
						}
					}
					if off := pointsOf(got[i], plugin.Name) - own - spread - affinity; off <= -3*weight || off >= 3*weight {
						t.Fatalf("pod %d on %s: the score is %d off the sum of its votes", step, theirs.Name, off)
					}
				}
				b.pods = append(b.pods, fixture.With(pod, fixture.On(fixture.Pick(b.Dice, b.nodes...).Name)))
				b.add(b.pods[len(b.pods)-1])
				b.drift(step)
			}
		})
	}
	if between[names.PodTopologySpread] == 0 || between[names.InterPodAffinity] == 0 {
		t.Errorf("the clusters left a vote with nothing to weigh: %v", between)
	}
}

// twoNodes has a replica of web on the first, and returns by how much each plugin prefers the second for the next.
// One more, on a third node, makes the workload apart already.
func twoNodes(t *testing.T, s *harness.Scheduler) map[string]int64 {
	check(t, s.Add(fixture.Node("a", 8, 32*gi, nil), fixture.Node("b", 8, 32*gi, nil), replicaSet("web"),
		fixture.Pod("web-0", fixture.Of("web", "1"), fixture.On("a"), fixture.Avoids(1, fixture.Beside("web", host))),
		fixture.Pod("other", fixture.On("b")), fixture.Node("c", 8, 32*gi, nil), fixture.Pod("web-2", fixture.Of("web", "1"), fixture.On("c"))))
	scores, leads := scoreAll(t, s, fixture.Pod("web-1", fixture.Of("web", "1"))), map[string]int64{}
	for _, name := range []string{plugin.Name, names.PodTopologySpread, names.InterPodAffinity} {
		leads[name] = pointsOf(scores["b"], name) - pointsOf(scores["a"], name)
	}
	return leads
}

func replicaSet(app string) *appsv1.ReplicaSet {
	return &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: app + "-1"}, Spec: appsv1.ReplicaSetSpec{Selector: fixture.Selects(app)}}
}

func TestAVoteIsCountedOnceAndOnlyWhereTheProfileHasIt(t *testing.T) {
	stock := twoNodes(t, stockScheduler(t))
	both := stock[names.PodTopologySpread] + stock[names.InterPodAffinity]
	for name, test := range map[string]struct {
		scheduler *harness.Scheduler
		lead      int64
	}{
		"recommended":                 {plimsoll(t, ""), both},
		"recommended, observing":      {plimsoll(t, "mode: Observe"), both},
		"released":                    {released(t, ""), both},
		"released, observing":         {released(t, "mode: Observe"), both},
		"votes beside the stock ones": {profileWith(t, 6, resourceScores, bothVotes, ""), both},
		"votes beside one stock one":  {profileWith(t, 6, resourceScores+", {name: InterPodAffinity}", bothVotes, ""), both},
		"both turned off on purpose":  {profileWith(t, 2, fourScores, "", ""), 0},
	} {
		var lead int64
		for _, points := range twoNodes(t, test.scheduler) {
			lead += points
		}
		if off := lead - test.lead; both < 200 || off < -10 || off > 10 {
			t.Errorf("%s: the node with no replica leads by %d, want %d", name, lead, test.lead)
		}
	}
}

// largeCluster has 300 nodes, of which the first 40 are the largest and so have the best capacity ratio.
func largeCluster(t *testing.T, s *harness.Scheduler, change func(int, *v1.Node)) {
	for i := range 300 {
		node := fixture.Node(fmt.Sprint("n", i), 64, 60*gi, map[string]string{zone: "abc"[i%3:][:1]})
		if i < 40 {
			node.Status.Allocatable[v1.ResourceMemory] = fixture.Amounts(0, 640*gi)[v1.ResourceMemory]
		}
		change(i, node)
		check(t, s.Add(node))
	}
	check(t, s.Add(replicaSet("web")))
}

func TestAShortlistForAPlainPodKeepsTheDefaultSpread(t *testing.T) {
	for alwaysVotes, scored := range map[bool]int{false: 0, true: 32} {
		s, used := plimsoll(t, ""), map[string]int{}
		s.Plimsoll.AlwaysVotes = alwaysVotes
		largeCluster(t, s, func(int, *v1.Node) {})
		for i := range 120 {
			decision, err := s.Place(t.Context(), fixture.Pod(fmt.Sprint("web-", i), fixture.Of("web", "1"), fixture.Requests(100, gi)))
			check(t, err)
			if used[decision.Node]++; len(decision.Scores) != scored || used[decision.Node] > 1 {
				t.Fatalf("replica %d is number %d on %s, of %d nodes that were scored", i, used[decision.Node], decision.Node, len(decision.Scores))
			}
		}
	}
}

func TestAShortlistForAPlainPodLeavesImageLocalityItsSay(t *testing.T) {
	s := plimsoll(t, "")
	largeCluster(t, s, func(i int, node *v1.Node) {
		if i >= 150 {
			node.Status.Images = []v1.ContainerImage{{Names: []string{"example.test:5000/model:latest"}, SizeBytes: 2 * gi}}
		}
	})
	pod := fixture.Pod("model", fixture.Requests(100, 4*gi))
	pod.Spec.Containers[0].Image = "example.test:5000/model"
	decision, err := s.Decide(t.Context(), pod)
	check(t, err)
	if best := slices.MaxFunc(decision.Scores, func(a, b fwk.NodePluginScores) int { return cmp.Compare(a.TotalScore, b.TotalScore) }); pointsOf(best, names.ImageLocality) == 0 {
		t.Errorf("the pod went to %s, which lacks its image", best.Name)
	}
}

func TestAPlainPodKeepsTheSchedulersSampleWhereAScoreIsNotKnown(t *testing.T) {
	const added = `{name: NodeAffinity, args: {addedAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [
		{weight: 1, preference: {matchExpressions: [{key: pool, operator: Exists}]}}]}}}`
	for name, s := range map[string]*harness.Scheduler{
		"released":         released(t, ""),
		"a resource score": profileWith(t, 6, "{name: NodeResourcesFit}, {name: PodTopologySpread}, {name: InterPodAffinity}", bothVotes, ""),
		"addedAffinity":    profileWith(t, 6, fourScores, bothVotes+", "+added, ""),
		"Weighted":         plimsoll(t, "preferences: Weighted"),
		"Observe":          plimsoll(t, "mode: Observe"),
	} {
		largeCluster(t, s, func(int, *v1.Node) {})
		decision, err := s.Decide(t.Context(), fixture.Pod("plain"))
		if check(t, err); len(decision.Scores) < 100 {
			t.Errorf("%s: only %d nodes were scored", name, len(decision.Scores))
		}
	}
}
