package nodecache

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/test/fixture"
)

var (
	apps      = []string{"api", "db", "web"}
	revisions = []string{"1", "2"}
	selectors = []string{"app=api", "app in (db,web),tier=1", "tier!=1", "tier", ""}
)

// churn makes random changes. Names come from short lists, so that they are used again.
type churn struct {
	*cluster
	fixture.Dice
	made int
}

func (c *churn) putNode(name string) {
	node := fixture.Node(name, 8, (1+c.Int64N(4))*16*gi, map[string]string{
		"rack": fmt.Sprint(c.IntN(1000)), fixture.CapacityType: fixture.Pick(c.Dice, "spot", "on-demand"),
	})
	if c.OneIn(4) {
		node.Labels[podinfo.MemoryCeiling] = "60"
		delete(node.Labels, "rack")
	}
	c.put(node)
}

func (c *churn) change(nodes int) {
	nodeName, podName := fmt.Sprint("n", c.IntN(nodes)), fmt.Sprint("p", c.IntN(4*nodes))
	switch node, pod := c.nodes[nodeName], c.pods[podName]; {
	case node == nil || c.OneIn(8):
		c.putNode(nodeName)
	case c.OneIn(12): // its pods stay, as they do for a while in a cluster
		c.check(c.scheduler.Remove(node))
		delete(c.nodes, nodeName)
	case pod == nil:
		pod = fixture.Pod(podName, fixture.On(nodeName), fixture.Requests(100, c.Int64N(3)*gi), fixture.Note("seat", fmt.Sprint(1+c.IntN(9))))
		if c.made++; !c.OneIn(6) {
			fixture.Of(fixture.Pick(c.Dice, apps...), fixture.Pick(c.Dice, revisions...))(pod)
		}
		pod.UID += types.UID(fmt.Sprint("-", c.made))
		c.put(pod)
	case c.OneIn(4):
		c.deletePod(pod)
	default:
		c.put(fixture.With(pod, fixture.Pick(c.Dice, fixture.Started(c.now), fixture.Started(fixture.LongAgo), fixture.Terminating,
			fixture.Label("tier", fmt.Sprint(c.IntN(2))), fixture.Note("group", "g"), fixture.Note("seat", "10"), fixture.Requests(200, 3*gi))))
	}
}

func workloadOf(app, revision string) podinfo.Workload {
	return podinfo.WorkloadOf(fixture.Pod("", fixture.Of(app, revision)), &cshim.Rules{})
}

// describe lists all that a cycle can read from a table, by node name, since slots differ between tables.
func (c *churn) describe(t *Cache, withFigures bool) (lines []string) {
	view := t.Sync(c.snapshot(), false)
	note := func(what string, of func(slot int32) any) {
		for _, node := range inOrder(c.nodes) {
			lines = append(lines, fmt.Sprintf("%s on %s: %+v", what, node.Name, of(t.rowOf(node.Name).slot)))
		}
	}
	for _, text := range selectors {
		selector, err := labels.Parse(text)
		c.check(err)
		for _, current := range []podinfo.Workload{{}, workloadOf("api", "2")} {
			count := t.Count(Selection{Selector: selector, Current: current})
			lines = append(lines, fmt.Sprint("total of ", text, ": ", count.Total))
			note("count of "+text, func(slot int32) any { return count.BySlot[slot] })
		}
	}
	for _, key := range []podinfo.Workload{workloadOf("api", "1"), workloadOf("db", "2"), {Family: podinfo.Family{Namespace: "default", Kind: "group", Name: "g"}}} {
		replicas := map[int32][]string{}
		for replica := range t.Replicas(key) {
			slot, _ := view.SlotOf(replica.Node.Name)
			replicas[slot] = append(replicas[slot], fmt.Sprint(replica.Pod.UID, "@", replica.Pod.Annotations))
		}
		note("replicas of "+key.Name, func(slot int32) any { return slices.Sorted(slices.Values(replicas[slot])) })
	}
	split, _ := podinfo.Rules(fixture.Pod("", fixture.Note("split", "spot=1,on-demand=1")), nil)
	pools := t.Pools(split)
	note("pool", func(slot int32) any { return pools[slot] })
	c.checkDomains(t)
	if withFigures {
		verdicts := c.verdicts(view.Table, 8*gi)
		note("figures", func(slot int32) any { return []any{t.rows[slot].in, t.rows[slot].out, verdicts[slot]} })
		lines = append(lines, fmt.Sprint("slots in use: ", len(slices.DeleteFunc(verdicts, func(v cshim.Verdict) bool { return v&cshim.Empty != 0 }))))
	}
	lines = append(lines, fmt.Sprint("pods and workloads: ", len(t.pods), len(t.workloads)))
	return lines
}

