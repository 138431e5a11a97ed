package e2e

import (
	"encoding/json"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	. "plimsoll.dev/plimsoll/test/cluster"
)

func TestACrashLoopHoldsOthersOnlyUntilMaxHold(t *testing.T) {
	b := newBed(t, node("a"), Pod("broken", On("a"), Limits("", "90Gi")))
	b.start("headroom: {maxHold: 30m}")
	killed := func(run, ago time.Duration) {
		ended := time.Now().Add(-ago)
		status := b.Pod("broken").Status.ContainerStatuses[0]
		status.State = v1.ContainerState{Waiting: &v1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
		status.LastTerminationState.Terminated = &v1.ContainerStateTerminated{
			Reason: "OOMKilled", StartedAt: metav1.NewTime(ended.Add(-run)), FinishedAt: metav1.NewTime(ended),
		}
		patch, err := json.Marshal(map[string]any{"status": map[string]any{"containerStatuses": []v1.ContainerStatus{status}}})
		b.Must(err)
		_, err = b.Client.CoreV1().Pods(b.Namespace).Patch(t.Context(), "broken", types.MergePatchType, patch, metav1.PatchOptions{}, "status")
		b.Must(err)
		b.scheduler.AwaitSample()
	}
	killed(time.Hour, 0)
	b.expectHeld(b.try("web"), memoryLine)

	// A new scheduler has never seen it warm, and it was bound an hour ago.
	b.scheduler.Kill()
	b.start("headroom: {maxHold: 30m}")
	killed(time.Second, 0)
	b.awaitOn("a", "web")
}

func TestPodsHeldOnTheirLookAlikesGoOnTrialOneAtATime(t *testing.T) {
	b := newBed(t, node("home"), node("a"), Pod("task", On("home")))
	b.Metrics.SetPodMemory("task", "60Gi")
	b.Metrics.SetNodeMemory("a", "50Gi")
	b.start("{headroom: {maxHold: 1s}, usage: {warmUp: 30m}}")
	b.Create(Pods(3, "task", pinnedTo("a"))...)
	b.expectWarning("OverTheLine", "task-", "waits until it has been measured")
	b.Eventually("the other two to be overdue", func() bool {
		return b.scheduler.Metric("plimsoll_oldest_held_pod_seconds") > 3
	})
	b.Placed("task").Expect(t, Counts{"home": 1, "a": 1})
	for _, pod := range b.Pods("task") {
		if pod.Spec.NodeName == "a" {
			b.remove(pod)
		}
	}
	b.Eventually("the next to have its turn", func() bool { return b.Placed("task")["a"] == 1 })
}

func TestObserveWritesTheStoreAndSaysNothingOfAMereStrategy(t *testing.T) {
	b := newBed(t, node("empty"), node("full"), busy("full"))
	b.start("{mode: Observe, capacityRatio: {strategy: Pack}, usage: {store: plimsoll/plimsoll-history}}")
	b.expectOn("empty", "spread")
	b.awaitMetric(1, "plimsoll_observed_pods_total", "outcome=outscored")
	b.expectNoEvent("WouldDiffer", "spread")
	b.Eventually("the store to be written", func() bool {
		_, err := b.Client.CoreV1().ConfigMaps("plimsoll").Get(t.Context(), "plimsoll-history", metav1.GetOptions{})
		return err == nil
	})
	b.scheduler.Kill()
	b.In("plimsoll").Delete("configmap", "plimsoll-history")
}
