package e2e

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "plimsoll.dev/plimsoll/test/cluster"
)

// startBehind runs the recommended profile, with an interceptor between it and the API server.
func (b *bed) startBehind(intercept Interceptor) {
	b.t.Helper()
	b.scheduler = b.StartScheduler(SchedulerOptions{Kubeconfig: b.Intercept(chartKubeconfig, intercept)})
}

func isBindingOf(namePrefix string, r *http.Request) bool {
	return strings.Contains(r.URL.Path, "/pods/"+namePrefix) && strings.HasSuffix(r.URL.Path, "/binding")
}

// hangUp ends a request with no reply.
func hangUp() { panic(http.ErrAbortHandler) }

// pausedWriter writes nothing while its lock is held.
type pausedWriter struct {
	http.ResponseWriter
	pause *sync.RWMutex
}

func (w pausedWriter) Write(data []byte) (int, error) {
	w.pause.RLock()
	defer w.pause.RUnlock()
	return w.ResponseWriter.Write(data)
}

func (w pausedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// As when the API server restarts: the reply is lost, and the watch that would show the binding is behind.
func TestAStoredBindingKeepsItsRoomThoughItsReplyIsLost(t *testing.T) {
	b := newBed(t, node("a"))
	var watches sync.RWMutex
	arrived, store := make(chan struct{}), make(chan struct{})
	arrive := sync.OnceFunc(func() { close(arrived) })
	b.startBehind(func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		switch {
		case isBindingOf("first", r):
			arrive()
			select {
			case <-store:
				apiServer.ServeHTTP(httptest.NewRecorder(), r)
			case <-t.Context().Done():
			}
			hangUp()
		case r.URL.Query().Has("watch"):
			apiServer.ServeHTTP(pausedWriter{w, &watches}, r)
		default:
			apiServer.ServeHTTP(w, r)
		}
	})
	b.Create(Pod("first", needs(50)))
	b.Eventually("the first binding to be sent", func() bool { return isClosed(arrived) })
	b.expectHeld(b.try("second", needs(50)), memoryLine)

	watches.Lock()
	resume := sync.OnceFunc(watches.Unlock)
	defer resume()
	close(store)
	b.Eventually("a binding to succeed", func() bool { return b.scheduler.Metric("scheduler_schedule_attempts_total", "result=scheduled") > 0 })
	resume()
	b.awaitOn("a", "first")
	b.expectHeld(b.try("third", needs(50)), memoryLine)
	b.expectHeld(b.Pod("second"), memoryLine)
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}

func TestABindingWithNoReplyKeepsItsRoomUntilItsOutcomeIsKnown(t *testing.T) {
	for name, test := range map[string]struct {
		end           func(b *bed, cut *atomic.Bool)
		running, held string
	}{
		"it is stored late": {running: "first", held: "second", end: func(b *bed, _ *atomic.Bool) {
			binding := &v1.Binding{ObjectMeta: metav1.ObjectMeta{Name: "first"}, Target: v1.ObjectReference{Name: "a"}}
			b.Must(b.Client.CoreV1().Pods(b.Namespace).Bind(b.Context(), binding, metav1.CreateOptions{}))
		}},
		"it never arrives":   {running: "first", held: "second", end: func(_ *bed, cut *atomic.Bool) { cut.Store(false) }},
		"its pod is deleted": {running: "second", end: func(b *bed, _ *atomic.Bool) { b.Delete("pod", "first") }},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t, node("a"))
			var cut atomic.Bool
			var lost atomic.Int32
			cut.Store(true)
			b.startBehind(func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
				if cut.Load() && isBindingOf("first", r) {
					lost.Add(1)
					hangUp()
				}
				apiServer.ServeHTTP(w, r)
			})
			b.Create(Pod("first", needs(50)))
			b.Eventually("two bindings to be lost", func() bool { return lost.Load() >= 2 })
			b.expectHeld(b.try("second", needs(50)), memoryLine)

			test.end(b, &cut)
			b.awaitOn("a", test.running)
			b.expectOn("a", "the-rest", needs(line-50-1)) // so no pod counts twice
			if test.held != "" {
				b.expectHeld(b.Pod(test.held), memoryLine)
			}
		})
	}
}

// A successor gives a pod its nominated node whatever the split is by then, so none may be left behind.
func TestSchedulerKilledBeforeItsBindingsLeavesNoNomination(t *testing.T) {
	b := newBed(t, spot("spot"), onDemand("on-demand"))
	var sent atomic.Int32
	b.startBehind(func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		if isBindingOf("web", r) {
			sent.Add(1)
			<-t.Context().Done()
			return
		}
		apiServer.ServeHTTP(w, r)
	})
	b.Create(Deployment(7, Template("web", threeToOne)))
	b.Eventually("each pod to have a seat, and its binding to be sent", func() bool { return sent.Load() == 7 && FillSeats(b.Pods("web")) })
	b.scheduler.Kill()
	if nominated := Count(b.Pods("web"), func(pod *v1.Pod) bool { return pod.Status.NominatedNodeName != "" }); nominated > 0 {
		t.Errorf("%d pods are left nominated", nominated)
	}

	b.Patch("deployment", "web", "spec: {replicas: 20}")
	b.Eventually("the new pods", func() bool { return len(b.Pods("web")) == 20 })
	b.start("")
	b.Settle("web", 20)
	b.expectSplitOnTheWayDown(20)
}