func (c *churn) checkDomains(t *Cache) {
	domains, count := t.Domains("rack")
	racks, numbers := map[int32]string{0: ""}, map[string]int32{"": 0}
	for slot, number := range domains {
		rack := ""
		if node := t.Node(t.index.Numbering, int32(slot)); node != nil {
			rack = node.Labels["rack"]
		}
		if _, seen := racks[number]; !seen {
			racks[number] = rack
		}
		if _, seen := numbers[rack]; !seen {
			numbers[rack] = number
		}
		if racks[number] != rack || numbers[rack] != number || number >= count || int(count) > 2*len(domains) {
			c.t.Fatalf("rack %q is domain %d of %d, among %v", rack, number, count, racks)
		}
	}
}

func (c *churn) expectSame(fresh *Cache, withFigures bool) {
	// Only earlier samples tell a node's baseline, so the fresh cache is given it.
	c.Sync(c.snapshot(), false)
	fresh.Sync(c.snapshot(), false)
	for _, slot := range fresh.listedSlots {
		r := fresh.rows[slot]
		r.in.Baseline = c.rowOf(r.node.Name).in.Baseline
		fresh.project(r)
	}
	got, want := c.describe(c.Cache, withFigures), c.describe(fresh, withFigures)
	for i := range want {
		if got[i] != want[i] {
			c.t.Fatalf("kept up to date: %s\nread afresh:     %s", got[i], want[i])
		}
	}
}

func TestACacheKeptUpToDateEqualsAFreshOne(t *testing.T) {
	for seed := range 6 {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			c := &churn{cluster: newCluster(t), Dice: fixture.NewDice(seed)}
			c.putNode("lasting")
			anySize := func(*v1.Pod) int64 { return c.Int64N(6 * gi) }
			for round := range 12 {
				var sampling sync.WaitGroup
				sample := c.measure(anySize)
				sampling.Go(func() { c.takeSample(sample) })
				for range 20 {
					for range c.IntN(10) {
						c.change(3 + seed*round)
					}
					c.sync()
				}
				sampling.Wait()
				fresh := c.newCache()
				c.expectSame(fresh, false)

				// A new sample ends what only history can tell: which departed pods a figure still includes.
				// A fresh table takes it before it has any nodes, and so by the other road.
				sample, fresh = c.measure(anySize), c.newCache()
				c.takeSample(sample)
				fresh.TakeSample(sample)
				c.expectSame(fresh, true)
				for range 10 {
					c.made++
					c.put(fixture.Pod(fmt.Sprint("new", c.made), fixture.Of(fixture.Pick(c.Dice, apps...), "2"), fixture.On(fmt.Sprint("n", c.IntN(3)))))
					c.putNode(fmt.Sprint("n", c.IntN(3)))
				}
				fresh = c.newCache()
				fresh.TakeSample(sample)
				c.expectSame(fresh, true)
			}
		})
	}
}

func TestAPodGroupsChangesAreSeenThoughNoGenerationMoves(t *testing.T) {
	c := newCluster(t, fixture.Node("n", 8, 16*gi, nil),
		fixture.Pod("first", fixture.Of("api", "1"), fixture.On("n")), fixture.Pod("last", fixture.Of("api", "1"), fixture.On("n")))
	nodes, web := c.snapshot(), []Selection{{Selector: labels.SelectorFromSet(labels.Set{"app": "web"})}}
	c.Sync(nodes, false)
	pods := nodes[0].GetPods()
	first := pods[0]
	pods[0] = &framework.PodInfo{Pod: fixture.Pod("member", fixture.Of("web", "1"), fixture.On("n"))}
	if c.Sync(nodes, true); len(c.Holding(web)[0]) == 0 {
		t.Error("a pod that took another's place in the group's cycle is not counted")
	}
	pods[0] = first
	if c.Sync(nodes, false); len(c.Holding(web)[0]) > 0 {
		t.Error("it is still counted after that cycle")
	}
}
