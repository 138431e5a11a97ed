// Package promise tests that Plimsoll, at its default settings, is never worse than the stock scheduler.
// From each seed it makes an ordinary cluster, and plays the same hours under both.
package promise

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
)

var (
	firstSeed = flag.Int("seed", 1, "the first seed")
	seedCount = flag.Int("seeds", 32, "how many seeds to play")
	tellStory = flag.Bool("story", false, "log all that happens, under both schedulers")
)

// measure is something of which less is better. It may depend on how the other scheduler fared.
type measure struct {
	name string
	of   func(own, other *outcome) float64
}

var measures = []measure{
	{"evictions", func(own, _ *outcome) float64 { return evictions(own, true) }},
	// A pod that grows without end is evicted from one node after another, and would hide these in the sum.
	{"evictions of healthy workloads", func(own, _ *outcome) float64 { return evictions(own, false) }},
	{"pod-minutes left Pending", leftPending},
	{"node-minutes over 100% CPU", func(own, _ *outcome) float64 { return own.overCPU.Minutes() }},
	{"workload-minutes not apart", func(own, _ *outcome) float64 { return own.notApart.Minutes() }},
}

func evictions(own *outcome, troubledToo bool) (count float64) {
	for a, evicted := range own.evicted {
		if troubledToo || a.trouble == "" {
			count += float64(evicted)
		}
	}
	return count
}

// leftPending counts the pods that are out of patience, where the other scheduler ran them and none was evicted.
func leftPending(own, other *outcome) (minutes float64) {
	for a, overdue := range own.overdue {
		for i, count := range overdue {
			if other.evicted[a] == 0 {
				minutes += float64(max(0, count-other.pending[a][i])) * sampleInterval.Minutes()
			}
		}
	}
	return minutes
}

// tally is one measure over many seeds.
type tally struct {
	ours, stock float64
	squares     float64 // of the differences
	worse       []loss
}

type loss struct {
	seed int
	by   float64
}

func (t *tally) add(seed int, ours, stock float64) {
	t.ours, t.stock, t.squares = t.ours+ours, t.stock+stock, t.squares+(ours-stock)*(ours-stock)
	if ours > stock {
		t.worse = append(t.worse, loss{seed, ours - stock})
	}
}

// luck is twice the standard deviation that the difference of the totals would have if the schedulers were
// as good as each other, so that a coin decided which of them each seed favours.
func (t *tally) luck() float64 { return 2 * math.Sqrt(t.squares) }

func (t *tally) String() string {
	slices.SortStableFunc(t.worse, func(a, b loss) int { return int(math.Round(100 * (b.by - a.by))) })
	text := fmt.Sprintf("Plimsoll %.0f, stock %.0f, luck explains a difference of %.0f; worse on %d seeds", t.ours, t.stock, t.luck(), len(t.worse))
	for _, l := range t.worse[:min(5, len(t.worse))] {
		text += fmt.Sprintf(", seed %d by %.0f", l.seed, l.by)
	}
	return text
}

// compare returns the ways in which Plimsoll with these arguments is worse than stock.
func compare(t *testing.T, arguments string, first, count int) (faults []fault) {
	tallies := make([]tally, len(measures))
	for seed := first; seed < first+count; seed++ {
		s := newScript(seed)
		ours, theirs := play(t, s, arguments), play(t, s, stock)
		if *tellStory {
			t.Logf("seed %d under Plimsoll:\n%s", seed, strings.Join(ours.story, "\n"))
			t.Logf("seed %d under stock:\n%s", seed, strings.Join(theirs.story, "\n"))
		}
		for i, m := range measures {
			tallies[i].add(seed, m.of(ours, theirs), m.of(theirs, ours))
		}
		for _, f := range ours.faults {
			faults = append(faults, fault{f.kind, fmt.Sprintf("seed %d, at %s", seed, strings.TrimSpace(f.story))})
		}
	}
	for i, m := range measures {
		t.Logf("%s: %v", m.name, &tallies[i])
		if tallies[i].ours-tallies[i].stock > tallies[i].luck() {
			faults = append(faults, fault{"more " + m.name, tallies[i].String()})
		}
	}
	return faults
}

func TestNeverWorseThanStock(t *testing.T) {
	for _, f := range compare(t, "{}", *firstSeed, *seedCount) {
		t.Errorf("%s: %s", f.kind, f.story)
	}
	if t.Failed() {
		t.Log("For all that happened under one seed: make promise SEED=… SEEDS=1 TESTFLAGS=-story")
	}
}

func TestBadSchedulersAreCaught(t *testing.T) {
	faults, s := compare(t, firstFit, 1, 16), newScript(1)
	lowLine, theirs := play(t, s, `{"headroom": {"memoryCeilingPercent": 30, "maxHold": "forever"}}`), play(t, s, stock)
	faults = append(faults, lowLine.faults...)
	for _, kind := range []string{heldWithRoom, gathered, ontoBusyCPUs, "more evictions", "more node-minutes over 100% CPU", "more workload-minutes not apart"} {
		if !slices.ContainsFunc(faults, func(f fault) bool { return f.kind == kind }) {
			t.Errorf("no bad scheduler had the fault %q", kind)
		}
	}
	if ours, stocks := leftPending(lowLine, theirs), leftPending(theirs, lowLine); ours <= stocks {
		t.Errorf("a line of 30%% left pods Pending for %.0f minutes, and stock for %.0f", ours, stocks)
	}
}

func TestASeedPlaysTheSameAgain(t *testing.T) {
	for _, arguments := range []string{"{}", stock} {
		first, again := play(t, newScript(*firstSeed), arguments).story, play(t, newScript(*firstSeed), arguments).story
		for i := range min(len(first), len(again)) {
			if first[i] != again[i] {
				t.Fatalf("under %s the runs part:\n%s\n%s", arguments, first[i], again[i])
			}
		}
		if len(first) != len(again) {
			t.Errorf("under %s one run has %d events, and the other %d", arguments, len(first), len(again))
		}
	}
}
