package chaos

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "plimsoll.dev/plimsoll/test/cluster"
)

// tally is the test's own account of the tight nodes at one moment.
type tally struct {
	usedGi   map[string]int // by node, terminating pods included
	onDemand map[string]int // by revision of `capped`
}

func (w *world) tally(pods []*v1.Pod) tally {
	sum := tally{usedGi: map[string]int{}, onDemand: map[string]int{}}
	for node, gi := range w.hogGi {
		sum.usedGi[node] = gi
	}
	for _, pod := range pods {
		app := pod.Labels[AppLabel]
		sum.usedGi[pod.Spec.NodeName] += crowdGi[app]
		if node := w.Node(pod.Spec.NodeName); app == "capped" && pod.DeletionTimestamp == nil && node != nil && isOnDemand(node) {
			sum.onDemand[pod.Labels[revisionLabel]]++
		}
	}
	return sum
}

func isOnDemand(node *v1.Node) bool { return node.Labels[CapacityType] == "on-demand" }

// checkSafety ends the test if something has happened that never may.
func (w *world) checkSafety() {
	w.t.Helper()
	pods := w.AllPods()
	sum := w.tally(pods)
	for _, pod := range pods {
		node := pod.Spec.NodeName
		if crowdGi[pod.Labels[AppLabel]] == 0 || node == "" || w.boundBefore[pod.UID] || w.unknown[node] || w.allUnknown {
			continue
		}
		w.checked[pod.UID] = true
		if sum.usedGi[node] > lineGi {
			w.t.Fatalf("%s was bound to %s, which now uses %dGi\n%s", pod.Name, node, sum.usedGi[node], w.Describe())
		}
	}
	if wrong := cmp.Or(w.evicted.wrong(), w.scarcityWrong()); wrong != "" {
		w.t.Fatalf("%s\n%s", wrong, w.Describe())
	}
	for revision, count := range sum.onDemand {
		if count > cappedMax {
			w.t.Fatalf("revision %q of capped has %d pods on on-demand\n%s", revision, count, w.Describe())
		}
	}
}

// runs tells whether a workload has all its replicas running, at its newest revision.
func (w *world) runs(app string) bool {
	pods := w.Pods(app)
	current := Count(pods, func(pod *v1.Pod) bool { return IsRunning(pod) && pod.Labels[revisionLabel] == w.revision[app] })
	return len(pods) == w.replicas[app] && current == len(pods)
}

// awaitCalm waits until nothing is amiss and nothing moves.
func (w *world) awaitCalm() {
	w.t.Helper()
	const still = 300 * time.Millisecond
	var amiss, lastState string
	var since time.Time
	defer func() {
		if amiss != "" {
			w.t.Log("amiss:", amiss)
		}
	}()
	w.await("calm", func() bool {
		amiss = cmp.Or(w.scarcityAmiss(), w.crowdAmiss(), w.splitsAmiss(), w.spreadAmiss())
		if state := w.state(); amiss != "" || state != lastState {
			lastState, since = state, time.Now()
		}
		return time.Since(since) > still
	})
	w.heldSeen += Count(w.AllPods(), IsUnschedulable)
}

func (w *world) state() string {
	var text strings.Builder
	for _, pod := range w.AllPods() {
		fmt.Fprintln(&text, pod.UID, pod.Spec.NodeName)
	}
	return text.String()
}

// crowdAmiss names a pod that is Pending with no stated cause, or though a node has room for it.
func (w *world) crowdAmiss() string {
	pods := w.AllPods()
	sum := w.tally(pods)
	for _, pod := range pods {
		app := pod.Labels[AppLabel]
		switch why := WhyPending(pod); {
		case pod.DeletionTimestamp != nil:
			return pod.Name + " is terminating"
		case IsRunning(pod):
			continue
		case !strings.Contains(why, "memory line") && !strings.Contains(why, "split-max"):
			return fmt.Sprintf("%s is not running, and its stated cause is %q", pod.Name, why)
		}
		for _, node := range w.nodesIn(tight) {
			atMax := app == "capped" && isOnDemand(node) && sum.onDemand[pod.Labels[revisionLabel]] >= cappedMax
			if !atMax && sum.usedGi[node.Name]+crowdGi[app] < lineGi {
				return fmt.Sprintf("%s is held, though %s uses only %dGi", pod.Name, node.Name, sum.usedGi[node.Name])
			}
		}
	}
	for _, app := range crowd {
		// A rollout with no room may stop part of the way, with its surge.
		if count := len(w.Pods(app)); count < w.replicas[app] || !w.controllerIsCurrent(app) {
			return fmt.Sprintf("%s has %d pods of %d", app, count, w.replicas[app])
		}
	}
	return ""
}

func (w *world) controllerIsCurrent(app string) bool {
	deployment, err := w.Client.AppsV1().Deployments(w.Namespace).Get(w.Context(), app, metav1.GetOptions{})
	return err == nil && deployment.Status.ObservedGeneration == deployment.Generation
}

// splitsAmiss names a workload that is a whole pod or more from its shares, or has a wrong seat.
func (w *world) splitsAmiss() string {
	for app, percent := range onDemandPercent {
		placed := w.PlacedBy(app, CapacityType)
		if hundredths := 100*placed["on-demand"] - percent*w.replicas[app]; !w.runs(app) || max(hundredths, -hundredths) >= 100 {
			return fmt.Sprintf("%s is placed %v, and wants %d%% of %d on on-demand", app, placed, percent, w.replicas[app])
		}
	}
	if !FillSeats(w.Pods("web")) {
		return "the pods of web do not hold the first seats, one each"
	}
	return ""
}

type footprint struct {
	pid                  int
	goroutines, resident float64
}

func (w *world) footprint() footprint {
	return footprint{w.scheduler.PID(), w.scheduler.Metric("go_goroutines"), w.scheduler.Metric("process_resident_memory_bytes")}
}

// checkNothingIsLeft removes the workloads, and looks for what the scheduler has kept of them.
func (w *world) checkNothingIsLeft(before footprint) {
	const spareGoroutines, spareBytes = 10, 64 << 20
	w.Delete("deployment", append(crowd, "web", "even")...)
	w.Delete("statefulset", "db")
	w.await("the scheduler to forget the pods", func() bool {
		return w.scheduler.Metric("plimsoll_held_pods")+w.scheduler.Metric("plimsoll_pods_off_split")+w.scheduler.Metric("scheduler_pending_pods") == 0
	})
	if w.scheduler.PID() != before.pid {
		w.t.Log("the scheduler lost its lease, so growth was not measured")
		return
	}
	var after footprint
	defer func() {
		w.t.Logf("goroutines went from %v to %v, and resident memory from %.0fMi to %.0fMi",
			before.goroutines, after.goroutines, before.resident/(1<<20), after.resident/(1<<20))
	}()
	// Resident memory includes whatever C holds.
	w.await("goroutines and memory to come back down", func() bool {
		after = w.footprint()
		return after.goroutines <= before.goroutines+spareGoroutines && after.resident <= before.resident+spareBytes
	})
}
