package chaos

import (
	"fmt"
	"math/rand/v2"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	. "plimsoll.dev/plimsoll/test/cluster"
)

// A round has one trouble from each list below, and they all play out together.
type trouble struct {
	name  string
	cause func(*world)
}

func pick[I any](random *rand.Rand, items []I) I { return items[random.IntN(len(items))] }

var nodeTroubles = []trouble{
	{"a node comes", func(w *world) {
		if len(w.nodesIn(tight)) < 7 {
			w.addTightNode(pick(w.random, []string{"spot", "on-demand"}))
		}
	}},
	{"a node goes", func(w *world) {
		if nodes := w.nodesIn(tight); len(nodes) > 2 {
			w.removeNode(pick(w.random, nodes).Name)
		}
	}},
	{"a node heats up", func(w *world) {
		node := pick(w.random, w.nodesIn(tight)).Name
		w.unknown[node] = true
		w.setHog(node, min(w.hogGi[node]+20, 90))
		w.awaitTrueSample()
		w.beginRound() // from here on the scheduler knows
	}},
	{"a node cools", func(w *world) { w.setHog(pick(w.random, w.nodesIn(tight)).Name, 10) }},
}

var metricsTroubles = []trouble{
	{"metrics are sound", func(*world) {}},
	{"metrics stall", func(w *world) { w.Metrics.Freeze() }},
	{"metrics vanish", func(w *world) {
		w.starved = true
		w.Metrics.SetOutage(true)
	}},
	{"metrics miss a node", func(w *world) { w.Metrics.SetUnmeasured(w.loseTrack()) }},
	{"metrics lie about a node", func(w *world) {
		node, figure := w.loseTrack(), resource.MustParse(pick(w.random, []string{"0", "-1Gi", "99Gi", "7Ei"}))
		w.Metrics.SetLie(func(sample *Sample) {
			for _, measured := range sample.Nodes {
				if measured.Name == node {
					measured.Usage[v1.ResourceMemory] = figure
				}
			}
		})
	}},
}

var crowdTroubles = []trouble{
	{"the crowd is resized", func(w *world) {
		for _, app := range crowd {
			w.resize("deployment", app, 4+w.random.IntN(20))
		}
	}},
	{"the crowd rolls", func(w *world) { w.roll("deployment", pick(w.random, crowd)) }},
	{"pods of the crowd are deleted, and are slow to stop", func(w *world) {
		w.Kubelets.SetShutdownTime(time.Duration(w.random.IntN(3)) * time.Second)
		for _, app := range crowd {
			w.deleteSome(app)
		}
	}},
}

// One at a time: a ReplicaSet that shrinks while it lacks a pod leaves a gap that nobody can fill.
var splitTroubles = []trouble{
	{"the splits are resized", func(w *world) {
		w.resize("deployment", "web", 1+w.random.IntN(40))
		w.resize("statefulset", "db", 1+w.random.IntN(10))
	}},
	{"the splits roll", func(w *world) {
		w.Kubelets.SetShutdownTime(0)
		w.roll("deployment", "web")
		w.roll("statefulset", "db")
	}},
	{"pods of the splits are deleted", func(w *world) {
		w.deleteSome("web")
		w.deleteSome("db")
	}},
	{"a node of the splits is replaced", func(w *world) {
		old := pick(w.random, w.nodesIn(roomy))
		w.addNode(roomy, old.Labels[CapacityType])
		w.removeNode(old.Name)
	}},
}

var deaths = []trouble{
	{"nothing dies", func(*world) {}},
	{"nothing dies", func(*world) {}},
	{"the leader dies", func(w *world) {
		time.Sleep(time.Duration(w.random.IntN(300)) * time.Millisecond)
		w.scheduler.Kill()
		w.startScheduler()
	}},
	{"the API server restarts", func(w *world) {
		w.starved = true
		w.RestartAPIServer()
	}},
}

// loseTrack chooses a node whose figures will be wrong for the rest of the round.
func (w *world) loseTrack() (node string) {
	node = pick(w.random, w.nodesIn(tight)).Name
	w.unknown[node] = true
	return node
}

func (w *world) removeNode(name string) {
	w.Delete("node", name)
	w.await(name+" and its pods to go", func() bool {
		return w.Node(name) == nil && Count(w.AllPods(), func(pod *v1.Pod) bool { return pod.Spec.NodeName == name }) == 0
	})
}

func (w *world) resize(kind, app string, replicas int) {
	w.replicas[app] = replicas
	w.Patch(kind, app, fmt.Sprintf("spec: {replicas: %d}", replicas))
}

const revisionLabel = "revision"

func (w *world) roll(kind, app string) {
	w.revision[app] = fmt.Sprint("r", w.random.Uint32())
	w.Patch(kind, app, fmt.Sprintf("spec: {template: {metadata: {labels: {%s: %s}}}}", revisionLabel, w.revision[app]))
}

func (w *world) deleteSome(app string) {
	// A generator of its own, so that the number of pods just now does not change later rounds.
	random := rand.New(rand.NewPCG(w.random.Uint64(), 0))
	for _, pod := range w.Pods(app) {
		if random.IntN(3) > 0 {
			continue
		}
		w.Delete("pod", pod.Name)
		w.await(pod.Name+" to be on its way", func() bool {
			now := w.Pod(pod.Name)
			return now == nil || now.UID != pod.UID || now.DeletionTimestamp != nil
		})
	}
}
