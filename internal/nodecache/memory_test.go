package nodecache

import (
	"fmt"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/klog/v2"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/test/fixture"
)

func running(name string, changes ...fixture.Change) *v1.Pod {
	return fixture.With(fixture.Pod(name, fixture.On("n"), fixture.Started(fixture.LongAgo)), changes...)
}

// busyNode has two pods of 4Gi, and 2Gi of its own.
func busyNode(t *testing.T) (c *cluster, takeSample func()) {
	c = newCluster(t, fixture.Node("n", 8, 32*gi, nil), running("db-0"), running("db-1"))
	takeSample = func() {
		sample := c.measure(each(4 * gi))
		figure := sample.Nodes["n"]
		figure.MemoryBytes += 2 * gi
		sample.Nodes["n"] = figure
		c.takeSample(sample)
	}
	takeSample()
	c.sync()
	c.expectProjected("n", 10*gi)
	return c, takeSample
}

func TestADepartedPodIsCreditedOnce(t *testing.T) {
	for _, informerFirst := range []bool{true, false} {
		c, takeSample := busyNode(t)
		pod := c.pods["db-0"]
		if !informerFirst {
			c.check(c.scheduler.Remove(pod))
			c.sync()
			c.expectProjected("n", 6*gi)
		}
		c.deletePod(pod)
		c.sync()
		c.expectProjected("n", 6*gi)
		takeSample()
		c.expectProjected("n", 6*gi)
		if len(c.departed) > 0 {
			t.Errorf("the node's figure has moved on, yet %v are kept", c.departed)
		}
	}
}

// A profile with no pods to place runs no cycle, while others go on placing theirs.
func TestAPodReplacedLongBeforeTheNextCycleIsNotCredited(t *testing.T) {
	c, takeSample := busyNode(t)
	c.deletePod(c.pods["db-0"])
	successor := running("db-0", fixture.Started(c.now))
	successor.UID = "successor"
	c.put(successor)
	takeSample()
	takeSample()
	c.sync()
	c.expectProjected("n", 10*gi)
}

// verdicts has what the line says of each slot, for a pod that requests nothing and is expected to use this much.
func (c *cluster) verdicts(table *cshim.NodeTable, memory int64) []cshim.Verdict {
	var attempt cshim.Attempt
	attempt.Begin(table)
	attempt.Demand.NowMs = c.now.UnixMilli()
	attempt.Placement.Pod.Info.ExpectedMemory = memory
	_, err := attempt.Schedule(&cshim.Rules{}, nil)
	c.check(err)
	return attempt.Verdicts
}

func TestACloneCreditsAVictimWithWhatItUses(t *testing.T) {
	c, _ := busyNode(t)
	clone := c.snapshot()[0].Snapshot()
	for _, want := range []cshim.Verdict{cshim.OverMemory, 0} { // 30Gi, then 26Gi, against a line at 27.2Gi
		if verdict := c.verdicts(c.ProjectClone(clone), 20*gi)[0]; verdict != want {
			t.Errorf("with %d pods the verdict is %d, want %d", len(clone.GetPods()), verdict, want)
		}
		c.check(clone.RemovePod(klog.Background(), clone.GetPods()[0].GetPod()))
	}
	c.expectProjected("n", 10*gi)
}

func TestASlowClockCreditsNoDepartureTwice(t *testing.T) {
	c := newCluster(t, fixture.Node("n", 8, 32*gi, nil), running("stays"), running("leaves"))
	lateSample := func() {
		c.now = c.now.Add(15 * time.Second)
		c.takeSample(fixture.Sample(c.now.Add(-time.Minute), inOrder(c.nodes), inOrder(c.pods), each(4*gi)))
	}
	lateSample()
	c.sync()
	c.deletePod(c.pods["leaves"])
	c.sync()
	sample := fixture.Sample(c.now.Add(-45*time.Second), inOrder(c.nodes), inOrder(c.pods), each(4*gi))
	figure := sample.Nodes["n"]
	figure.MemoryBytes += 6 * gi // of its own, so that the node's figure is the one that counts
	sample.Nodes["n"] = figure
	c.now = c.now.Add(15 * time.Second)
	c.takeSample(sample)
	c.expectProjected("n", 10*gi)
}

func TestANodeMadeAnewDoesNotInheritItsNamesakesFigure(t *testing.T) {
	c, takeSample := busyNode(t)
	for _, pod := range c.pods {
		c.deletePod(pod)
	}
	anew := fixture.Node("n", 8, 32*gi, nil)
	anew.UID, anew.CreationTimestamp = "anew", metav1.NewTime(c.now.Add(-time.Second)) // its namesake's clock was ahead
	c.put(anew)
	c.sync()
	if c.expectProjected("n", 0); c.Unmeasured() != 1 {
		t.Error("the new node counts as measured")
	}
	takeSample()
	c.expectProjected("n", 2*gi)
}

