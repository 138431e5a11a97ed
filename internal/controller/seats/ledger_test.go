package seats

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/events"

	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/test/fixture"
)

// Under this split, every fourth seat is on-demand.
var split = fixture.Note("split", "spot=76,on-demand=24")

// cluster has a spot node in zone a and an on-demand node in zone b. Its informer is only as new as a test makes it.
type cluster struct {
	*Ledger
	t                           *testing.T
	server                      *fake.Clientset
	informer, nodes, namespaces cache.Store
	events                      chan string
	pack                        bool
	refusals                    []error // of the next patches
	patches                     int
}

// inCluster runs a test on a clock that skips ahead whenever all wait.
func inCluster(t *testing.T, test func(*cluster)) {
	synctest.Test(t, func(t *testing.T) {
		factory, recorder := informers.NewSharedInformerFactory(nil, 0), events.NewFakeRecorder(10)
		c := &cluster{
			t: t, server: fake.NewClientset(), events: recorder.Events,
			informer: factory.Core().V1().Pods().Informer().GetStore(), nodes: factory.Core().V1().Nodes().Informer().GetStore(),
		}
		c.namespaces = factory.Core().V1().Namespaces().Informer().GetStore()
		c.Ledger = NewLedger("plimsoll", c.server.CoreV1(), podinfo.NewListers(factory), recorder)
		c.addNode("spot", "spot", "a")
		c.addNode("on-demand", "on-demand", "b")
		apply := clienttesting.ObjectReaction(c.server.Tracker())
		c.server.PrependReactor("patch", "pods", func(action clienttesting.Action) (handled bool, pod runtime.Object, err error) {
			if c.patches++; len(c.refusals) > 0 {
				err, c.refusals = c.refusals[0], c.refusals[1:]
			} else if _, pod, err = apply(action); err != nil && !apierrors.IsNotFound(err) {
				err = apierrors.NewInvalid(schema.GroupKind{}, err.Error(), nil) // as the API server answers a failed test
			}
			return true, pod, err
		})
		go c.Run(t.Context())
		test(c)
	})
}

func (c *cluster) addNode(name, capacityType, zone string) {
	c.check(c.nodes.Add(fixture.Node(name, 1, fixture.Gi, map[string]string{fixture.CapacityType: capacityType, fixture.Zone: zone})))
}

func (c *cluster) remove(pod *v1.Pod) {
	c.check(errors.Join(c.informer.Delete(pod), c.server.CoreV1().Pods(pod.Namespace).Delete(c.t.Context(), pod.Name, metav1.DeleteOptions{})))
	c.OnDelete(cache.DeletedFinalStateUnknown{Obj: pod})
}

func (c *cluster) sync() { c.Sync(List(c.listers, "plimsoll", c.pack)) }

func seated(seat int) fixture.Change {
	return func(pod *v1.Pod) {
		fixture.Note("seat", strconv.Itoa(seat))(pod)
		cost(strconv.Itoa(-seat))(pod)
	}
}

func (c *cluster) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *cluster) create(name string, changes ...fixture.Change) *v1.Pod {
	pod := fixture.Pod(name, append(changes, fixture.Of("web", "1"))...)
	c.check(errors.Join(c.server.Tracker().Add(pod), c.informer.Add(pod)))
	return pod
}

func (c *cluster) take(pod *v1.Pod, nodeName string, wantSeat int32) *Claim {
	c.t.Helper()
	rules, _ := podinfo.Rules(pod, nil)
	node, err := c.listers.Nodes.Get(nodeName)
	c.check(err)
	claim := c.Take(pod, rules, node)
	if claim.seat != wantSeat {
		c.t.Errorf("%s has seat %d on %s, want %d", pod.Name, claim.seat, nodeName, wantSeat)
	}
	return claim
}

// expectWritten lets retries run, and then brings the informer up to date.
func (c *cluster) expectWritten(patches int, want map[string]string) {
	c.t.Helper()
	time.Sleep(2 * slowestRetry)
	synctest.Wait()
	pods, err := c.server.CoreV1().Pods("default").List(c.t.Context(), metav1.ListOptions{})
	c.check(err)
	got := map[string]string{}
	for _, pod := range pods.Items {
		got[pod.Name] = fmt.Sprint(pod.Annotations[podinfo.SeatAnnotation], "/", pod.Annotations[v1.PodDeletionCost])
		c.check(c.informer.Update(&pod))
	}
	if !maps.Equal(got, want) || c.patches != patches {
		c.t.Errorf("seat/cost is %v after %d patches, want %v after %d", got, c.patches, want, patches)
	}
}

