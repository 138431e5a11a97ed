package e2e

import (
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	. "plimsoll.dev/plimsoll/test/cluster"
)

func TestUsedIsTheLargerOfTheKubeletsTwoSignals(t *testing.T) {
	reserve10Gi := func(n *v1.Node) { n.Status.Capacity[v1.ResourceMemory] = resource.MustParse("110Gi") }
	b := newBed(t, node("unreserved"), node("within", reserve10Gi), node("beyond", reserve10Gi))
	for name, daemons := range map[string]string{"unreserved": "20Gi", "within": "4Gi", "beyond": "25Gi"} {
		b.Metrics.SetNodeMemory(name, daemons)
		b.resident("on-"+name, name, 30)
	}
	b.start("")
	b.expectRoom("unreserved", line-30-20)
	b.expectRoom("within", line-30)
	b.expectRoom("beyond", line-30-(25-10))
}

func TestYoungPodCountsAsWhatItMayGrowTo(t *testing.T) {
	b := newBed(t, node("warm"), node("small"), node("large"))
	b.resident("warm", "warm", 10, Requests("1", "40Gi"))
	b.resident("small", "small", 10, Requests("1", "40Gi"), Age(0))
	b.resident("large", "large", 60, Requests("1", "40Gi"), Age(0))
	b.start("usage: {warmUp: 30m}")
	b.expectRoom("warm", line-10)
	b.expectRoom("small", line-40)
	b.expectRoom("large", line-60)

	b.RestartContainers(b.Pod("warm"))
	b.expectRoom("warm", line-40)
}

func TestHeldPodFollowsTheEndOfAWarmUp(t *testing.T) {
	b := newBed(t, node("a"))
	b.start("usage: {warmUp: 3s}")
	b.resident("young", "a", 10, needs(80), Age(0))
	b.Create(Pod("next", needs(50)))
	b.awaitOn("a", "next")
	if after := b.Pod("next").Status.StartTime.Sub(b.Pod("young").Status.StartTime.Time); after < 3*time.Second {
		t.Errorf("the next pod started %v into a warm-up of 3s", after)
	}
}

func TestUnmeasuredPodsCountWhoeverBoundThem(t *testing.T) {
	b := newBed(t, node("a"))
	b.Metrics.SetNodeMemory("a", "20Gi")
	b.Metrics.Freeze()
	b.start("")
	b.In("other-team").Create(Pod("theirs", On("a"), Age(0), Requests("1", "30Gi"),
		func(p *v1.PodTemplateSpec) { p.Spec.SchedulerName = v1.DefaultSchedulerName }))
	b.expectOn("a", "ours", needs(10))
	b.expectRoom("a", line-20-30-10)

	b.scheduler.Kill()
	b.start("")
	b.expectRoom("a", line-20-30-10)
}

func TestPodThatStartedAfterTheNodesFigureIsAddedToIt(t *testing.T) {
	b := newBed(t, node("a"))
	b.resident("late", "a", 30, Age(10*time.Second))
	b.Metrics.SetLie(func(sample *Sample) {
		sample.Nodes[0].Timestamp.Time = time.Now().Add(-2 * time.Minute)
		sample.Nodes[0].Usage[v1.ResourceMemory] = resource.MustParse("20Gi")
	})
	b.start("")
	b.awaitMetric(0, "plimsoll_unmeasured_nodes") // a figure from before the node was made counts once another follows it
	b.expectRoom("a", line-20-30)
}

func TestPodCountsUntilItIsGoneAndNoLonger(t *testing.T) {
	b := newBed(t, node("a"))
	b.Metrics.SetNodeMemory("a", "10Gi")
	b.resident("leaving", "a", 40, slowToStop)
	b.resident("finishing", "a", 20)
	b.Metrics.Freeze()
	b.start("")
	b.Kubelets.SetShutdownTime(time.Hour)
	b.Delete("pod", "leaving")
	b.expectRoom("a", line-10-40-20)

	b.Kubelets.SetShutdownTime(0)
	b.Eventually("the terminating pod to go", func() bool { return b.Pod("leaving") == nil })
	b.expectRoom("a", line-10-20)
	b.Finish(b.Pod("finishing"))
	b.expectRoom("a", line-10)

	// A sample without the two pods must not be credited with them again.
	b.Metrics.Thaw()
	nextSecond()
	b.scheduler.AwaitSample()
	b.expectRoom("a", line-10)
}

func TestDepartureFreesAHeldPodWithNoNewSample(t *testing.T) {
	b := newBed(t, node("a"))
	b.resident("hog", "a", 80)
	b.start("usage: {interval: 1h, maxAge: 2h}")
	b.expectHeld(b.try("next", needs(20)), memoryLine)
	b.Delete("pod", "hog")
	b.awaitOn("a", "next")
}

func TestRecreatedPodDoesNotInheritItsNamesakesFigure(t *testing.T) {
	b := newBed(t, node("a"), node("b"))
	b.Metrics.SetNodeMemory("a", "5Gi")
	b.Metrics.SetAppMemory("db", "50Gi")
	b.start("")
	b.Create(StatefulSet(1, Template("db", needs(10), pinnedTo("a"))))
	b.Settle("db", 1)
	b.Metrics.Freeze()
	b.scheduler.AwaitSample()
	b.expectRoom("a", line-5-50)

	nextSecond()
	b.remove(b.Pod("db-0"))
	b.Settle("db", 1)
	b.expectRoom("a", line-5-10)

	b.Patch("statefulset", "db", "spec: {template: {spec: {nodeSelector: {kubernetes.io/hostname: b}}}}")
	b.Eventually("db-0 to move", func() bool { return b.Placed("db")["b"] == 1 })
	b.expectRoom("a", line-5)
	b.expectRoom("b", line-10)
}
