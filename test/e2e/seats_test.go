package e2e

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "plimsoll.dev/plimsoll/test/cluster"
)

// awaitSeats waits for an app's n pods to hold seats 1 to n, each at the cost that goes with it.
func (b *bed) awaitSeats(app string) {
	b.t.Helper()
	b.Eventually("every seat of "+app+" to be taken once", func() bool { return FillSeats(b.Pods(app)) })
	for _, pod := range b.Pods(app) {
		if cost := pod.Annotations[v1.PodDeletionCost]; cost != strconv.Itoa(-Seat(pod)) {
			b.t.Errorf("seat %d has the deletion cost %q", Seat(pod), cost)
		}
	}
}

// writesTo lists what the scheduler has changed of a pod, in order.
func writesTo(pod *v1.Pod, all []Write) (writes []string) {
	for _, write := range all {
		if write.Name == pod.Name && write.Resource != "events" && write.Code < http.StatusBadRequest {
			writes = append(writes, write.Verb+" "+write.Resource)
		}
	}
	return writes
}

func TestSeatIsOneWriteBeforeTheBinding(t *testing.T) {
	b := twoPools(t)
	b.deploy(8, "split", threeToOne)
	b.deploy(4, "spread", Spread("spread", v1.LabelHostname, v1.ScheduleAnyway))
	b.deploy(2, "plain")
	b.Create(StatefulSet(2, Template("stateful", threeToOne)), Job(2, 2, Template("job", threeToOne)))
	b.Settle("stateful", 2)
	b.Settle("job", 2)
	b.awaitSeats("split")
	b.Scale("split", 4)

	// Nor may a successor write them again.
	b.scheduler.Kill()
	b.start("")
	b.expectOn("spot", "last", pinnedTo("spot"))
	b.scheduler.AwaitSample()
	all, seated, bound := b.Writes(), []string{"patch pods", "create pods/binding"}, []string{"create pods/binding"}
	for app, want := range map[string][]string{"split": seated, "spread": seated, "plain": bound, "stateful": bound, "job": bound} {
		for _, pod := range b.Pods(app) {
			if got := writesTo(pod, all); !slices.Equal(got, want) {
				t.Errorf("%s got %q, want %q", pod.Name, got, want)
			}
		}
	}
}

func TestDeletionCostSetBySomeoneElseIsLeftAlone(t *testing.T) {
	b := twoPools(t)
	b.deploy(4, "web", threeToOne, Annotation(v1.PodDeletionCost, "-2")).Expect(t, Counts{"spot": 3, "on-demand": 1})
	b.deploy(4, "edited", threeToOne)
	b.awaitSeats("edited")
	precious := b.podsOn("on-demand", "edited")[0].Name
	b.Patch("pod", precious, `metadata: {annotations: {`+v1.PodDeletionCost+`: "500"}}`)

	b.scheduler.Kill()
	b.start("")
	b.Scale("edited", 5)
	b.scheduler.AwaitSample()
	if cost := b.Pod(precious).Annotations[v1.PodDeletionCost]; cost != "500" {
		t.Errorf("a cost of 500 became %q", cost)
	}
	for _, pod := range b.Pods("web") {
		if cost := pod.Annotations[v1.PodDeletionCost]; cost != "-2" {
			t.Errorf("the template's cost of -2 became %q", cost)
		}
	}
}

// People copy a running pod's manifest into a template.
func TestSeatInATemplateIsNotBelieved(t *testing.T) {
	b := twoPools(t)
	b.deploy(8, "web", threeToOne, Rule("seat", "3")).Expect(t, Counts{"spot": 6, "on-demand": 2})
	b.awaitSeats("web")
}