func TestASeatIsTakenUntilItsPodGivesItUp(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.create("shown", split, fixture.On("spot"), seated(2))
		leaving := c.create("leaving", split, fixture.On("spot"), seated(1))
		c.sync()
		c.OnUpdate(leaving, fixture.With(leaving, fixture.Terminating))
		unbound := c.take(c.create("unbound", split), "spot", 1)
		deleted, retried := c.create("deleted", split), c.create("retried", split)
		c.take(deleted, "spot", 3)
		firstTry := c.take(retried, "spot", 5)
		c.take(retried, "on-demand", 4)

		c.Release(unbound)
		c.Release(firstTry) // which is no longer the pod's claim
		c.remove(deleted)
		for _, seat := range []int32{1, 3, 5} {
			c.take(c.create(fmt.Sprint("next", seat), split), "spot", seat)
		}
		c.take(c.create("last", split), "on-demand", 8)
	})
}

func TestTheLedgerGivesTheSeatThatCWouldFindAmongAllReplicas(t *testing.T) {
	inCluster(t, func(c *cluster) {
		dice, capped := rand.New(rand.NewPCG(1, 2)), fixture.Note("split-max", "on-demand=5")
		var claims []*Claim
		for i := range 3000 {
			if at := dice.IntN(120); at < len(claims) {
				c.Release(claims[at])
				claims = slices.Delete(claims, at, at+1)
				continue
			}
			var taken []int32
			for _, claim := range claims {
				taken = append(taken, claim.seat)
			}
			pod, node := fixture.Pod(fmt.Sprint(i), split, capped, fixture.Of("web", "1")), []string{"spot", "on-demand"}[dice.IntN(2)]
			rules, _ := podinfo.Rules(pod, nil)
			free := slices.DeleteFunc(rules.ListSeats(rules.PoolOf(node), len(taken)+1), func(seat int32) bool { return slices.Contains(taken, seat) })
			claims = append(claims, c.take(pod, node, free[0]))
		}
	})
}

func TestWithOneRuleAndNoSplitEachDomainCountsFromOne(t *testing.T) {
	for _, rule := range []fixture.Change{fixture.Spreads("web", fixture.Zone, v1.ScheduleAnyway), fixture.Avoids(1, fixture.Beside("web", fixture.Zone))} {
		inCluster(t, func(c *cluster) {
			for i, node := range []string{"spot", "on-demand", "spot", "on-demand"} {
				c.take(c.create(fmt.Sprint("p", i), rule), node, int32(1+i/2))
			}
		})
	}
}

func TestWhichPodsWantSeats(t *testing.T) {
	elsewhere := fixture.Beside("web", fixture.Zone)
	elsewhere.Namespaces = []string{"other"}
	for name, c := range map[string]struct {
		change fixture.Change
		want   bool
	}{
		"a split":                    {split, true},
		"a maximum alone":            {fixture.Note("split-max", "spot=1"), false},
		"away from itself by zone":   {fixture.Avoids(1, fixture.Beside("web", fixture.Zone)), true},
		"away from itself by host":   {fixture.Avoids(1, fixture.Beside("web", v1.LabelHostname)), false},
		"away from another app":      {fixture.Avoids(1, fixture.Beside("db", fixture.Zone)), false},
		"away from another's copies": {fixture.Avoids(1, elsewhere), false},
	} {
		pod := fixture.Pod("p", fixture.Of("web", "1"), c.change)
		if rules, _ := podinfo.Rules(pod, nil); Wanted(pod, rules) != c.want || Wanted(fixture.With(pod, fixture.Owner("Job", "j")), rules) {
			t.Errorf("%s: want a seat for a ReplicaSet's pod to be %t, and none for a Job's", name, c.want)
		}
	}
}

func cost(value string) fixture.Change {
	return func(pod *v1.Pod) { metav1.SetMetaDataAnnotation(&pod.ObjectMeta, v1.PodDeletionCost, value) }
}

func TestAWriteKeepsACostThatSomeoneElseSet(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.Write(c.t.Context(), c.take(c.create("plain", split), "spot", 1))
		c.Write(c.t.Context(), c.take(c.create("theirs", split, cost("100")), "spot", 2))
		c.Write(c.t.Context(), c.take(c.create("moved", split, fixture.Note("seat", "9"), cost("-9")), "spot", 3))
		c.Write(c.t.Context(), c.take(c.create("done", split, fixture.Note("seat", "4"), cost("-4")), "on-demand", 4))

		// This cost is newer than the informer.
		pod := c.create("raced", split)
		raced := c.take(pod, "spot", 5)
		_, err := c.server.CoreV1().Pods("default").Update(c.t.Context(), fixture.With(pod, cost("7")), metav1.UpdateOptions{})
		c.check(err)
		c.Write(c.t.Context(), raced)
		c.expectWritten(5, map[string]string{"plain": "1/-1", "theirs": "2/100", "moved": "3/-3", "done": "4/-4", "raced": "5/7"})
	})
}

