package cycle_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"plimsoll.dev/plimsoll/internal/simulate/offline"
	"plimsoll.dev/plimsoll/plugin"
	"plimsoll.dev/plimsoll/test/fixture"
	"plimsoll.dev/plimsoll/test/harness"
)

// largest is the most of each resource that a node has.
var largest = []struct {
	name   v1.ResourceName
	amount int64
}{{"memory", 4096 * gi}, {"cpu", 400_000}, {"ephemeral-storage", 9000 * gi}, {"nvidia.com/gpu", 16}, {"hugepages-2Mi", 64 * gi}}

// someOf leaves some resources out, and takes up to a fraction of the largest of each other one.
func someOf(dice fixture.Dice, absentOneIn int, fraction int64) v1.ResourceList {
	list := v1.ResourceList{}
	for _, r := range largest {
		amount := resource.NewQuantity(dice.Int64N(r.amount/fraction+1), resource.DecimalSI)
		if r.name == v1.ResourceCPU {
			amount.SetMilli(amount.Value())
		}
		if !dice.OneIn(absentOneIn) {
			list[r.name] = *amount
		}
	}
	return list
}

func podOfAnySize(dice fixture.Dice, name string) *v1.Pod {
	pod := fixture.Pod(name)
	container := func() v1.Container {
		return v1.Container{Resources: v1.ResourceRequirements{Requests: someOf(dice, 3, 12)}}
	}
	pod.Spec.Containers = []v1.Container{container(), container()}[:1+dice.IntN(2)]
	if dice.OneIn(3) {
		pod.Spec.InitContainers = []v1.Container{container()}
		pod.Spec.InitContainers[0].RestartPolicy = fixture.Pick(dice, nil, new(v1.ContainerRestartPolicyAlways))
	}
	if dice.OneIn(4) {
		pod.Spec.Overhead = fixture.Amounts(dice.Int64N(500), dice.Int64N(gi))
	}
	return pod
}

func randomRatio(t *testing.T, dice fixture.Dice) (resources, shape []byte) {
	var weights, points []map[string]any
	for _, i := range dice.Perm(len(largest))[:1+dice.IntN(len(largest))] {
		weights = append(weights, map[string]any{"name": largest[i].name, "weight": 1 + dice.IntN(fixture.Pick(dice, 3, 100))})
	}
	for _, utilization := range slices.Sorted(slices.Values(dice.Perm(101)[:1+dice.IntN(6)])) {
		points = append(points, map[string]any{"utilization": utilization, "score": dice.IntN(11)})
	}
	resources, err := json.Marshal(weights)
	check(t, err)
	shape, err = json.Marshal(points)
	check(t, err)
	return resources, shape
}

func upstreamRatio(t *testing.T, resources, shape []byte) *harness.Scheduler {
	parsed, err := offline.ParseConfig(fmt.Appendf(nil, `
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
- pluginConfig:
  - name: NodeResourcesFit
    args:
      scoringStrategy: {type: RequestedToCapacityRatio, resources: %s, requestedToCapacityRatio: {shape: %s}}`, resources, shape))
	check(t, err)
	s, err := offline.New(t.Context(), offline.Options{Profile: parsed.Profiles[0]})
	check(t, err)
	return &harness.Scheduler{Scheduler: s}
}

// scoreAll scores every node, even those that the pod would overfill.
func scoreAll(t *testing.T, s *harness.Scheduler, pod *v1.Pod) map[string]fwk.NodePluginScores {
	survey, err := s.Survey(t.Context(), pod)
	check(t, err)
	nodes, err := s.Nodes(t.Context())
	check(t, err)
	scores, err := s.Score(t.Context(), survey, nodes)
	check(t, err)
	byNode := map[string]fwk.NodePluginScores{}
	for _, each := range scores {
		byNode[each.Name] = each
	}
	return byNode
}

func voteOf(t *testing.T, scores fwk.NodePluginScores, plugin string) int64 {
	i := slices.IndexFunc(scores.Scores, func(score fwk.PluginScore) bool { return score.Name == plugin })
	if i < 0 {
		t.Fatalf("%s gave %q no score", plugin, scores.Name)
	}
	return scores.Scores[i].Score
}

