package nodecache

import (
	"fmt"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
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
		c.TakeSample(sample)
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
		if len(c.table.departed) > 0 {
			t.Errorf("the node's figure has moved on, yet %v are kept", c.table.departed)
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

func TestACloneCreditsAVictimWithWhatItUses(t *testing.T) {
	c, _ := busyNode(t)
	clone := c.snapshot()[0].Snapshot()
	demand := &cshim.Demand{NowMs: c.now.UnixMilli(), Estimate: cshim.Amounts{cshim.Memory: 20 * gi}}
	for _, want := range []cshim.Verdict{cshim.OverMemory, 0} { // 30Gi, then 26Gi, against a line at 27.2Gi
		verdict, err := c.AdmitOn(Clone{Info: clone}, demand)
		if c.check(err); verdict != want {
			t.Errorf("with %d pods the verdict is %d, want %d", len(clone.GetPods()), verdict, want)
		}
		c.check(clone.RemovePod(klog.Background(), clone.GetPods()[0].GetPod()))
	}
	c.expectProjected("n", 10*gi)
}

func TestCachesStayBoundedAsWorkloadsComeAndGo(t *testing.T) {
	const together = 100
	c := newCluster(t, fixture.Node("n", 8, 32*gi, nil))
	for from := 0; from < maxRemembered+together; from += together {
		for i := from; i < from+together; i++ {
			app := fmt.Sprint("app", i)
			c.put(running(app, fixture.Of(app, "1"), fixture.Label(app, "own")))
		}
		c.sync()
		c.TakeSample(c.measure(each(gi)))
		for _, pod := range inOrder(c.pods)[:together/10] {
			c.table.Domains(pod.Name)
			if got := c.table.Tally(Selection{Selector: labels.SelectorFromSet(labels.Set{pod.Name: "own"})}).Total; got != 1 {
				t.Fatalf("%d pods have the label %s, want 1", got, pod.Name)
			}
		}
		for _, pod := range c.pods {
			c.deletePod(pod)
		}
	}
	c.sync()
	c.TakeSample(c.measure(each(gi)))
	table := &c.table
	for name, size := range map[string][2]int{
		"residents": {len(table.residents), 0}, "workloads": {len(table.workloads), 0}, "families": {len(table.families), 0},
		"departures": {len(table.departed), 0}, "values of a label": {len(table.tallies.indexes[0].pods), 0},
		"lessons": {table.remembered.Len(), maxRemembered}, "columns": {table.columns.Len(), maxColumns},
		"tallies": {len(table.tallies.kept), maxTallies}, "indexes": {len(table.tallies.indexes), maxIndexes},
	} {
		if size[0] != size[1] {
			t.Errorf("%d %s are kept, want %d", size[0], name, size[1])
		}
	}
}
