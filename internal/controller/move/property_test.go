package move_test

import (
	"flag"
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	. "plimsoll.dev/plimsoll/internal/controller/move"
	"plimsoll.dev/plimsoll/internal/simulate"
	. "plimsoll.dev/plimsoll/test/fixture"
	"plimsoll.dev/plimsoll/test/harness"
)

var seeds = flag.Int("seeds", 16, "how many random clusters each property is tried on")

// play is a fleet under the planner. Replacements go where they were planned to, and are ready a minute later.
type play struct {
	*fleet
	t       *testing.T
	seed    int
	s       *harness.Scheduler
	planner *Planner
	causes  map[string]int
}

func newPlay(t *testing.T, seed int, arguments string, private bool) *play {
	s, err := harness.Plimsoll(t.Context(), arguments)
	must(t, err)
	p := &play{fleet: randomFleet(seed), t: t, seed: seed, s: s, causes: map[string]int{}}
	must(t, s.Add(p.objects()...))
	s.Plimsoll.TakeSample(p.sample(s.Now, peakOf))
	p.planner = NewPlanner(simulate.Cluster{Env: &s.Plimsoll.Env, Between: s.BetweenCycles, Private: private})
	return p
}

func (p *play) tick() {
	p.s.Now = p.s.Now.Add(time.Minute)
	p.s.Plimsoll.TakeSample(p.sample(p.s.Now, usedOf))
}

func (p *play) carryOut(moves []Finding, started time.Time) {
	for _, m := range moves {
		r := p.where(func(r *replica) bool { return r.pod.UID == m.Pod.UID })[0]
		to := p.nodes[slices.IndexFunc(p.nodes, func(node *v1.Node) bool { return node.Name == m.To })]
		if harm := p.harm(r, to, m.Cause); harm != "" {
			p.t.Errorf("seed %d: %s moves from %s to %s for %s, but %s", p.seed, m.Pod.Name, m.From, m.To, m.Cause, harm)
		}
		if m.Surges && !r.surges {
			p.t.Errorf("seed %d: the replacement of %s comes first, though its rollout would not surge", p.seed, m.Pod.Name)
		}
		must(p.t, p.s.Remove(r.pod))
		p.start(r, to, started)
		must(p.t, p.s.Add(r.pod))
		p.causes[m.Cause]++
	}
}

// toRest plays the running scheduler.
func (p *play) toRest() {
	for passes, quiet := 0, 0; quiet < 6; passes++ {
		if passes == 500 {
			p.t.Fatalf("seed %d: moves have not come to rest: %v", p.seed, p.causes)
		}
		p.tick()
		moves, err := p.planner.RunOnce(p.t.Context())
		must(p.t, err)
		if p.carryOut(moves, p.s.Now); len(moves) > 0 {
			quiet = -1
		}
		quiet++
	}
}

// toTheEnd plays the report.
func (p *play) toTheEnd() {
	for moved := true; moved; {
		p.tick()
		preview, err := p.planner.Preview(p.t.Context(), PreviewOptions{})
		must(p.t, err)
		p.carryOut(preview.Moves, LongAgo)
		moved = len(preview.Moves) > 0
	}
}

func TestNoMoveBreaksWhatAPlacementKeepsAndMovesComeToRest(t *testing.T) {
	causes := map[string]int{}
	for seed := range *seeds {
		p := newPlay(t, seed, "{headroom: {memoryCeilingPercent: 85}, capacityRatio: {strategy: Pack}, moves: {hotNodes: true, emptyNodes: true, after: 2m}}", false)
		// Some app has grown since it was placed, so that nodes are hot.
		for _, a := range p.apps[:3] {
			a.used, a.peak = a.used+25, a.peak+25
		}
		p.s.Plimsoll.TakeSample(p.sample(Now.Add(time.Second), peakOf))
		p.causes = causes
		p.toRest()
	}
	for _, cause := range []string{"hot_node", "empty_node", "spread", "split", "apart"} {
		if causes[cause] == 0 {
			t.Errorf("no move was for %s: %v", cause, causes)
		}
	}
	t.Log(causes)
}

func TestEmptyingReachesTheReportsNumberInFewMoves(t *testing.T) {
	const arguments = "{capacityRatio: {strategy: Pack}, moves: {emptyNodes: true, after: 2m}}"
	var before, ours, reported, drained, behind, moves, hadToLeave int
	for seed := range *seeds {
		live, report, loop := newPlay(t, seed, arguments, true), newPlay(t, seed, arguments, true), randomFleet(seed)
		live.toRest()
		report.toTheEnd()
		for i, r := range live.replicas {
			hadToLeave += 1 - min(len(live.on(live.nodes[slices.IndexFunc(loop.nodes, func(n *v1.Node) bool { return n == loop.replicas[i].node })])), 1)
			if r.pinned != "" && r.node.Name != loop.replicas[i].node.Name {
				t.Errorf("seed %d: a pinned pod has moved", seed)
			}
		}
		before += loop.inUse()
		loop.drain()
		end := live.inUse()
		if end > report.inUse()+1 || end < report.inUse()-1 || end > loop.inUse()+1 {
			t.Errorf("seed %d: %d nodes are left, where the report has %d and a drain loop %d", seed, end, report.inUse(), loop.inUse())
		}
		if live.drain(); live.inUse() < end {
			t.Errorf("seed %d: a drain loop frees %d more of the %d nodes that are left", seed, end-live.inUse(), end)
		}
		if end > loop.inUse() {
			behind++
		}
		ours, reported, drained, moves = ours+end, reported+report.inUse(), drained+loop.inUse(), moves+live.causes["empty_node"]
	}
	t.Logf("%d nodes became %d; the report has %d, and a drain loop %d, which is fewer in %d seeds. %d moves for %d pods that had to leave",
		before, ours, reported, drained, behind, moves, hadToLeave)
	if ours > drained || 10*moves > 13*hadToLeave || 10*ours > 8*before {
		t.Error("that is too many nodes, or too many moves")
	}
}
