package main

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"plimsoll.dev/plimsoll/internal/usage"
	"plimsoll.dev/plimsoll/test/fixture"
	"plimsoll.dev/plimsoll/test/harness"
)

const (
	replicasEach = 100 // of a running workload
	nodeMemory   = 128 * fixture.Gi
	pulledImage  = "pulled:1"
)

// cluster is what every scheduler is shown before it is timed.
type cluster struct {
	nodes []*v1.Node
	pods  []*v1.Pod
}

// With avoiding, every other running workload has the soft anti-affinity that most public charts give theirs.
func newCluster(nodes, running int, avoiding bool) *cluster {
	c := &cluster{}
	var open []string // the tainted nodes stay empty, and so have the best scores
	for i := range nodes {
		labels := map[string]string{fixture.Zone: "abc"[i%3:][:1], "pool": "large", fixture.CapacityType: "on-demand"}
		if i%20 == 0 {
			labels["pool"] = "small"
		}
		if i%7 < 4 {
			labels[fixture.CapacityType] = "spot"
		}
		node := fixture.Node(fmt.Sprint("node-", i), 32, nodeMemory, labels)
		if i%4 == 0 {
			node.Status.Images = []v1.ContainerImage{{Names: []string{pulledImage}, SizeBytes: 500 * fixture.Mi}}
		}
		if i%25 == 1 {
			node.Spec.Taints = []v1.Taint{{Key: "dedicated", Effect: v1.TaintEffectNoSchedule}}
		} else {
			open = append(open, node.Name)
		}
		c.nodes = append(c.nodes, node)
	}
	for i := range running {
		app := fmt.Sprint("running", i/replicasEach)
		changes := []fixture.Change{fixture.Of(app, "1"), fixture.Requests(100, 128*fixture.Mi), fixture.On(open[i%len(open)]), fixture.Started(fixture.LongAgo)}
		if avoiding && i/replicasEach%2 == 0 {
			changes = append(changes, fixture.Avoids(1, fixture.Beside(app, fixture.Host)))
		}
		c.pods = append(c.pods, fixture.Pod(fmt.Sprint("running-", i), changes...))
	}
	return c
}

// sample has the average node half full, and some over the line.
func (c *cluster) sample(seed int) *usage.Sample {
	dice, most := fixture.NewDice(seed), nodeMemory/int64(max(len(c.pods)/len(c.nodes), 1))
	return fixture.Sample(fixture.Now, c.nodes, c.pods, func(*v1.Pod) int64 { return dice.Int64N(most) })
}

func (c *cluster) show(s *harness.Scheduler) {
	check(harness.Add(s, c.nodes))
	check(harness.Add(s, c.pods))
	if s.Plimsoll != nil {
		s.Plimsoll.TakeSample(c.sample(0))
	}
}

// kind is one sort of pod, by the rules that it has.
type kind struct {
	name  string
	rules func(app string) []fixture.Change
}

var (
	prefer = kind{"prefer", func(string) []fixture.Change {
		return []fixture.Change{fixture.Prefers(100, "pool", "small"), fixture.Prefers(90, "pool", "large")}
	}}
	// extras have rows of their own, and no part in the mixed one.
	extras = []kind{
		{"shun", func(app string) []fixture.Change {
			return []fixture.Change{fixture.Shuns(fixture.Beside(app, fixture.Host))}
		}},
		// Only for these pods has another score something to choose by, so only they pay for a whole shortlist.
		{"pulled", func(string) []fixture.Change {
			return []fixture.Change{func(pod *v1.Pod) { pod.Spec.Containers[0].Image = pulledImage }}
		}},
	}
	kinds = []kind{
		{"plain", func(string) []fixture.Change { return nil }},
		prefer,
		{"avoid", func(app string) []fixture.Change {
			return []fixture.Change{fixture.Avoids(100, fixture.Beside(app, fixture.Host))}
		}},
		{"spread", func(app string) []fixture.Change {
			return []fixture.Change{fixture.Spreads(app, fixture.Zone, v1.ScheduleAnyway), fixture.Spreads(app, fixture.Host, v1.ScheduleAnyway)}
		}},
		{"hard", func(app string) []fixture.Change {
			return []fixture.Change{fixture.Spreads(app, fixture.Zone, v1.DoNotSchedule)}
		}},
		{"split", func(string) []fixture.Change {
			return []fixture.Change{fixture.Note("split", "spot=80,on-demand=20"),
				fixture.Prefers(80, fixture.CapacityType, "spot"), fixture.Prefers(20, fixture.CapacityType, "on-demand")}
		}},
	}
)

// batch is the pods of one timed run. Only those whose ReplicaSets are listed get the default spread.
type batch struct {
	pods []*v1.Pod
	sets []*appsv1.ReplicaSet
}

// batch is one workload.
func (k kind) batch(app string, count int) (b batch) {
	changes := append(k.rules(app), fixture.Of(app, "1"), fixture.Requests(100, 128*fixture.Mi))
	for i := range count {
		b.pods = append(b.pods, fixture.Pod(fmt.Sprint(app, "-", i), changes...))
	}
	return b
}

// mixed is workloads of two replicas that no scheduler has met, of each kind in turn.
func mixed(prefix string, count int) (b batch) {
	for i := 0; len(b.pods) < count; i++ {
		app := fmt.Sprint(prefix, "w", i)
		b.pods = append(b.pods, kinds[i%len(kinds)].batch(app, 2).pods...)
		b.sets = append(b.sets, &appsv1.ReplicaSet{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: app + "-1"},
			Spec:       appsv1.ReplicaSetSpec{Selector: fixture.Selects(app)},
		})
	}
	return b
}
