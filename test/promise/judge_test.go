package promise

// What is counted in a run, and the faults that no bad luck excuses. All of it goes by what the pods
// really use, and none by what Plimsoll thinks that they do.

import (
	"fmt"
	"slices"
	"time"
)

const (
	// A figure may be this old and still be acted on: usage.maxAge, and a scrape.
	lookBack = 4 * time.Minute
	// A hold is part of the design. A pod is left Pending once it has waited this long.
	patience = 2 * maxHold
)

// The kinds of fault.
const (
	heldWithRoom    = "held though a node has room"
	gathered        = "gathered by a placement"
	gatheredByCosts = "gathered by a scale-down"
	ontoBusyCPUs    = "sent to busy CPUs"
)

type fault struct{ kind, story string }

type outcome struct {
	story            []string
	faults           []fault // the first of each kind for each workload
	faulted, states  map[string]bool
	evicted          map[*app]int
	pending, overdue map[*app][]int // pods at each sample: all that are Pending, and those out of patience
	overCPU          time.Duration  // summed over the nodes
	notApart         time.Duration  // summed over the workloads
}

func newOutcome() *outcome {
	return &outcome{
		faulted: map[string]bool{}, states: map[string]bool{},
		evicted: map[*app]int{}, pending: map[*app][]int{}, overdue: map[*app][]int{},
	}
}

func (w *world) fault(kind string, of *workload, format string, values ...any) {
	if !w.faulted[kind+of.name] && !of.byStock {
		w.faulted[kind+of.name] = true
		w.tell("FAULT: %v: %s", of.app, fmt.Sprintf(format, values...))
		w.faults = append(w.faults, fault{kind, w.story[len(w.story)-1]})
	}
}

func (w *world) keepScore() {
	for _, n := range w.nodes {
		n.recent[int(w.now/sampleInterval)%len(n.recent)] = n.use
		w.overCPU += w.spell(n.name+" is over its CPU", n.use.cpu > n.allocatable.cpu)
	}
	for _, of := range w.workloads {
		pending := filter(of.pods, func(p *pod) bool { return p.node == nil })
		overdue := filter(pending, func(p *pod) bool { return w.now-p.created > patience })
		w.pending[of.app], w.overdue[of.app] = append(w.pending[of.app], len(pending)), append(w.overdue[of.app], len(overdue))
		for _, p := range pending {
			w.watchHeld(p)
		}
		placed := filter(of.pods, isPlaced)
		isGathered := len(placed) >= 2 && of.hasReplicas() && slices.ContainsFunc(w.nodes, func(n *node) bool {
			return partsFrom(n, placed) && n.fits(placed[0]) && (n.use.plus(placed[0].use())).memory <= n.allocatable.percent(linePercent).memory
		})
		w.notApart += w.spell(of.name+" is not apart", isGathered)
		for _, p := range overdue {
			if w.now-p.created <= patience+sampleInterval {
				w.tell("%s is left Pending. %s", p.object.Name, w.holds(p.object))
			}
		}
	}
}

// spell tells when a state begins and ends, and returns the time that this sample adds to it.
func (w *world) spell(state string, holds bool) time.Duration {
	if holds != w.states[state] {
		w.states[state] = holds
		w.tell("%s: %v", state, holds)
	}
	if holds {
		return sampleInterval
	}
	return 0
}

func isPlaced(p *pod) bool { return p.node != nil && isLive(p) }

func (a *app) hasReplicas() bool { return a.kind == deployment || a.kind == statefulSet }

// partsFrom says whether a replica on a node would give the others a second node, or a second zone.
// A split is the pod's own rule and comes first, so the node must then be in a pool that they use.
func partsFrom(n *node, others []*pod) bool {
	all := func(is func(*node) bool) bool {
		return !slices.ContainsFunc(others, func(p *pod) bool { return !is(p.node) })
	}
	first := others[0].node
	if others[0].of.rule == splits && all(func(m *node) bool { return m.spot != n.spot }) {
		return false
	}
	return n != first && all(func(m *node) bool { return m == first }) || n.zone != first.zone && all(func(m *node) bool { return m.zone == first.zone })
}

// fits is true where the stock filters would take a pod.
func (n *node) fits(p *pod) bool {
	requested := p.request()
	for _, other := range n.pods {
		requested = requested.plus(other.request())
	}
	return !n.cordoned && n.pressureUntil == 0 && requested.within(n.allocatable)
}

// atWorst is the most that a scheduler could have cause to count a pod at.
func (p *pod) atWorst() amounts {
	worst := p.of.most.atLeast(p.request()).atLeast(amounts{200 * mi, 100})
	if p.lastEnd != nil {
		worst.memory = max(worst.memory, p.of.limit+p.sidecar.memory)
	}
	return worst
}

