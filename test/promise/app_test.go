package promise

// What a workload asks for, and what its pods really use. Nothing here depends on where a pod runs.

import (
	"fmt"
	"time"
)

// amounts are bytes and millicores.
type amounts struct{ memory, cpu int64 }

func (a amounts) plus(b amounts) amounts  { return amounts{a.memory + b.memory, a.cpu + b.cpu} }
func (a amounts) minus(b amounts) amounts { return amounts{a.memory - b.memory, a.cpu - b.cpu} }
func (a amounts) percent(p int64) amounts { return amounts{a.memory * p / 100, a.cpu * p / 100} }
func (a amounts) within(b amounts) bool   { return a.memory <= b.memory && a.cpu <= b.cpu }
func (a amounts) String() string          { return fmt.Sprintf("%dMi/%dm", a.memory/mi, a.cpu) }
func (a amounts) atLeast(b amounts) amounts {
	return amounts{max(a.memory, b.memory), max(a.cpu, b.cpu)}
}

// The kinds of workload.
const deployment, statefulSet, cronJob, daemonSet = "Deployment", "StatefulSet", "CronJob", "DaemonSet"

// A Deployment's own rule. All of them are soft.
const noRule, avoidsItself, spreadsByZone, splits = "", "avoids itself", "spreads by zone", "has a split"

// What can go wrong with a workload.
const (
	crashes       = "crashes"
	outgrowsLimit = "outgrows its limit"
	leaks         = "leaks"
	spikes        = "spikes"
	getsBusy      = "gets busy"
	hasLongTask   = "has a long task"
	hasLargeRun   = "has a large run"
)

type container struct{ request, use amounts }

type app struct {
	name, kind, rule   string
	salt               uint64
	byStock            bool // it names the stock scheduler, even in a cluster that has Plimsoll
	replicas, scalesTo int
	every, runsFor     time.Duration // of a CronJob

	main, sidecar container
	limit         int64   // of the main container's memory
	atStart       amounts // what it uses as it starts, where that is more
	startsFor     time.Duration

	trouble     string
	from, until time.Duration
	inAll       bool  // else only the replica of ordinal 0 has the trouble
	worst       int64 // the memory of a spike or of such a task, and what a leak loses in half an hour
}

func (a *app) String() string {
	text := fmt.Sprintf("%s (%s that uses %v, requests %v, starts at %v, limit %dMi", a.name, a.kind, a.main.use, a.main.request, a.atStart, a.limit/mi)
	if a.rule != noRule {
		text += ", " + a.rule
	}
	if a.trouble != "" {
		text += fmt.Sprintf(", %s from %v to %v", a.trouble, a.from, a.until)
	}
	return text + ")"
}

// has says whether a replica has a trouble at the moment.
func (a *app) has(trouble string, ordinal int, now time.Duration) bool {
	return a.trouble == trouble && (a.inAll || ordinal == 0) && a.from <= now && now < a.until
}

// use is that of a main container that has run for so long.
func (a *app) use(ordinal int, age, now time.Duration) amounts {
	use := a.main.use.percent(88 + noise(20, a.salt, uint64(ordinal)) + noise(5, a.salt+uint64(ordinal), uint64(now/time.Minute)))
	if age < a.startsFor {
		use = use.atLeast(a.atStart)
	}
	troubled := int64(min(age, now-a.from) / time.Second)
	switch {
	case a.has(outgrowsLimit, ordinal, now):
		use.memory += a.limit * troubled / 50
	case a.has(leaks, ordinal, now):
		use.memory += a.worst * troubled / 1800
	case a.has(spikes, ordinal, now) && (now-a.from)%(40*time.Minute) < 6*time.Minute, a.has(hasLongTask, ordinal, now), a.has(hasLargeRun, ordinal, now):
		use.memory = max(use.memory, a.worst)
	case a.has(getsBusy, ordinal, now):
		use.cpu = min(4*use.cpu+500, 3500)
	}
	const loading = 15 * time.Second
	use.memory = use.memory * int64(min(age+tick, loading)/time.Second) / int64(loading/time.Second)
	return use
}

// noise is below a bound, and is the same whenever and in whatever order it is asked for.
func noise(bound int64, a, b uint64) int64 {
	x := (a ^ b*0x9e3779b97f4a7c15) * 0xd6e8feb86659fd93
	x = (x ^ x>>32) * 0xd6e8feb86659fd93
	return int64(x>>33) % bound
}
