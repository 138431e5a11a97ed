package upstream

import (
	"context"
	"errors"
	"net/http"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
)

const (
	// longestRequest is how long the API server may work on a request: its default --request-timeout.
	longestRequest = time.Minute

	firstPause, longestPause = 100 * time.Millisecond, 5 * time.Second
)

// bindUntilKnown returns a failure only once the pod is known not to be on the node.
//
// The scheduler gives a pod's room away as soon as its binding fails. But a binding whose reply was
// lost may have been stored, or may yet be, and no kubelet guards the line as it does requests. Until
// this returns the pod stays assumed, and so keeps its room, its seat and its volumes.
func bindUntilKnown(ctx context.Context, client coreclient.PodsGetter, pod *v1.Pod, node string, bind func() *fwk.Status) *fwk.Status {
	status := bind()
	if status.Code() != fwk.Error {
		return status
	}
	var mayLandUntil time.Time
	if !refused(status.AsError()) {
		mayLandUntil = time.Now().Add(longestRequest)
	}
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		// Even after a refusal: the binder tries again by itself, and is refused if its first try was stored.
		stored, err := client.Pods(pod.Namespace).Get(ctx, pod.Name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
			return status
		case err != nil:
			klog.FromContext(ctx).Error(err, "Cannot tell whether a pod was bound; keeping its room", "pod", klog.KObj(pod), "node", node)
		case stored.UID == pod.UID && stored.Spec.NodeName == node:
			return nil
		case stored.UID != pod.UID || stored.Spec.NodeName != "" || stored.DeletionTimestamp != nil || time.Now().After(mayLandUntil):
			return status
		}
		select {
		case <-ctx.Done():
			return status
		case <-time.After(pause):
		}
		// Binding to the same node again is the quickest way to know, and makes a late first request harmless.
		if time.Until(mayLandUntil) > longestPause {
			if status = bind(); status.IsSuccess() {
				return status
			}
		}
	}
}

// refused says whether the API server answered that it will not store a request. A timeout or an
// error of its own leaves that open.
func refused(err error) bool {
	var answer apierrors.APIStatus
	if !errors.As(err, &answer) {
		return false
	}
	code := answer.Status().Code
	return code >= http.StatusBadRequest && code < http.StatusInternalServerError && code != http.StatusRequestTimeout
}