func TestTheScoreOnRequestsIsUpstreams(t *testing.T) {
	const profileWeight = 2
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			dice := fixture.NewDice(seed)
			resources, shape := randomRatio(t, dice)
			form := fmt.Sprintf("shape: %s", shape)
			switch seed % 8 {
			case 0:
				form, shape = "strategy: Spread", []byte("[{utilization: 0, score: 10}, {utilization: 100, score: 0}]")
			case 1:
				form, shape = "strategy: Pack", []byte("[{utilization: 0, score: 0}, {utilization: 100, score: 10}]")
			}
			ours := released(t, fmt.Sprintf("capacityRatio: {basis: Requests, resources: %s, %s}", resources, form))
			b := twins{t: t, ours: ours, stock: upstreamRatio(t, resources, shape)}
			var nodes []*v1.Node
			var pods []*v1.Pod
			for i := range 30 {
				nodes = append(nodes, fixture.Node(fmt.Sprint("n", i), 0, 0, nil))
				nodes[i].Status.Allocatable = someOf(dice, 8, 1)
				b.add(nodes[i])
				for range dice.IntN(5) {
					pod := podOfAnySize(dice, fmt.Sprint("running", len(pods)))
					// Only on running pods: upstream's score overlooks the new pod's pod-level requests, and Plimsoll's counts them.
					if dice.OneIn(6) {
						pod.Spec.Resources = &v1.ResourceRequirements{Requests: fixture.Amounts(dice.Int64N(2)*90_000, dice.Int64N(2)*900*gi)}
					}
					pods = append(pods, fixture.With(pod, fixture.On(nodes[i].Name), fixture.Started(fixture.LongAgo)))
					b.add(pods[len(pods)-1])
				}
			}
			// On requests, usage must make no difference.
			ours.Plimsoll.TakeSample(fixture.Sample(fixture.Now, nodes, pods, func(*v1.Pod) int64 { return dice.Int64N(500 * gi) }))
			for i := range 10 {
				pod := podOfAnySize(dice, fmt.Sprint("new", i))
				if form == "strategy: Pack" && !bytes.Contains(resources, []byte("gpu")) { // the fullest GPUs would come before any score
					for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
						delete(container.Resources.Requests, "nvidia.com/gpu")
					}
				}
				got, want := scoreAll(t, ours, pod), scoreAll(t, b.stock, pod)
				for _, node := range nodes {
					if got, want := voteOf(t, got[node.Name], plugin.Name), voteOf(t, want[node.Name], names.NodeResourcesFit); got != profileWeight*want {
						t.Fatalf("%s scores %d on %s, and %d upstream, with %s and %s", pod.Name, got/profileWeight, node.Name, want, resources, shape)
					}
				}
			}
		})
	}
}

// One plugin stands in for several, so its score is their sum to within its weight.
func TestObserveKeepsTheStockRanking(t *testing.T) {
	for seed := range *seeds / 4 {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			observer, weight := plimsoll, int64(6)
			if seed%2 == 1 {
				observer, weight = released, 2
			}
			b := twinsOf(t, newWorld(seed, 30), observer(t, "{mode: Observe, shortlist: 1}"), stockScheduler(t))
			b.addOwners()
			for range 30 {
				pod := b.newPod()
				want, err := b.stock.Decide(t.Context(), pod)
				check(t, err)
				got := b.place(pod)
				if ours, theirs := slices.Sorted(slices.Values(contenders(got))), slices.Sorted(slices.Values(contenders(want))); !slices.Equal(ours, theirs) {
					t.Fatalf("%s was chosen from %q, and by stock from %q", pod.Name, ours, theirs)
				}
				totals := map[string]int64{}
				for _, scores := range want.Scores {
					totals[scores.Name] = scores.TotalScore
				}
				for _, scores := range got.Scores {
					if lost := totals[scores.Name] - scores.TotalScore; lost < -weight || lost > weight {
						t.Fatalf("%s scores %d on %s, and %d under stock", pod.Name, scores.TotalScore, scores.Name, totals[scores.Name])
					}
				}
			}
		})
	}
}
