package seats

import (
	"context"
	"encoding/json"
	"strconv"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"plimsoll.dev/plimsoll/internal/metrics"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

const (
	requestTimeout = 5 * time.Second
	usualWriters   = 16 // more at once only queue in the API server, on ever more connections
	firstRetry     = 250 * time.Millisecond
	slowestRetry   = time.Minute
)

// NewClient has a rate limit of its own, so that seats do not halve the rate of bindings. Its timeout,
// unlike a context's, leaves out the wait for that limit, which in a large scale-up is the longer.
func NewClient(server *rest.Config) (kubernetes.Interface, error) {
	server = rest.CopyConfig(server)
	server.RateLimiter, server.Timeout = nil, requestTimeout
	return kubernetes.NewForConfig(server)
}

// Write puts a claim on its pod. If that fails, it is tried again in the background.
func (l *Ledger) Write(ctx context.Context, claim *Claim) {
	select {
	case l.turns <- struct{}{}:
		defer func() { <-l.turns }()
	case <-time.After(requestTimeout): // one namespace's slow webhook must not hold up the others
	}
	pod := l.live(claim)
	if pod == nil {
		l.retries.Forget(claim)
		return
	}
	err := l.patch(ctx, pod, claim.Seat)
	if apierrors.IsConflict(err) { // the informer was behind
		if pod, err = l.client.CoreV1().Pods(pod.Namespace).Get(ctx, pod.Name, metav1.GetOptions{}); err == nil && pod.UID == claim.Pod.UID {
			err = l.patch(ctx, pod, claim.Seat)
		}
	}
	if err == nil || apierrors.IsNotFound(err) {
		l.retries.Forget(claim)
		return
	}
	metrics.SeatWriteFailures.WithLabelValues(l.profile).Inc()
	if l.retries.NumRequeues(claim) == 0 {
		klog.FromContext(ctx).Error(err, "Cannot write a pod's seat; will retry", "pod", klog.KObj(claim.Pod))
	}
	l.retries.AddRateLimited(claim)
}

func (l *Ledger) patch(ctx context.Context, pod *v1.Pod, seat int32) error {
	changes := changesFor(pod.Annotations, seat)
	if len(changes) == 0 {
		return nil
	}
	// The version makes sure that nobody has set a cost since it was looked at.
	type metadata struct {
		ResourceVersion string            `json:"resourceVersion,omitempty"`
		Annotations     map[string]string `json:"annotations"`
	}
	body, err := json.Marshal(map[string]metadata{"metadata": {pod.ResourceVersion, changes}})
	if err != nil {
		return err
	}
	_, err = l.client.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, body, metav1.PatchOptions{})
	return err
}

// changesFor leaves alone a cost that is not the negative of the seat beside it, since someone else set that.
func changesFor(annotations map[string]string, seat int32) map[string]string {
	changes := map[string]string{}
	text := strconv.Itoa(int(seat))
	if annotations[podinfo.SeatAnnotation] != text {
		changes[podinfo.SeatAnnotation] = text
	}
	cost, set := annotations[v1.PodDeletionCost]
	if ours := !set || cost == "-"+annotations[podinfo.SeatAnnotation]; ours && cost != "-"+text {
		changes[v1.PodDeletionCost] = "-" + text
	}
	return changes
}

// Run retries failed writes until the context ends.
func (l *Ledger) Run(ctx context.Context) {
	context.AfterFunc(ctx, l.retries.ShutDown)
	for {
		claim, stopped := l.retries.Get()
		if stopped || ctx.Err() != nil {
			return
		}
		if l.claimOf(claim.workload, claim.Pod) == claim {
			l.Write(ctx, claim)
		} else {
			l.retries.Forget(claim)
		}
		l.retries.Done(claim)
	}
}
