package e2e

import (
	"math"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metricsapi "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	. "plimsoll.dev/plimsoll/test/cluster"
)

func TestHeldPodIsToldWhyAndRetriedOnlyWhenThereIsRoom(t *testing.T) {
	b := newBed(t, node("hot"), node("hotter"))
	b.Metrics.SetNodeMemory("hot", "81Gi")
	b.Metrics.SetNodeMemory("hotter", "93Gi")
	b.start("headroom: {maxHold: forever}")
	b.expectHeld(b.try("job", needs(7)), "memory line of 85 percent", "used 81Gi", "this pod 7Gi", "expected-memory")
	b.expectWarning("FailedScheduling", "job", "memory line of 85 percent")
	b.awaitMetric(1, "plimsoll_held_pods", "reason=memory_line")

	b.scheduler.AwaitSample()
	attempts := b.scheduler.Metric("scheduler_schedule_attempts_total")
	b.Metrics.SetNodeMemory("hot", "79Gi")
	for range 3 {
		b.scheduler.AwaitSample()
	}
	if retries := b.scheduler.Metric("scheduler_schedule_attempts_total") - attempts; retries > 0 {
		t.Errorf("retried %v times on samples that showed no room", retries)
	}

	before := b.Pod("job")
	b.Patch("node", "hot", "metadata: {labels: {any: change}}")
	b.awaitMetric(2, "plimsoll_refusals_total")
	if b.scheduler.AwaitSample(); WhyPending(b.Pod("job")) != WhyPending(before) {
		t.Errorf("the cause is the same, but the message is now: %s", WhyPending(b.Pod("job")))
	}

	b.Metrics.SetNodeMemory("hotter", "77Gi")
	b.awaitOn("hotter", "job")
	b.awaitMetric(0, "plimsoll_held_pods")
}

func TestOverduePodTakesTheCoolestNodeUpTo95(t *testing.T) {
	b := newBed(t, node("coolest"), node("preferred", pool("preferred")), node("brimming"))
	for name, used := range map[string]string{"coolest": "86Gi", "preferred": "90Gi", "brimming": "97Gi"} {
		b.Metrics.SetNodeMemory(name, used)
	}
	b.start("{headroom: {maxHold: 2s}, capacityRatio: {strategy: Pack}}")
	b.expectHeld(b.try("too-large", needs(10)), memoryLine)
	b.Create(Pod("overdue", needs(2), PreferNodes(100, "pool", "preferred")))
	b.awaitOn("coolest", "overdue")
	b.expectWaited(b.Pod("overdue"), 2*time.Second)
	b.expectWarning("OverTheLine", "overdue", "coolest")
	b.awaitMetric(1, "plimsoll_over_the_line_total")

	b.expectHeld(b.Pod("too-large"), memoryLine)
	b.Metrics.SetNodeMemory("brimming", "84Gi")
	b.awaitOn("brimming", "too-large")
}

func TestRestartDoesNotBeginAHoldAgain(t *testing.T) {
	b := newBed(t, node("hot"))
	b.Metrics.SetNodeMemory("hot", "90Gi")
	b.start("headroom: {maxHold: 1h}")
	b.expectHeld(b.try("job"), memoryLine)
	since, _, _ := strings.Cut(WhyPending(b.Pod("job")), ". As of")
	b.scheduler.Kill()

	b.Backdate(b.Pod("job"), 2*time.Hour) // as if it had been Pending for another reason before
	nextSecond()
	b.start("headroom: {maxHold: 1h}")
	b.awaitMetric(1, "plimsoll_held_pods")
	b.expectHeld(b.Pod("job"), since)
	b.scheduler.Kill()

	b.start("headroom: {maxHold: 1s}")
	b.awaitOn("hot", "job")
	if refusals := b.scheduler.Metric("plimsoll_refusals_total"); refusals > 0 {
		t.Errorf("the new leader held the pod %v more times", refusals)
	}
}

func TestFixForALeakRollsOutAfterMaxHold(t *testing.T) {
	b := newBed(t, node("a"))
	b.start("headroom: {maxHold: 2s}")
	b.deploy(1, "web")
	b.Metrics.SetPodMemory(b.Pods("web")[0].Name, "70Gi")
	b.scheduler.AwaitSample()
	b.Roll("web", 1)
	b.expectWaited(b.Pods("web")[0], 2*time.Second)
}

func TestHeldPodIsFreedWhenItsSampleGoesStale(t *testing.T) {
	for name, fault := range map[string]func(*Metrics){
		"the figures stop moving": (*Metrics).Freeze,
		"the server is down":      func(m *Metrics) { m.SetOutage(true) },
		"the node drops out":      func(m *Metrics) { m.SetUnmeasured("hot") },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t, node("hot"), node("cool"), Pod("honest", On("cool"), Requests("10", "30Gi")))
			b.Metrics.SetNodeMemory("hot", "90Gi")
			b.start("{usage: {maxAge: 4s}, headroom: {maxHold: forever}}")
			b.expectHeld(b.try("pinned", pinnedTo("hot")), memoryLine)
			fault(b.Metrics)
			b.awaitOn("hot", "pinned")
			// By requests the hot node is the emptier, so it is the last sample that ranks it.
			b.expectOn("cool", "free")
		})
	}
}

func TestSchedulingStartsThoughTheMetricsServerNeverAnswers(t *testing.T) {
	b := newBed(t, node("a"))
	b.Metrics.SetHung(true)
	b.start("")
	b.expectOn("a", "job")
}

func TestBadFiguresHarmNoOtherNode(t *testing.T) {
	use := func(quantity resource.Quantity) func(*metricsapi.NodeMetrics) {
		return func(m *metricsapi.NodeMetrics) { m.Usage[v1.ResourceMemory] = quantity }
	}
	faults := map[string]func(*metricsapi.NodeMetrics){
		"negative":    use(resource.MustParse("-5Gi")),
		"largest":     use(*resource.NewQuantity(math.MaxInt64, resource.BinarySI)),
		"overflowing": use(resource.MustParse("1e30")),
		"empty":       func(m *metricsapi.NodeMetrics) { m.Usage = nil },
		"undated":     func(m *metricsapi.NodeMetrics) { m.Timestamp = metav1.Time{} },
		"future":      func(m *metricsapi.NodeMetrics) { m.Timestamp.Time = time.Now().AddDate(100, 0, 0) },
	}
	b := newBed(t, node("sound"))
	b.resident("sound", "sound", 40)
	for name := range faults {
		b.Create(node(name))
	}
	b.resident("misread", "empty", 1, Rule("group", "misread"))
	b.Metrics.SetPodMemory("misread", "7Ei")
	b.Metrics.SetLie(func(sample *Sample) {
		for i := range sample.Nodes {
			if fault := faults[sample.Nodes[i].Name]; fault != nil {
				fault(&sample.Nodes[i])
			}
		}
		sample.Nodes = append(sample.Nodes, metricsapi.NodeMetrics{ObjectMeta: metav1.ObjectMeta{Name: "no-such-node"}})
		sample.Pods = append(sample.Pods, metricsapi.PodMetrics{})
	})
	b.start("")
	b.expectRoom("sound", line-40)
	b.expectOn("sound", "replica-of-misread", pinnedTo("sound"), Rule("group", "misread"))
	for name := range faults {
		b.expectOn(name, "on-"+name, pinnedTo(name))
	}
}
