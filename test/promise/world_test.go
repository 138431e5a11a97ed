package promise

// One cluster, as one scheduler runs it.

import (
	"fmt"
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"plimsoll.dev/plimsoll/test/fixture"
)

const tick = 5 * time.Second

// reserved is the memory that a kubelet keeps for the system.
const reserved = gi

// world's times count from the start of the script.
type world struct {
	*script
	*scheduler
	*outcome
	metricsServer
	now       time.Duration
	nodes     []*node
	workloads []*workload
	queue     []*pod // the Pending pods, oldest first
	made      int
}

type node struct {
	machine
	pods          []*pod
	use           amounts // of its pods; the CPU is what they want, which may be more than there is
	joined        time.Duration
	cordoned      bool
	pressureUntil time.Duration
	nodeMeter
	recent [lookBack / sampleInterval]amounts // its use at the latest samples
}

type workload struct {
	*app
	wanted, revision int
	pods             []*pod
	nextRun          time.Duration
	most             amounts // that any of its pods has used
	lastBound        time.Duration
}

type pod struct {
	of                *workload
	object            *v1.Pod // as last published
	ordinal, revision int     // a CronJob's revisions are its runs
	node              *node
	created, bound    time.Duration
	goneAt            time.Duration // not 0 while it terminates
	tried             time.Duration
	roomSince         map[*node]time.Duration // while it is Pending: see watchHeld
	process
	reading reading
}

// play runs a script to its end. The arguments are Plimsoll's, or stock.
func play(t *testing.T, s *script, arguments string) *outcome {
	w := &world{script: s, outcome: newOutcome()}
	var stop func()
	w.scheduler, stop = newScheduler(t, arguments)
	defer stop()
	for _, a := range s.apps {
		w.workloads = append(w.workloads, &workload{app: a})
	}
	for _, m := range s.machines {
		w.join(m)
	}
	for steps := s.steps; w.now < length; w.now += tick {
		w.setClock(w.clock(w.now).Time)
		for ; len(steps) > 0 && steps[0].at <= w.now; steps = steps[1:] {
			steps[0].do(w)
		}
		for _, n := range w.nodes {
			w.runKubelet(n)
		}
		w.runMetricsServer()
		w.runControllers()
		w.schedulePending()
		if w.now%sampleInterval == 0 {
			w.keepScore()
		}
	}
	return w.outcome
}

func (w *world) clock(at time.Duration) metav1.Time { return metav1.NewTime(fixture.Now.Add(at)) }

func (w *world) tell(format string, values ...any) {
	w.story = append(w.story, fmt.Sprintf("%8v ", w.now)+fmt.Sprintf(format, values...))
}

// node is nil for one that has left.
func (w *world) node(name string) *node {
	if i := slices.IndexFunc(w.nodes, func(n *node) bool { return n.name == name }); i >= 0 {
		return w.nodes[i]
	}
	return nil
}

func (n *node) String() string {
	return fmt.Sprintf("%s (%s using %d%% of %dGi and %d%% of %d CPUs)", n.name, n.zone,
		100*n.use.memory/n.allocatable.memory, n.allocatable.memory/gi, 100*n.use.cpu/n.allocatable.cpu, n.allocatable.cpu/1000)
}

func (w *world) nodeObject(n *node) *v1.Node {
	object := fixture.Node(n.name, n.allocatable.cpu/1000, n.allocatable.memory, map[string]string{fixture.CapacityType: "on-demand"})
	object.UID, object.Spec.Unschedulable = types.UID(n.name), n.cordoned
	object.Status.Capacity = fixture.Amounts(n.allocatable.cpu, n.allocatable.memory+reserved)
	if n.joined > 0 {
		object.CreationTimestamp = w.clock(n.joined)
	}
	if n.zone != "" {
		object.Labels[fixture.Zone] = n.zone
	}
	if n.spot {
		object.Labels[fixture.CapacityType] = "spot"
	}
	if n.pressureUntil > 0 {
		object.Spec.Taints = []v1.Taint{{Key: v1.TaintNodeMemoryPressure, Effect: v1.TaintEffectNoSchedule}}
	}
	return object
}

func (w *world) publishNode(n *node) {
	w.show(w.nodeObject(n))
	w.changed = true
}

func (w *world) join(m machine) {
	n := &node{machine: m, joined: w.now}
	w.nodes = append(w.nodes, n)
	w.publishNode(n)
	w.tell("%v joins", n)
	for _, of := range w.workloads {
		if of.kind == daemonSet {
			w.bind(w.create(of, len(w.nodes), 0), n)
		}
	}
}

func (w *world) drain(n *node) {
	w.tell("%v is drained", n)
	n.cordoned = true
	w.publishNode(n)
	for _, p := range n.pods {
		if p.of.kind != daemonSet {
			w.delete(p)
		}
	}
}

func (w *world) uncordon(n *node) {
	w.tell("%s is back", n.name)
	n.cordoned = false
	w.publishNode(n)
}

func (w *world) leave(n *node) {
	for len(n.pods) > 0 {
		w.remove(n.pods[0])
	}
	w.nodes = without(w.nodes, n)
	w.hide(w.nodeObject(n))
}

// schedulePending tries a pod when it is new, when a node has changed or a pod has left, and every five
// minutes, as the scheduling queue does. A pod that Plimsoll holds is also tried after each sample.
func (w *world) schedulePending() {
	for _, p := range slices.Clone(w.queue) {
		if p.created != w.now && !w.changed && w.now-p.tried < 5*time.Minute && !w.wakes(p.object) {
			continue
		}
		p.tried = w.now
		if bound := w.place(p.object, p.of.byStock); bound != nil {
			p.object = bound
			w.judgePlacement(p, w.node(bound.Spec.NodeName))
			w.bind(p, w.node(bound.Spec.NodeName))
		}
	}
	w.changed, w.sampled = false, false
	w.writeSeats(w.nodes)
}

func (w *world) bind(p *pod, n *node) {
	w.tell("%s goes to %v after %v", p.object.Name, n, w.now-p.created)
	p.node, p.bound, p.of.lastBound = n, w.now, w.now
	p.startsAt = w.now + tick*time.Duration(1+noise(4, p.of.salt, uint64(p.ordinal)))
	w.queue, n.pods = without(w.queue, p), append(n.pods, p)
	w.publish(p)
}

func (w *world) delete(p *pod) {
	if p.node == nil {
		w.remove(p)
	} else if p.goneAt == 0 {
		p.goneAt = w.now + 2*tick
		w.publish(p)
	}
}

func (w *world) remove(p *pod) {
	w.queue, p.of.pods = without(w.queue, p), without(p.of.pods, p)
	if p.node != nil {
		p.node.pods, w.changed = without(p.node.pods, p), true
	}
	w.hide(p.object)
}

// without makes a new list, so that a loop over the old one can go on.
func without[E comparable](list []E, element E) []E {
	return filter(list, func(e E) bool { return e != element })
}

func filter[E any](list []E, keep func(E) bool) (kept []E) {
	for _, e := range list {
		if keep(e) {
			kept = append(kept, e)
		}
	}
	return kept
}
