package promise

// What a seed decides: the nodes, the workloads, and what is done to them and when.

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"plimsoll.dev/plimsoll/test/fixture"
)

const (
	mi, gi = fixture.Mi, fixture.Gi
	length = 3 * time.Hour
)

// script is the same for both schedulers, and playing it does not change it.
type script struct {
	fixture.Dice
	zones    int
	scrape   time.Duration // how often metrics-server reads the kubelets
	machines []machine     // those that are there from the start
	apps     []*app
	steps    []step
}

type machine struct {
	name, zone          string
	spot                bool
	allocatable, system amounts // system is what runs outside of any pod
}

type step struct {
	at time.Duration
	do func(*world)
}

func newScript(seed int) *script {
	s := &script{Dice: fixture.NewDice(seed)}
	s.zones, s.scrape = fixture.Pick(s.Dice, 0, 2, 3), time.Duration(fixture.Pick(s.Dice, 15, 15, 30, 60))*time.Second
	var total amounts
	sizes := fixture.Pick(s.Dice, []int64{4}, []int64{4, 8}, []int64{4, 4, 8, 16})
	for i := range 3 + s.IntN(6) {
		cores := fixture.Pick(s.Dice, sizes...)
		m := machine{
			name: fmt.Sprint("node", i), spot: s.OneIn(2), system: amounts{s.between(300, 900) * mi, 100},
			allocatable: amounts{cores * fixture.Pick(s.Dice, 2*gi, 4*gi, 4*gi), 1000 * cores},
		}
		if s.zones > 0 {
			m.zone = fmt.Sprint("zone", i%s.zones)
		}
		s.machines, total = append(s.machines, m), total.plus(m.allocatable)
	}
	s.apps = []*app{{name: "agent", kind: daemonSet, main: container{request: amounts{100 * mi, 50}, use: amounts{150 * mi, 30}}}}

	// An operator has bought enough nodes for the requests, and for what is used on a quiet day.
	mayUse, mayRequest := total.percent(s.between(45, 85)), total.percent(75)
	for range 40 {
		a := s.newApp()
		most := int64(max(a.replicas, a.scalesTo))
		use, request := a.main.use.plus(a.sidecar.use).percent(100*most), a.main.request.plus(a.sidecar.request).percent(100*most)
		if use.within(mayUse) && request.within(mayRequest) {
			mayUse, mayRequest = mayUse.minus(use), mayRequest.minus(request)
			s.addApp(a)
		}
	}
	s.addDrains()
	s.addGapsInFigures()
	slices.SortStableFunc(s.steps, func(a, b step) int { return cmp.Compare(a.at, b.at) })
	return s
}

func (s *script) between(least, most int64) int64 { return least + s.Int64N(most-least+1) }

func (s *script) minutes(least, most int64) time.Duration {
	return time.Duration(s.between(least, most)) * time.Minute
}

func (s *script) at(at time.Duration, do func(*world)) { s.steps = append(s.steps, step{at, do}) }

func (s *script) newApp() *app {
	a := &app{name: fmt.Sprint("app", len(s.apps)), salt: s.Uint64(), byStock: s.OneIn(10)}
	a.kind = fixture.Pick(s.Dice, deployment, deployment, deployment, deployment, statefulSet, cronJob)
	a.replicas = fixture.Pick(s.Dice, 1, 1, 2, 2, 3, 3, 4, 6)
	if a.kind == cronJob {
		a.every, a.runsFor = s.minutes(10, 40), time.Duration(s.between(30, 400))*time.Second
	} else if s.OneIn(3) {
		a.scalesTo = a.replicas + 1 + s.IntN(6)
	}
	if a.kind == deployment {
		a.rule = fixture.Pick(s.Dice, noRule, noRule, noRule, noRule, noRule, avoidsItself, splits, spreadsByZone)
		if a.rule == spreadsByZone && s.zones == 0 || a.rule == splits && a.byStock {
			a.rule = noRule
		}
	}
	use := amounts{fixture.Pick[int64](s.Dice, 100, 250, 500, 1000, 2000, 3000) * mi, fixture.Pick[int64](s.Dice, 20, 50, 150, 400, 900)}
	requested := func() int64 { return fixture.Pick[int64](s.Dice, 15, 40, 110, 110, 200) }
	a.main = container{use: use, request: amounts{use.memory * requested() / 100, use.cpu * requested() / 100}}
	if s.OneIn(7) {
		a.main.request = amounts{}
	}
	if s.OneIn(4) {
		a.sidecar = container{request: amounts{64 * mi, 20}, use: amounts{s.between(30, 200) * mi, 20}}
	}
	if s.OneIn(4) {
		a.atStart.memory = min(use.memory*s.between(2, 4), 5*gi)
	}
	if s.OneIn(4) {
		a.atStart.cpu = s.between(500, 1500)
	}
	a.startsFor = time.Duration(s.between(45, 100)) * time.Second
	s.addTrouble(a)
	return a
}

