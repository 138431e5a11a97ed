// Package chaos shakes a cluster in a seeded order, and checks Plimsoll's promises all the while.
// The seed fixes what is done, not its timing, so a failure may take a few runs to come back.
package chaos

import (
	"flag"
	"math/rand/v2"
	"testing"

	"plimsoll.dev/plimsoll/test/cluster"
)

var (
	steps = flag.Int("steps", 12, "how many rounds of trouble to play")
	seed  = flag.Uint64("seed", 1, "chooses the trouble")
)

// deck deals every card once before it deals any twice, so that a short run misses none.
type deck struct {
	cards, left []trouble
}

func (d *deck) deal(random *rand.Rand) trouble {
	if len(d.left) == 0 {
		d.left = append(d.left, d.cards...)
		random.Shuffle(len(d.left), func(i, j int) { d.left[i], d.left[j] = d.left[j], d.left[i] })
	}
	card := d.left[0]
	d.left = d.left[1:]
	return card
}

func TestChaos(t *testing.T) {
	t.Logf("to repeat: make soak SEED=%d STEPS=%d", *seed, *steps)
	w := newWorld(t, cluster.New(t, cluster.Options{}), rand.New(rand.NewPCG(*seed, 0)))
	decks := []*deck{{cards: nodeTroubles}, {cards: metricsTroubles}, {cards: crowdTroubles}, {cards: splitTroubles}, {cards: scarceTroubles}, {cards: deaths}}
	var before footprint
	for step := range *steps {
		// The last third is one scheduler's life, which gives a leak the time to show.
		if step == *steps*2/3 {
			decks = decks[:len(decks)-1]
			before = w.footprint()
		}
		w.beginRound()
		var names []string
		for _, deck := range decks {
			card := deck.deal(w.random)
			names = append(names, card.name)
			card.cause(w)
			w.checkSafety()
		}
		t.Logf("round %d: %q", step+1, names)
		w.endRound()
	}
	t.Logf("%d placements were checked against the line; %d times a pod was rightly left held", len(w.checked), w.heldSeen)
	if len(w.checked) == 0 || w.heldSeen == 0 {
		t.Error("the run never tested the line")
	}
	t.Logf("%d preemptions, and %d handovers of a device", w.preemptions, w.handovers)
	if w.preemptions == 0 || w.handovers == 0 {
		t.Error("the run never tested one of them")
	}
	w.checkMovesStop()
	w.checkNothingIsLeft(before)
}
