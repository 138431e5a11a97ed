package e2e

import (
	"fmt"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	. "plimsoll.dev/plimsoll/test/cluster"
)

// These tests have the delays and gaps of real figures. Time is scaled: as by default, a warm-up
// lasts eight samples.

// lateSamples is how many samples it takes for any change to show in all figures.
const lateSamples = 6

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

func TestNewPodsCountOnceWhileOnlyTheNodesFigureHasThem(t *testing.T) {
	b := newBed(t, node("a"))
	b.Metrics.SetNodeMemory("a", "20Gi")
	b.Metrics.SetAppMemory("web", "20Gi")
	b.startWithDelays()
	b.expectRoom("a", line-20)
	b.deploy(2, "web", needs(20))
	b.whileFiguresCatchUp(func() { b.expectRoom("a", line-20-2*20) })
}

func TestMemoryThatOnlyTheNodesFigureShowsDoesNotHideInItsReservation(t *testing.T) {
	reserve30Gi := func(n *v1.Node) { n.Status.Capacity[v1.ResourceMemory] = resource.MustParse("130Gi") }
	b := newBed(t, node("plain", reserve30Gi), node("other", reserve30Gi), node("third", reserve30Gi),
		node("volume", reserve30Gi), node("init", reserve30Gi))
	for _, each := range b.Nodes() {
		b.Metrics.SetNodeMemory(each.Name, "2Gi")
		b.resident("on-"+each.Name, each.Name, 50)
	}
	b.Metrics.SetAppVolumeMemory("model", "25Gi")
	b.resident("model", "volume", 5, MemoryVolume)
	b.Metrics.SetAppMemory("loader", "30Gi")
	b.Create(Pod("loader", On("init"), Requests("1m", "1Mi"), SlowInit))
	b.Eventually("the init container", func() bool { return IsInitializing(b.Pod("loader")) })
	b.DelayMetrics(SampleInterval)
	b.scheduler = b.StartScheduler(SchedulerOptions{Kubeconfig: chartKubeconfig})

	for name, want := range map[string]bool{"plain": true, "volume": false, "init": false} {
		if got := b.admits(name, needs(20)); got != want {
			t.Errorf("a pod of 20Gi is admitted to %s: %t, want %t", name, got, want)
		}
	}
}