func TestAFailedWriteIsRetriedUnlessItsClaimIsGone(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.refusals = slices.Repeat([]error{errors.New("unavailable")}, 4)
		released := c.take(c.create("released", split), "spot", 1)
		c.Write(c.t.Context(), released)
		c.Release(released)
		c.Write(c.t.Context(), c.take(c.create("kept", split), "spot", 1))
		c.expectWritten(5, map[string]string{"released": "/", "kept": "1/-1"})
	})
}

func TestRefusedWritesBackOffForTheWholeWorkloadAndWarnOnce(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.refusals = slices.Repeat([]error{apierrors.NewForbidden(v1.Resource("pods"), "", errors.New("100% denied"))}, 1000)
		want := map[string]string{}
		for i := range 100 {
			pod := c.create(fmt.Sprint("p", i), fixture.Spreads("web", fixture.Zone, v1.ScheduleAnyway), fixture.On("spot"))
			if claim := c.take(pod, "spot", int32(i+1)); c.NeedsWrite(claim, pod) {
				c.Write(c.t.Context(), claim)
			}
			want[pod.Name] = fmt.Sprint(i+1, "/", -i-1)
		}
		for range 35 {
			c.sync()
			time.Sleep(time.Second)
		}
		synctest.Wait()
		if c.patches != 8 || len(c.events) != 1 || !strings.HasSuffix(<-c.events, "100% denied") {
			t.Errorf("%d tries in 35 seconds, want 8, and one warning that gives the reason", c.patches)
		}
		c.server.Lock() // a retry is waiting for its timer
		c.refusals = nil
		c.server.Unlock()
		c.expectWritten(108, want)
	})
}

func TestAWriteWaitsForItsTurnButNotForever(t *testing.T) {
	inCluster(t, func(c *cluster) {
		expectPatches := func(want int, when string) {
			synctest.Wait()
			if patches := len(c.server.Actions()); patches != want {
				t.Errorf("%d patches %s, want %d", patches, when, want)
			}
		}
		for range bindingWriters {
			c.turns <- struct{}{} // a write that hangs
		}
		go c.Write(c.t.Context(), c.take(c.create("tired", split), "spot", 1))
		expectPatches(0, "while every turn is taken")
		time.Sleep(RequestTimeout)
		expectPatches(1, "after the longest wait")

		go c.Write(c.t.Context(), c.take(c.create("next", split), "spot", 2))
		go c.Write(c.t.Context(), c.take(c.create("last", split), "spot", 3))
		expectPatches(1, "while every turn is still taken")
		<-c.turns
		expectPatches(3, "once a turn is free")
	})
}

func TestSyncSeatsTheOldestFirstAndForgetsThoseThatLeave(t *testing.T) {
	inCluster(t, func(c *cluster) {
		young := func(pod *v1.Pod) { pod.CreationTimestamp = metav1.NewTime(fixture.Now) }
		pods := []*v1.Pod{
			c.create("a-young", split, fixture.On("spot"), young),
			c.create("b-old", split, fixture.On("spot")),
			c.create("seated", split, fixture.On("spot"), seated(2)),
			c.create("overflow", split, fixture.On("on-demand"), seated(8)),
			c.create("reserve", split, fixture.On("on-demand")),
			c.create("pending", split),
			c.create("not-ours", split, fixture.On("spot"), func(pod *v1.Pod) { pod.Spec.SchedulerName = "other" }),
		}
		if off := List(c.listers, "plimsoll", false).OffSplit(); off != 1 {
			t.Errorf("%d replicas are off a split of 4/1 at 3/2, want 1", off)
		}
		for range 3 {
			c.sync()
			c.expectWritten(3, map[string]string{
				"b-old": "1/-1", "seated": "2/-2", "a-young": "3/-3", "reserve": "4/-4", "overflow": "8/-8", "pending": "/", "not-ours": "/",
			})
		}
		for _, pod := range pods {
			c.remove(pod)
		}
		if len(c.claims)+len(c.workloads) > 0 {
			t.Errorf("the ledger still has %v and %v", c.claims, c.workloads)
		}
	})
}

func TestSeatsAreRenumberedOnceTheWorkloadIsAtRest(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.addNode("spot-b", "spot", "b")
		create := func(name, node string, seat int) {
			c.create(name, fixture.Note("split", "spot=1"), fixture.Avoids(1, fixture.Beside("web", fixture.Zone)), fixture.On(node), seated(seat))
		}
		create("a1", "spot", 1)
		create("a2", "spot", 2)
		create("b1", "spot-b", 3)
		c.sync()
		create("b2", "spot-b", 4)
		c.sync()
		c.expectWritten(0, map[string]string{"a1": "1/-1", "a2": "2/-2", "b1": "3/-3", "b2": "4/-4"})
		for range 3 {
			c.sync()
			c.expectWritten(2, map[string]string{"a1": "1/-1", "b2": "2/-2", "b1": "3/-3", "a2": "4/-4"})
		}
	})
}