func TestAFigureFromTheFutureCountsAsNone(t *testing.T) {
	virtual := fixture.Node("virtual", 8, 32*gi, map[string]string{"type": "virtual-kubelet"})
	c := newCluster(t, fixture.Node("n", 8, 32*gi, nil), virtual)
	c.takeSample(fixture.Sample(c.now.Add(time.Hour), inOrder(c.nodes), nil, nil))
	if got := c.Unmeasured(); got != 1 {
		t.Errorf("%d nodes are unmeasured, want the real one alone", got)
	}
}

func TestMemoryThatOnlyTheNodeShowsDoesNotHideInItsReservation(t *testing.T) {
	initialising := func(pod *v1.Pod) {
		pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses = nil, pod.Status.ContainerStatuses
	}
	inMemory := func(pod *v1.Pod) {
		pod.Spec.Volumes = []v1.Volume{{VolumeSource: v1.VolumeSource{EmptyDir: &v1.EmptyDirVolumeSource{Medium: v1.StorageMediumMemory}}}}
	}
	for name, test := range map[string]struct {
		change fixture.Change
		want   int64
	}{
		"a memory emptyDir": {inMemory, 4 * gi}, "an init container": {initialising, 4 * gi}, "neither": {func(*v1.Pod) {}, gi},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, running("model", test.change))
			for _, name := range []string{"n", "peer"} {
				node := fixture.Node(name, 8, 12*gi, nil)
				node.Status.Capacity = v1.ResourceList{v1.ResourceMemory: resource.MustParse("20Gi"), "hugepages-2Mi": resource.MustParse("4Gi")}
				c.put(node)
			}
			sample := c.measure(each(gi))
			for name, outside := range map[string]int64{"n": 4 * gi, "peer": gi} {
				figure := sample.Nodes[name]
				figure.MemoryBytes += outside
				sample.Nodes[name] = figure
			}
			c.takeSample(sample)
			c.sync()
			c.expectProjected("n", test.want)
		})
	}
}

func TestCachesStayBoundedAsWorkloadsComeAndGo(t *testing.T) {
	const together = 100
	c := newCluster(t, fixture.Node("n", 8, 32*gi, nil))
	for from := 0; from < 30*together; from += together {
		for i := from; i < from+together; i++ {
			app := fmt.Sprint("app", i)
			c.put(running(app, fixture.Of(app, "1"), fixture.Label(app, "own")))
		}
		c.sync()
		c.takeSample(c.measure(each(gi)))
		for _, pod := range inOrder(c.pods)[:together/10] {
			c.Domains(pod.Name)
			if got := c.Count(Selection{Selector: labels.SelectorFromSet(labels.Set{pod.Name: "own"})}).Total; got != 1 {
				t.Fatalf("%d pods have the label %s, want 1", got, pod.Name)
			}
		}
		for _, pod := range c.pods {
			c.deletePod(pod)
		}
	}
	c.sync()
	for range maxIdleSamples + 1 {
		c.takeSample(c.measure(each(gi)))
	}
	for name, size := range map[string][2]int{
		"pods": {len(c.Cache.pods), 0}, "workloads": {len(c.workloads), 0}, "departures": {len(c.departed), 0},
		"columns": {c.columns.Len(), maxColumns}, "counters": {len(c.counters.kept), 0}, "indexes": {len(c.counters.indexes), 0},
	} {
		if size[0] != size[1] {
			t.Errorf("%d %s are kept, want %d", size[0], name, size[1])
		}
	}
}

func TestLargeSelectorsAreBoundedInBytesAndSoonDropped(t *testing.T) {
	c := newCluster(t, fixture.Node("n", 8, 32*gi, nil))
	c.sync()
	values := make([]string, 2000)
	for round := range 20 {
		for i := range values {
			values[i] = fmt.Sprint(strings.Repeat("v", 50), round, "-", i)
		}
		large, err := labels.NewRequirement("app", selection.NotIn, values)
		c.check(err)
		c.Count(Selection{Selector: labels.NewSelector().Add(*large)})
	}
	if kept := len(c.counters.kept); kept == 0 || kept*c.counters.kept[0].key.bytes() > maxCounterBytes {
		t.Errorf("%d large selectors are kept", kept)
	}
	c.put(running("a"), running("b"))
	if c.sync(); len(c.counters.kept) > 0 {
		t.Errorf("plain pods go on paying for %d large selectors", len(c.counters.kept))
	}
}

func TestTheTableShrinksWithTheCluster(t *testing.T) {
	c, _ := busyNode(t)
	for i := range 200 {
		c.put(fixture.Node(fmt.Sprint("more", i), 8, 32*gi, nil))
	}
	before := c.Sync(c.snapshot(), false)
	for i := range 200 {
		c.check(c.scheduler.Remove(c.nodes[fmt.Sprint("more", i)]))
	}
	if after := c.Sync(c.snapshot(), false); after.Slots() != slotsFor(1) || after.Numbering == before.Numbering {
		t.Errorf("one node has %d slots, of numbering %d", after.Slots(), after.Numbering)
	}
	c.expectProjected("n", 10*gi)
}
