package chaos

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	. "plimsoll.dev/plimsoll/test/cluster"
)

// The cluster has two halves. The crowd wants more memory than the tight nodes have, which tests
// the line, and moves off those that grow hot. The roomy nodes never fill, so the splits there must
// be exact, and a workload that asks to be rebalanced must end up even.
const (
	half      = "half"
	tight     = "tight"
	roomy     = "roomy"
	nodeGi    = 100
	lineGi    = 85
	cappedMax = 2 // the on-demand replicas that a revision of `capped` may have
)

// crowdGi is what each pod really uses, and is expected to.
var (
	crowd   = []string{"plain", "picky", "capped"}
	crowdGi = map[string]int{"plain": 11, "picky": 4, "capped": 7}
)

// onDemandPercent is the split of each workload on the roomy nodes.
var onDemandPercent = map[string]int{"web": 30, "db": 40}

type world struct {
	*Cluster
	t         *testing.T
	random    *rand.Rand
	scheduler *Scheduler
	scarcity

	replicas  map[string]int
	revision  map[string]string // the newest of each workload
	hogGi     map[string]int    // by tight node: what its one unruly pod uses
	nodesMade int

	// These last for a round.
	boundBefore map[types.UID]bool
	unknown     map[string]bool // nodes whose true figures the scheduler may lack
	allUnknown  bool
	starved     bool // a new scheduler might get no sample

	checked  map[types.UID]bool
	heldSeen int
	evicted  *evictions
}

func newWorld(t *testing.T, c *Cluster, random *rand.Rand) *world {
	w := &world{
		Cluster: c, t: t, random: random,
		replicas: map[string]int{"plain": 12, "picky": 12, "capped": 12, "web": 10, "db": 5, "even": 8},
		revision: map[string]string{}, hogGi: map[string]int{}, unknown: map[string]bool{}, checked: map[types.UID]bool{},
	}
	for _, pool := range []string{"spot", "spot", "on-demand", "on-demand"} {
		w.addTightNode(pool)
		w.addNode(roomy, pool)
	}
	w.evicted = watchEvictions(c)
	w.startScheduler()
	w.awaitTrueSample()
	w.beginRound()
	w.createWorkloads()
	w.createScarcity()
	w.endRound()
	return w
}

func (w *world) createWorkloads() {
	rules := map[string][]PodOption{
		"picky":  {PreferNodes(50, CapacityType, "spot"), PreferAway(10, "plain"), Spread("picky", v1.LabelHostname, v1.ScheduleAnyway)},
		"capped": {Rule("rebalance", "false"), Rule("split", "spot=3,on-demand=1"), Rule("split-max", fmt.Sprint("on-demand=", cappedMax))},
	}
	for _, app := range crowd {
		size := fmt.Sprint(crowdGi[app], "Gi")
		w.Metrics.SetAppMemory(app, size)
		options := append(rules[app], OnlyOn(half, tight), Rule("expected-memory", size))
		w.Create(Deployment(int32(w.replicas[app]), Template(app, options...)))
	}
	// Each split meets another rule, and a wait.
	split := func(app string, apart PodOption) v1.PodTemplateSpec {
		shares := fmt.Sprintf("spot=%d,on-demand=%d", 100-onDemandPercent[app], onDemandPercent[app])
		return Template(app, OnlyOn(half, roomy), Rule("split", shares), Rule("wait", "forever"), apart)
	}
	db := StatefulSet(int32(w.replicas["db"]), split("db", PreferAway(100, "db")))
	db.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
	w.Create(Deployment(int32(w.replicas["web"]), split("web", Spread("web", v1.LabelHostname, v1.ScheduleAnyway))), db)

	w.Create(Deployment(int32(w.replicas["even"]), Template("even", OnlyOn(half, roomy), Rule("rebalance", "true"), Spread("even", v1.LabelHostname, v1.ScheduleAnyway))))
}

func (w *world) addNode(inHalf, pool string, options ...NodeOption) string {
	w.nodesMade++
	name := fmt.Sprintf("%s-%s-%d", inHalf, pool, w.nodesMade)
	w.Create(Node(name, "100", fmt.Sprint(nodeGi, "Gi"), append(options, NodeLabel(half, inHalf), NodeLabel(CapacityType, pool))...))
	return name
}

// A hog uses over 5% more than it requests, so the line is never waived for an honest node.
func (w *world) addTightNode(pool string) {
	name := w.addNode(tight, pool)
	w.unknown[name] = true
	w.setHog(name, 10+w.random.IntN(40))
	w.Create(Pod("hog-"+name, On(name)))
	w.Settle("hog-"+name, 1)
}

func (w *world) setHog(node string, gi int) {
	w.hogGi[node] = gi
	w.Metrics.SetAppMemory("hog-"+node, fmt.Sprint(gi, "Gi"))
}

func (w *world) nodesIn(inHalf string) (nodes []*v1.Node) {
	for _, node := range w.Nodes() {
		if node.Labels[half] == inHalf {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// Samples never go stale here and no hold ends, so the line has no excuse but missing figures.
func (w *world) startScheduler() {
	w.allUnknown = w.allUnknown || w.starved
	w.scheduler = w.LaunchScheduler(SchedulerOptions{LeaderElect: true, Args: "{usage: {maxAge: 24h}, headroom: {maxHold: forever}, moves: {hotNodes: true, after: 1s}}"})
}

// supervise does the kubelet's job for a leader that lost its lease. Any other exit is a crash.
func (w *world) supervise() {
	if !w.scheduler.Exited() {
		return
	}
	if !strings.Contains(w.scheduler.LogTail(), "Leaderelection lost") {
		w.t.Fatalf("the scheduler crashed: %v", w.scheduler.Err())
	}
	w.startScheduler()
}

// await waits for a condition, and checks on the way that nothing forbidden happens.
func (w *world) await(what string, holds func() bool) {
	w.t.Helper()
	w.Eventually(what, func() bool {
		w.supervise()
		w.checkSafety()
		return holds()
	})
}

func (w *world) leads() bool {
	text, err := w.scheduler.Get(w.Context(), "/metrics")
	return err == nil && strings.Contains(string(text), `leader_election_master_status{name="kube-scheduler"} 1`)
}

// awaitTrueSample returns when a leader has been served samples that were taken after this call.
func (w *world) awaitTrueSample() {
	w.await("a leader", w.leads)
	enough := w.Metrics.Polls() + 3
	w.await("fresh samples", func() bool { return w.Metrics.Polls() >= enough })
}

func (w *world) beginRound() {
	w.boundBefore, w.unknown, w.allUnknown = map[types.UID]bool{}, map[string]bool{}, false
	for _, pod := range w.AllPods() {
		w.boundBefore[pod.UID] = IsBound(pod)
	}
}

// endRound lets the trouble play out, mends the metrics, and waits for all to be well.
func (w *world) endRound() {
	w.await("the workloads on the roomy nodes to run, whatever the metrics do", func() bool { return w.runs("web") && w.runs("db") })
	w.Metrics.Thaw()
	w.Metrics.SetOutage(false)
	w.Metrics.SetLie(nil)
	w.Metrics.SetUnmeasured()
	w.awaitTrueSample()
	w.starved = false
	w.awaitCalm()
}