func (s *script) addTrouble(a *app) {
	if s.OneIn(2) {
		a.trouble = fixture.Pick(s.Dice, crashes, outgrowsLimit, leaks, spikes, spikes, getsBusy, getsBusy)
		if a.kind == cronJob {
			a.trouble = fixture.Pick(s.Dice, spikes, hasLongTask, hasLargeRun)
		}
		a.from, a.inAll = s.minutes(15, 120), s.OneIn(3) && a.trouble != hasLongTask
		a.until, a.worst = a.from+s.minutes(20, 150), min(a.main.use.memory*s.between(3, 8), 7*gi)
		if a.trouble == hasLargeRun {
			a.until, a.worst, a.inAll = a.from+a.every, s.between(4, 10)*gi, false
		}
	}
	if a.trouble == outgrowsLimit || s.OneIn(3) {
		a.limit = max(2*a.main.use.memory, a.atStart.memory*3/2, a.worst*5/4, fixture.Pick(s.Dice, 0, 0, 12*gi))
	}
}

func (s *script) addApp(a *app) {
	s.apps = append(s.apps, a)
	scale := func(at time.Duration, replicas int) { s.at(at, func(w *world) { w.scale(a, replicas) }) }
	born := s.minutes(0, fixture.Pick[int64](s.Dice, 15, 15, 15, 120))
	scale(born, a.replicas)
	for at := born + s.minutes(10, 60); a.scalesTo > 0 && at < length; at += s.minutes(30, 70) {
		scale(at, a.scalesTo)
		at += s.minutes(10, 30)
		scale(at, a.replicas)
	}
	for at := born + s.minutes(15, 240); a.kind != cronJob && at < length; at += s.minutes(30, 240) {
		s.at(at, func(w *world) { w.rollOut(a) })
	}
}

// addDrains takes one node at a time out of service. It comes back, or a new one takes its place.
func (s *script) addDrains() {
	at := s.minutes(30, 90)
	for _, i := range s.Perm(len(s.machines))[:s.IntN(4)] {
		old, successor := s.machines[i], s.machines[i]
		successor.name += "b"
		s.at(at, func(w *world) { w.drain(w.node(old.name)) })
		if s.OneIn(2) {
			s.at(at+s.minutes(3, 8), func(w *world) { w.uncordon(w.node(old.name)) })
		} else {
			s.at(at+s.minutes(-2, 3), func(w *world) { w.join(successor) })
			s.at(at+4*time.Minute, func(w *world) { w.leave(w.node(old.name)) })
		}
		at += s.minutes(10, 40)
	}
}

func (s *script) addGapsInFigures() {
	for _, m := range s.machines {
		if s.OneIn(6) {
			from, lasts := fixture.Pick(s.Dice, 0, s.minutes(10, 150), s.minutes(10, 150)), s.minutes(1, 60)
			s.at(from, func(w *world) { w.loseFigures(m.name, lasts) })
		}
	}
	if s.OneIn(4) {
		lasts := s.minutes(1, 15)
		s.at(s.minutes(20, 150), func(w *world) { w.stopMetricsServer(lasts) })
	}
}