func TestSeatsFollowTheSplitOfTheirNamespace(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.create("a", fixture.On("spot"))
		c.create("b", fixture.On("on-demand"))
		for i, step := range []struct{ split, a, b string }{{"spot=2,on-demand=1", "1/-1", "2/-2"}, {"spot=1,on-demand=9", "10/-10", "1/-1"}} {
			annotations := map[string]string{podinfo.Prefix + "split": step.split}
			c.check(c.namespaces.Add(&v1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "default", Annotations: annotations}}))
			c.sync()
			c.sync()
			c.expectWritten(2*(i+1), map[string]string{"a": step.a, "b": step.b})
		}
	})
}

func TestUnderPackAPlainWorkloadIsOrderedByNode(t *testing.T) {
	inCluster(t, func(c *cluster) {
		c.create("a", fixture.On("spot"))
		c.create("b", fixture.On("on-demand"))
		c.create("c", fixture.On("spot"))
		c.check(c.informer.Add(fixture.Pod("daemon", fixture.On("spot"), fixture.Owner("DaemonSet", "agent"))))
		for i := range 3 {
			c.check(c.informer.Add(fixture.Pod(fmt.Sprint("neighbour", i), fixture.On("on-demand"))))
		}
		c.sync()
		c.sync()
		c.expectWritten(0, map[string]string{"a": "/", "b": "/", "c": "/"})
		c.pack = true
		c.sync()
		c.sync()
		c.expectWritten(3, map[string]string{"b": "1/-1", "a": "2/-2", "c": "3/-3"})
	})
}

func TestAPlainWorkloadGetsSeatsOnceItsControllerWouldGatherIt(t *testing.T) {
	inCluster(t, func(c *cluster) {
		want := map[string]string{}
		for _, name := range []string{"a", "b", "c"} {
			c.create(name, fixture.On("spot"))
			want[name] = "/"
		}
		c.create("d", fixture.On("on-demand"))
		want["d"] = "/"
		c.sync()
		c.sync()
		c.expectWritten(0, want)
		c.create("e", fixture.On("on-demand"))
		c.sync()
		c.sync()
		c.expectWritten(5, map[string]string{"a": "1/-1", "e": "2/-2", "c": "3/-3", "d": "4/-4", "b": "5/-5"})
	})
}

// BenchmarkScaleUp seats a whole workload, makes a tenth of it anew, and has the leader renumber it.
func BenchmarkScaleUp(b *testing.B) {
	for _, count := range []int{5000, 50000} {
		factory := informers.NewSharedInformerFactory(nil, 0)
		listers := podinfo.NewListers(factory)
		nodes, pods := make([]*v1.Node, count/10), make([]*v1.Pod, count)
		var err error
		for i := range nodes {
			name := fmt.Sprint("node-", i)
			nodes[i] = fixture.Node(name, 1, fixture.Gi, map[string]string{
				fixture.CapacityType: []string{"spot", "spot", "spot", "on-demand"}[i%4], fixture.Zone: fmt.Sprint(i % 3), v1.LabelHostname: name,
			})
			err = errors.Join(err, factory.Core().V1().Nodes().Informer().GetStore().Add(nodes[i]))
		}
		for i := range pods {
			pods[i] = fixture.Pod(fmt.Sprint(i), split, fixture.Of("web", "1"), fixture.On(nodes[i%len(nodes)].Name),
				fixture.Spreads("web", fixture.Zone, v1.ScheduleAnyway), fixture.Spreads("web", v1.LabelHostname, v1.ScheduleAnyway))
			err = errors.Join(err, factory.Core().V1().Pods().Informer().GetStore().Add(pods[i]))
		}
		if err != nil {
			b.Fatal(err)
		}
		rules, _ := podinfo.Rules(pods[0], nil)
		scaleUp := func() *Ledger {
			ledger := NewLedger("plimsoll", nil, listers, nil)
			b.Cleanup(ledger.queue.ShutDown)
			for i := range count + count/10 {
				ledger.Take(pods[i%count], rules, nodes[i%len(nodes)])
			}
			return ledger
		}
		b.Run(fmt.Sprint("take/", count), func(b *testing.B) {
			for b.Loop() {
				scaleUp()
			}
		})
		b.Run(fmt.Sprint("take and renumber/", count), func(b *testing.B) {
			for b.Loop() {
				ledger := scaleUp()
				ledger.Sync(List(listers, "plimsoll", false))
				ledger.Sync(List(listers, "plimsoll", false))
			}
		})
	}
}
