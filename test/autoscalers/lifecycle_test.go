package autoscalers

import (
	"net/http"
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "plimsoll.dev/plimsoll/test/cluster"
)

// awaitNextSecond makes what follows younger than what went before, since creation times are whole seconds.
func (b *bed) awaitNextSecond() {
	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
}

func TestStandInsAreCappedAndGoWithTheirPods(t *testing.T) {
	b := hotBed(t)
	b.grantStandIns()
	b.start("scaleUp: {autoscaler: ClusterAutoscaler, maxStandIns: 2}")
	b.Create(Deployment(5, Template("web", hungry)))
	b.Decided("web", 5)
	b.In(home).Delete("pod", b.awaitStandIns(2)[0].Name)
	b.Eventually("a deleted stand-in to be made again", func() bool { return b.writes("create", "pods", http.StatusCreated) >= 3 })
	b.awaitStandIns(2)
	if created := b.writes("create", "pods", http.StatusCreated); created != 3 {
		t.Errorf("%d stand-ins were created, want 2 and a replacement", created)
	}
	b.Delete("deployment", "web")
	b.awaitStandIns(0)
}

// deletedBefore says whether there is such a write, and the stand-in was deleted before the last of them.
func (b *bed) deletedBefore(standIn *v1.Pod, such func(Write) bool) bool {
	writes := b.Writes()
	slices.Reverse(writes)
	deleted := slices.IndexFunc(writes, func(w Write) bool { return w.Verb == "delete" && w.Name == standIn.Name && w.Code == http.StatusOK })
	last := slices.IndexFunc(writes, such)
	return last >= 0 && deleted > last
}

// Cluster Autoscaler takes a nominated pod to be on its node, and looks as soon as it sees one.
func TestAStandInGoesBeforeItsPodIsNominated(t *testing.T) {
	b := hotBed(t)
	b.startFor(clusterAutoscaler)
	b.Create(Deployment(1, Template("web", hungry, Rule("split", "on-demand=1")))) // a seat brings a nomination
	standIn := b.awaitStandIns(1)[0]
	b.Create(node("new"))
	b.Settle("web", 1)
	pod := b.Pods("web")[0].Name
	if !b.deletedBefore(standIn, func(w Write) bool { return w.Resource == "pods/status" && w.Name == pod }) {
		t.Errorf("want the deletion and then the nomination; the writes are %v", b.Writes())
	}
}

func TestASuccessorTakesOverTheStandIns(t *testing.T) {
	b := hotBed(t)
	b.startFor(clusterAutoscaler)
	b.Create(Pod("kept", hungry))
	kept := b.awaitStandIns(1)[0]
	b.Create(Pod("deleted", hungry), Pod("bound", hungry))
	b.awaitStandIns(3)

	b.scheduler.Kill()
	b.Delete("pod", "deleted")
	binding := &v1.Binding{ObjectMeta: Pod("bound").ObjectMeta, Target: v1.ObjectReference{Name: "hot"}}
	b.Must(b.Client.CoreV1().Pods(b.Namespace).Bind(b.Context(), binding, metav1.CreateOptions{}))
	b.startFor(clusterAutoscaler)
	if left := b.awaitStandIns(1)[0]; left.UID != kept.UID {
		t.Errorf("the stand-in left is for %v, want the first one untouched", left.Annotations)
	}
}

func TestAMissingRightIsNamed(t *testing.T) {
	for autoscaler, words := range map[string][]string{
		clusterAutoscaler: {"Cannot create the stand-in", `cannot create resource "pods"`, `namespace "plimsoll"`},
		karpenter:         {"Cannot label the existing nodes", `cannot patch resource "nodes"`},
	} {
		t.Run(autoscaler, func(t *testing.T) {
			b := hotBed(t)
			b.start("scaleUp: {autoscaler: " + autoscaler + "}")
			b.Create(Pod("web", hungry))
			b.expectWords(b.AwaitEvent("StandInFailed", "web").Message, words...)
			b.grantStandIns()
			b.awaitStandIns(1)
		})
	}
}

func TestOnlyAnEnforcingLeaderWrites(t *testing.T) {
	b := newBed(t, onDemand("od"))
	b.grantStandIns()
	b.grantEviction()
	b.start("")
	b.overflow(2, "web")
	b.scheduler.Kill()
	b.Create(spot("spot"))

	b.In(home).Apply(`{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: plimsoll},
spec: {holderIdentity: another, leaseDurationSeconds: 3600}}`)
	const scaleUp = "scaleUp: {autoscaler: ClusterAutoscaler}"
	b.StartScheduler(SchedulerOptions{
		Args: scaleUp, Kubeconfig: b.KubeconfigFor(home, home), LeaderElect: true, Flags: []string{"--leader-elect-resource-namespace=" + home},
	})
	b.start("{mode: Observe, " + scaleUp + "}")
	b.Create(Pod("waiter", Rule("split-by", "pool"), Rule("split", "empty=1"), Rule("wait", "forever")))
	b.Settle("waiter", 1)
	b.awaitPasses()
	if evictions, standIns := b.evictions(), b.writes("create", "pods", http.StatusCreated); evictions+standIns > 0 {
		t.Errorf("a standby or an observer made %d evictions and %d stand-ins", evictions, standIns)
	}

	b.scheduler.Kill()
	b.In(home).Delete("lease", "plimsoll")
	b.awaitSplit("web", Counts{"spot": 2})
}
