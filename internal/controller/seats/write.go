package seats

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"plimsoll.dev/plimsoll/internal/metrics"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// RequestTimeout is for the ledger's client. Unlike a context's timeout, it leaves out the wait for the
// client's rate limit, which in a large scale-up is the longer.
const RequestTimeout = 5 * time.Second

const (
	bindingWriters    = 16 // more would only queue in the API server, each on a connection of its own
	backgroundWriters = 4  // few, so that a binding's write is never far back in the rate limit
	writesPerTurn     = 32 // of one workload, before the others have theirs

	firstRetry, slowestRetry = 250 * time.Millisecond, time.Minute
	warningInterval          = 30 * time.Minute // an event lasts an hour
	longestNote              = 1000             // the API server refuses an event with more than 1,024 bytes
)

// NeedsWrite says whether the binding of a pod should wait for Write. It makes no request.
// While a workload's writes fail, its pods are bound at once and get their seats later.
func (l *Ledger) NeedsWrite(claim *Claim, pod *v1.Pod) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return !claim.workload.failing && len(changesFor(pod.Annotations, claim.seat)) > 0
}

// Write puts a seat on a pod that is about to be bound. If that fails, it is tried again in the background.
func (l *Ledger) Write(ctx context.Context, claim *Claim) {
	select {
	case l.turns <- struct{}{}:
		defer func() { <-l.turns }()
	case <-time.After(RequestTimeout): // one namespace's slow webhook must not hold up the others
	case <-ctx.Done():
		return
	}
	w := claim.workload
	l.mutex.Lock()
	failing := w.failing
	l.mutex.Unlock()
	if !failing && l.write(ctx, claim) {
		return
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.claims[claim.uid] != claim || ctx.Err() != nil {
		return
	}
	w.queued[claim] = struct{}{}
	if !w.failing {
		w.failing = true
		l.queue.AddRateLimited(w)
	}
}

// enqueue has a bound pod's seat written, if it has one and has not been.
func (l *Ledger) enqueue(claim *Claim) {
	if claim == nil || claim.seat == 0 || claim.progress != unwritten {
		return
	}
	claim.workload.queued[claim] = struct{}{}
	if !claim.workload.failing {
		l.queue.Add(claim.workload)
	}
}

// Run writes the seats that no binding waits for, until the context ends.
func (l *Ledger) Run(ctx context.Context) {
	for range backgroundWriters {
		go func() {
			for l.writeNext(ctx) {
			}
		}()
	}
	<-ctx.Done()
	l.queue.ShutDown()
}

// Flush does the work of Run that is due, for a caller that must know when it is done.
func (l *Ledger) Flush(ctx context.Context) {
	for l.queue.Len() > 0 && l.writeNext(ctx) {
	}
}

// writeNext waits for a workload with seats to write. It returns false once the queue has stopped.
func (l *Ledger) writeNext(ctx context.Context) bool {
	w, stopped := l.queue.Get()
	if !stopped {
		l.writeQueued(ctx, w)
		l.queue.Done(w)
	}
	return !stopped
}

// writeQueued stops at the first failure: what admission refuses for one replica, it refuses for the next.
func (l *Ledger) writeQueued(ctx context.Context, w *workload) {
	for range writesPerTurn {
		claim := l.nextQueued(w)
		if claim == nil || ctx.Err() != nil {
			l.queue.Forget(w)
			return
		}
		ok := l.write(ctx, claim)
		l.mutex.Lock()
		w.failing = !ok
		l.mutex.Unlock()
		if !ok {
			l.queue.AddRateLimited(w)
			return
		}
		l.queue.Forget(w)
	}
	l.queue.Add(w)
}

func (l *Ledger) nextQueued(w *workload) *Claim {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for claim := range w.queued {
		return claim
	}
	w.failing = false
	return nil
}

// write returns false if it should be tried again.
func (l *Ledger) write(ctx context.Context, claim *Claim) bool {
	l.mutex.Lock()
	seat, tried := claim.seat, claim.tried
	claim.tried = true
	l.mutex.Unlock()
	if pod := l.livePod(claim.name, claim.uid); pod != nil {
		if err := l.patchLatest(ctx, pod, seat, tried); err != nil && !apierrors.IsNotFound(err) {
			l.report(ctx, claim.workload, pod, err)
			return false
		}
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if claim.seat == seat {
		claim.progress = written
		delete(claim.workload.queued, claim)
	}
	return true
}

func (l *Ledger) report(ctx context.Context, w *workload, pod *v1.Pod, err error) {
	if errors.Is(ctx.Err(), context.Canceled) { // the pod was preempted, or the scheduler is stopping
		return
	}
	metrics.SeatWriteFailures.WithLabelValues(l.profile).Inc()
	l.mutex.Lock()
	due := time.Since(w.warned) >= warningInterval
	if due {
		w.warned = time.Now()
	}
	l.mutex.Unlock()
	if !due {
		return
	}
	klog.FromContext(ctx).Error(err, "Cannot write a pod's seat; will retry", "pod", klog.KObj(pod))
	note := fmt.Sprintf("Plimsoll cannot annotate this workload's pods with their seats, so a scale-down may not keep "+
		"their split or spread. It will try again. The API server said: %v", err)
	l.recorder.Eventf(pod, nil, v1.EventTypeWarning, "SeatWriteFailed", "Scheduling", "%s",
		strings.ToValidUTF8(note[:min(len(note), longestNote)], ""))
}

// patchLatest allows for an informer that is behind. A patch whose test fails is Invalid, as is one that a policy refuses.
func (l *Ledger) patchLatest(ctx context.Context, pod *v1.Pod, seat int32, triedBefore bool) (err error) {
	// A seat that already seems right may be from before the last write, so then the server is asked.
	if !triedBefore || len(changesFor(pod.Annotations, seat)) > 0 {
		if err = l.patch(ctx, pod, seat); !apierrors.IsInvalid(err) {
			return err
		}
	}
	latest, getErr := l.client.Pods(pod.Namespace).Get(ctx, pod.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(getErr) || getErr == nil && latest.UID != pod.UID:
		return nil
	case getErr != nil || maps.Equal(latest.Annotations, pod.Annotations):
		return cmp.Or(err, getErr)
	}
	return l.patch(ctx, latest, seat)
}

// operation is a step of a JSON patch.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// patch tests that nobody has set a cost since the pod was read. A resourceVersion would do that too, but
// the scheduler may change it just before, by writing nominatedNodeName. A null tests for no value.
func (l *Ledger) patch(ctx context.Context, pod *v1.Pod, seat int32) error {
	changes := changesFor(pod.Annotations, seat)
	if len(changes) == 0 {
		return nil
	}
	const annotations = "/metadata/annotations"
	pathOf := func(key string) string { return annotations + "/" + strings.ReplaceAll(key, "/", "~1") }
	steps := []operation{{"test", "/metadata/uid", pod.UID}}
	if cost, set := pod.Annotations[v1.PodDeletionCost]; set {
		steps = append(steps, operation{"test", pathOf(v1.PodDeletionCost), cost})
	} else if len(pod.Annotations) > 0 {
		steps = append(steps, operation{"test", pathOf(v1.PodDeletionCost), nil})
	} else {
		steps = append(steps, operation{"test", annotations, nil}, operation{"add", annotations, struct{}{}})
	}
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		steps = append(steps, operation{"add", pathOf(key), changes[key]})
	}
	body, err := json.Marshal(steps)
	if err != nil {
		return err
	}
	_, err = l.client.Pods(pod.Namespace).Patch(ctx, pod.Name, types.JSONPatchType, body, metav1.PatchOptions{})
	return err
}

// ownsCost is false for a cost that is not the negative of the seat beside it, since someone else set that.
func ownsCost(annotations map[string]string) bool {
	cost, set := annotations[v1.PodDeletionCost]
	return !set || cost == "-"+annotations[podinfo.SeatAnnotation]
}

func changesFor(annotations map[string]string, seat int32) map[string]string {
	changes := map[string]string{}
	text := strconv.Itoa(int(seat))
	if annotations[podinfo.SeatAnnotation] != text {
		changes[podinfo.SeatAnnotation] = text
	}
	if ownsCost(annotations) && annotations[v1.PodDeletionCost] != "-"+text {
		changes[v1.PodDeletionCost] = "-" + text
	}
	return changes
}