// deny has the API server refuse the scheduler one kind of request, until allow is called.
func (b *bed) deny(operation, resource string) (allow func()) {
	b.t.Helper()
	b.Apply(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: deny}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [` + operation + `], resources: [` + resource + `]}
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps], resourceNames: [canary]}
  validations: [{expression: "request.userInfo.username != '` + chartUser + `' && request.name != 'canary'"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: deny}
spec: {policyName: deny, validationActions: [Deny]}`)
	inForce := func() bool {
		canary := &v1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "canary"}}
		_, err := b.Client.CoreV1().ConfigMaps(b.Namespace).Create(b.Context(), canary, metav1.CreateOptions{DryRun: dryRun})
		return err != nil
	}
	b.Eventually("the policy to take effect", inForce)
	return func() {
		b.Delete("validatingadmissionpolicybinding", "deny")
		b.Delete("validatingadmissionpolicy", "deny")
		b.Eventually("the policy to lapse", func() bool { return !inForce() })
	}
}

func TestFailedSeatWriteIsRetriedAndFailsNoBinding(t *testing.T) {
	for _, name := range []string{"by the same scheduler", "by its successor"} {
		t.Run(name, func(t *testing.T) {
			b := twoPools(t)
			allow := b.deny("UPDATE", "pods")
			defer allow()
			b.deploy(8, "web", threeToOne).Expect(t, Counts{"spot": 6, "on-demand": 2})
			if failures := b.scheduler.Metric("plimsoll_seat_write_failures_total"); failures == 0 {
				t.Error("no failed write was counted")
			}
			b.expectWarning("SeatWriteFailed", "web", "ValidatingAdmissionPolicy 'deny'")
			if failures := b.scheduler.Metric("scheduler_schedule_attempts_total", "result=error"); failures > 0 {
				t.Errorf("%v bindings failed", failures)
			}
			if name == "by its successor" {
				b.scheduler.Kill()
				allow()
				b.start("")
			}
			allow()
			b.awaitSeats("web")
			b.Scale("web", 4)
			b.Placed("web").Expect(t, Counts{"spot": 3, "on-demand": 1})
		})
	}
}

// The last of these pods waits longer for the client's rate limit than a write may take.
func TestScaleUpPastTheRateLimitFailsNoSeatWrite(t *testing.T) {
	b := newBed(t, spot("spot"), onDemand("on-demand"))
	b.startWith(SchedulerOptions{QPS: 6})
	b.deploy(48, "web", threeToOne).Expect(t, Counts{"spot": 36, "on-demand": 12})
	if failures := b.scheduler.Metric("plimsoll_seat_write_failures_total"); failures > 0 {
		t.Errorf("%v seat writes failed", failures)
	}
	if seated := Count(b.Pods("web"), func(pod *v1.Pod) bool { return Seat(pod) > 0 }); seated != 48 {
		t.Errorf("%d of 48 bound pods have a seat", seated)
	}
}

// The worst moment to die: seats are written, and their pods are not bound.
func TestSeatsWrittenBeforeACrashAreNotLeftWrong(t *testing.T) {
	b := twoPools(t)
	b.deploy(4, "web", threeToOne)
	allow := b.deny("CREATE", "pods/binding")
	defer allow()
	b.Patch("deployment", "web", "spec: {replicas: 20}")
	b.Eventually("a seat on every pod", func() bool {
		return Count(b.Pods("web"), func(pod *v1.Pod) bool { return Seat(pod) > 0 }) == 20
	})
	b.scheduler.Kill()
	allow()
	b.start("")
	b.Settle("web", 20)
	b.expectSplitOnTheWayDown(20)
}

func TestSchedulerKilledInAScaleUpLeavesNoWrongSeat(t *testing.T) {
	b := twoPools(t)
	b.Create(Deployment(60, Template("web", threeToOne)))
	b.Eventually("the scale-up to begin", func() bool { return b.Placed("web").Total() > 0 })
	b.scheduler.Kill()
	t.Logf("killed with %d of 60 pods bound", b.Placed("web").Total())
	b.start("")
	b.Settle("web", 60)
	b.expectSplitOnTheWayDown(60)
}

func (b *bed) expectSplitOnTheWayDown(from int) {
	b.t.Helper()
	split := func(size int) Counts { return Counts{"spot": size / 4 * 3, "on-demand": size / 4} }
	if placed := b.Placed("web"); !maps.Equal(placed, split(from)) {
		b.t.Fatalf("placed %v, want %v", placed, split(from)) // the seats would never be 1 to n
	}
	b.awaitSeats("web")
	for _, size := range []int{16, 12, 8, 4} {
		b.Scale("web", size)
		b.Placed("web").Expect(b.t, split(size))
	}
}
