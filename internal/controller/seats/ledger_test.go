package seats

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/cache"

	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/test/fixture"
)

// Under this split, every fourth seat is on-demand.
var split = fixture.Note("split", "spot=76,on-demand=24")

// cluster has a spot node in zone a and an on-demand node in zone b. Its informer is only as new as a test makes it.
type cluster struct {
	*Ledger
	t        *testing.T
	server   *fake.Clientset
	informer cache.Store
	refusals []error // of the next patches
	patches  int
}

// inCluster runs a test on a clock that skips ahead whenever all wait.
func inCluster(t *testing.T, test func(*cluster)) {
	synctest.Test(t, func(t *testing.T) {
		factory := informers.NewSharedInformerFactory(nil, 0)
		c := &cluster{t: t, server: fake.NewClientset(), informer: factory.Core().V1().Pods().Informer().GetStore()}
		c.Ledger = NewLedger("plimsoll", c.server, podinfo.NewListers(factory))
		for name, zone := range map[string]string{"spot": "a", "on-demand": "b"} {
			node := fixture.Node(name, 1, fixture.Gi, map[string]string{fixture.CapacityType: name, fixture.Zone: zone})
			c.check(factory.Core().V1().Nodes().Informer().GetStore().Add(node))
		}
		c.server.PrependReactor("patch", "pods", func(clienttesting.Action) (handled bool, _ runtime.Object, err error) {
			if c.patches++; len(c.refusals) > 0 {
				err, c.refusals = c.refusals[0], c.refusals[1:]
			}
			return err != nil, nil, err
		})
		go c.Run(t.Context())
		test(c)
	})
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
	claim := c.Take(pod, rules, node, slices.Values(TakeCensus(c.listers, "plimsoll")[podinfo.WorkloadOf(pod, rules)]))
	if claim.Seat != wantSeat {
		c.t.Errorf("%s has seat %d on %s, want %d", pod.Name, claim.Seat, nodeName, wantSeat)
	}
	return claim
}

// expectWritten lets retries run, and then brings the informer up to date.
func (c *cluster) expectWritten(patches int, want map[string]string) {
	c.t.Helper()
	time.Sleep(time.Hour)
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
		c.create("shown", split, fixture.On("spot"), fixture.Note("seat", "2"))
		c.create("leaving", split, fixture.On("spot"), fixture.Note("seat", "1"), fixture.Terminating)
		unbound := c.take(c.create("unbound", split), "spot", 1)
		deleted := c.take(c.create("deleted", split), "spot", 3)
		retried := c.take(c.create("retried", split), "spot", 5)
		c.take(retried.Pod, "on-demand", 4)

		c.Release(unbound)
		c.Release(retried) // which is no longer the pod's claim
		c.check(c.informer.Delete(deleted.Pod))
		for _, seat := range []int32{1, 3, 5} {
			c.take(c.create(fmt.Sprint("next", seat), split), "spot", seat)
		}
		c.take(c.create("last", split), "on-demand", 8)
	})
}

func TestWithoutASplitEachDomainCountsFromOne(t *testing.T) {
	inCluster(t, func(c *cluster) {
		for i, node := range []string{"spot", "on-demand", "spot", "on-demand"} {
			c.take(c.create(fmt.Sprint("p", i), fixture.Spreads("web", fixture.Zone, v1.ScheduleAnyway)), node, int32(1+i/2))
		}
	})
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
		raced := c.take(c.create("raced", split), "spot", 5)
		_, err := c.server.CoreV1().Pods("default").Update(c.t.Context(), fixture.With(raced.Pod, cost("7")), metav1.UpdateOptions{})
		c.check(err)
		c.refusals = []error{apierrors.NewConflict(v1.Resource("pods"), "raced", nil)}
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

func TestAWriteWaitsForItsTurnButNotForever(t *testing.T) {
	inCluster(t, func(c *cluster) {
		expectPatches := func(want int, when string) {
			synctest.Wait()
			if patches := len(c.server.Actions()); patches != want {
				t.Errorf("%d patches %s, want %d", patches, when, want)
			}
		}
		for range usualWriters {
			c.turns <- struct{}{} // a write that hangs
		}
		go c.Write(c.t.Context(), c.take(c.create("tired", split), "spot", 1))
		expectPatches(0, "while every turn is taken")
		time.Sleep(requestTimeout)
		expectPatches(1, "after the longest wait")

		go c.Write(c.t.Context(), c.take(c.create("next", split), "spot", 2))
		go c.Write(c.t.Context(), c.take(c.create("last", split), "spot", 3))
		expectPatches(1, "while every turn is still taken")
		<-c.turns
		expectPatches(3, "once a turn is free")
	})
}

func TestRepairSeatsTheOldestFirstAndThenForgets(t *testing.T) {
	inCluster(t, func(c *cluster) {
		young := func(pod *v1.Pod) { pod.CreationTimestamp = metav1.NewTime(fixture.Now) }
		c.create("a-young", split, fixture.On("spot"), young)
		c.create("b-old", split, fixture.On("spot"))
		c.create("seated", split, fixture.On("spot"), fixture.Note("seat", "2"), cost("-2"))
		c.create("overflow", split, fixture.On("on-demand"), fixture.Note("seat", "8"), cost("-8"))
		c.create("reserve", split, fixture.On("on-demand"))
		c.create("pending", split)
		c.create("not-ours", split, fixture.On("spot"), func(pod *v1.Pod) { pod.Spec.SchedulerName = "other" })
		if off := TakeCensus(c.listers, "plimsoll").OffSplit(); off != 1 {
			t.Errorf("%d replicas are off a split of 4/1 at 3/2, want 1", off)
		}
		for range 3 {
			c.Repair(TakeCensus(c.listers, "plimsoll"))
			c.expectWritten(3, map[string]string{
				"b-old": "1/-1", "seated": "2/-2", "a-young": "3/-3", "reserve": "4/-4", "overflow": "8/-8", "pending": "/", "not-ours": "/",
			})
		}
		if len(c.claims) > 0 {
			t.Errorf("claims are kept for pods that show their seats: %v", c.claims)
		}
	})
}
