package e2e

import (
	"fmt"
	"testing"

	. "plimsoll.dev/plimsoll/test/cluster"
)

// These tests have the delays and gaps of real figures. Time is scaled: as by default, a warm-up
// lasts eight samples.

// lateSamples is how many samples it takes for any change to show in all figures.
const lateSamples = 4

func (b *bed) startWithDelays() {
	b.t.Helper()
	const interval = 2 * SampleInterval // much shorter, and timestamps in whole seconds would hide the delays
	b.DelayMetrics(interval)
	b.start(fmt.Sprintf("usage: {interval: %v, warmUp: %v}", interval, 8*interval))
}

// whileFiguresCatchUp runs a check again and again, until the last change is in all figures.
func (b *bed) whileFiguresCatchUp(check func()) {
	b.t.Helper()
	for end := b.Metrics.Polls() + lateSamples; b.Metrics.Polls() <= end && !b.t.Failed(); {
		check()
	}
}

func TestLateFiguresLetATrickleFillANodeToItsLineAndNoFurther(t *testing.T) {
	b := newBed(t, node("a"))
	b.Metrics.SetAppMemory("web", "20Gi")
	b.startWithDelays()
	for _, pod := range Pods(6, "web", needs(20)) {
		b.Create(pod)
		b.scheduler.AwaitSample()
	}
	b.Eventually("four pods to run", func() bool { return Count(b.Pods("web"), IsRunning) >= 4 })
	b.whileFiguresCatchUp(func() {
		b.scheduler.AwaitSample()
		b.Placed("web").Expect(t, Counts{"a": 4})
	})
}

func TestLateFiguresCreditADepartureOnce(t *testing.T) {
	b := newBed(t, node("a"))
	b.Metrics.SetNodeMemory("a", "30Gi")
	b.resident("leaving", "a", 40)
	b.startWithDelays()
	b.remove(b.Pod("leaving"))
	b.whileFiguresCatchUp(func() {
		if b.admits("a", needs(line-30+1)) {
			t.Error("a pod was let over the line")
		}
	})
	b.Eventually("the room to be free", func() bool { return b.admits("a", needs(line-30-1)) })
}

func TestRestartedPodCountsWhileItHasNoFigure(t *testing.T) {
	b := newBed(t, node("a"))
	b.resident("db", "a", 50)
	b.startWithDelays()
	b.RestartContainers(b.Pod("db"))
	b.whileFiguresCatchUp(func() {
		if b.admits("a", needs(line-50+1)) {
			t.Error("it was not counted")
		} else if !b.admits("a", needs(line-50-1)) {
			t.Error("it was counted twice")
		}
	})
}