// loadWith is the most that a node has lately used, with a new pod and the chosen ones at their worst.
func (n *node) loadWith(p *pod, mayGrow func(*pod) bool) (load amounts) {
	for _, use := range n.recent {
		load = load.atLeast(use)
	}
	load = load.atLeast(n.use).plus(p.atWorst())
	for _, other := range filter(n.pods, mayGrow) {
		load = load.plus(other.atWorst().minus(other.use()))
	}
	return load
}

// watchHeld finds a pod that Plimsoll still holds after maxHold, though one node has had room for it under
// the line for all of another maxHold. To let a workload's pods in one at a time is no fault.
func (w *world) watchHeld(p *pod) {
	needs := p.of.use(p.ordinal, 20*time.Second, w.now).plus(p.of.sidecar.use).atLeast(p.request())
	for _, n := range w.nodes {
		load := n.use.plus(needs)
		for _, other := range n.pods {
			if other.backOff > 2*time.Minute && (!other.running || w.now-other.startedAt < time.Minute) { // it crash-loops
				load = load.minus(other.use()).plus(other.request())
			}
		}
		if w.now-p.created <= maxHold || !n.fits(p) || load.memory > n.allocatable.percent(linePercent).memory {
			delete(p.roomSince, n)
		} else if since, has := p.roomSince[n]; !has {
			p.roomSince[n] = w.now
		} else if w.now-max(since, p.of.lastBound) > maxHold+time.Minute {
			w.fault(heldWithRoom, p.of, "%s needs %v and has waited %v, though %v has had room for %v. %s",
				p.object.Name, needs, w.now-p.created, n, w.now-since, w.holds(p.object))
		}
	}
}

func (w *world) judgePlacement(p *pod, chosen *node) {
	isYoung := func(q *pod) bool {
		return !q.running || w.now-q.startedAt < warmUp+lookBack || w.now < q.node.darkUntil+lookBack
	}
	others := filter(p.of.current(), isPlaced)
	mustPart := len(others) > 0 && p.of.hasReplicas()
	for _, n := range w.nodes {
		if n == chosen || !n.fits(p) || p.of.rule == splits && n.spot != chosen.spot {
			continue
		}
		cool := n.allocatable.percent(coolPercent)
		// The last replica leaves the workload on one node or in one zone. Only the line excuses that,
		// or a warm node while no replica has been measured.
		if mustPart && len(others)+1 == p.of.wanted && partsFrom(n, append(others, &pod{of: p.of, node: chosen})) {
			load := n.loadWith(p, isYoung)
			measured := slices.ContainsFunc(others, func(q *pod) bool { return !isYoung(q) && w.now > w.downUntil+lookBack })
			if load.within(cool) || measured && load.memory <= n.allocatable.percent(linePercent).memory {
				w.fault(gathered, p.of, "%s joins the other %d at %v, though %v has room", p.object.Name, len(others), chosen, n)
			}
		}
		// The pod goes to CPUs that are known to be full, past a node that is cool even at its pods' peaks.
		if p.of.rule == noRule && (!mustPart || !partsFrom(chosen, others)) && w.seenBusy(chosen) && w.isMeasured(n) &&
			n.loadWith(p, func(*pod) bool { return true }).within(cool) {
			w.fault(ontoBusyCPUs, p.of, "%s goes to %v, though %v has room", p.object.Name, chosen, n)
		}
	}
}

func (w *world) isMeasured(n *node) bool {
	return w.now > max(n.joined, n.darkUntil, w.downUntil)+lookBack
}

func (w *world) seenBusy(n *node) bool {
	isIdler := func(use amounts) bool { return use.cpu < n.allocatable.cpu*95/100 }
	return w.isMeasured(n) && !isIdler(n.use) && !slices.ContainsFunc(n.recent[:], isIdler)
}

// judgeScaleDown finds a workload that is gathered by its deletion costs, and would have stayed apart with none.
func (w *world) judgeScaleDown(deleted, kept []*pod) {
	all := slices.Concat(deleted, kept)
	if len(kept) < 2 || len(filter(all, isReady)) < len(all) {
		return
	}
	unaided := deletionOrder(all, func(*pod) int { return 0 })[len(deleted):]
	for _, p := range deleted {
		if partsFrom(p.node, kept) && !slices.ContainsFunc(all, func(q *pod) bool { return partsFrom(q.node, unaided) }) {
			w.fault(gatheredByCosts, p.of, "the %d that stay are all with %v, and %s leaves %v", len(kept), kept[0].node, p.object.Name, p.node)
		}
	}
}
