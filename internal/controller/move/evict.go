package move

import (
	"context"
	"fmt"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"plimsoll.dev/plimsoll/cshim"
)

const requestTimeout = 30 * time.Second

func (c *Controller) postEviction(ctx context.Context, pod *v1.Pod, options metav1.DeleteOptions) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request := c.client.CoreV1().RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction")
	// Admission reads only the URL, and would otherwise tell webhooks that the eviction is real.
	for _, stage := range options.DryRun {
		request.Param("dryRun", stage)
	}
	// By itself the client would retry a refusal for minutes, by which time the choice is stale.
	return request.Body(&policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}, DeleteOptions: &options}).
		MaxRetries(0).Do(ctx).Error()
}

// sameUID spares a new pod of the same name.
func sameUID(pod *v1.Pod) metav1.DeleteOptions {
	return metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
}

func isOverBudget(err error) bool {
	return apierrors.IsTooManyRequests(err) && apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause)
}

// vet asks the API server whether a move could be made, and records a refusal.
func (c *Controller) vet(ctx context.Context, p *pass, move *cshim.Move) {
	pod := p.pods[move.Pod].pod
	options := sameUID(pod)
	options.DryRun = []string{metav1.DryRunAll}
	err := c.postEviction(ctx, pod, options)
	// If the replacement comes first, the budget will have one more pod to count by the time that this one is evicted.
	if move.Surges.On() && (err == nil || isOverBudget(err)) {
		if known := c.vetSurge(ctx, p, move); !known || move.Surges.On() {
			return
		}
	}
	c.granted(ctx, p, *move, err)
}

// evict starts a move whose pod stops first.
func (c *Controller) evict(ctx context.Context, p *pass, move cshim.Move, started *startedMove) bool {
	pod := p.pods[move.Pod].pod
	if !c.granted(ctx, p, move, c.postEviction(ctx, pod, sameUID(pod))) {
		return false
	}
	c.announce(pod, started, fmt.Sprintf("Its replacement goes to node %s.", started.to))
	return true
}

// granted takes the answer to an eviction, and records a refusal.
func (c *Controller) granted(ctx context.Context, p *pass, move cshim.Move, err error) bool {
	pod, w := p.pods[move.Pod].pod, p.workloads[p.Pods[move.Pod].Workload]
	switch {
	case err == nil:
		return true
	case apierrors.IsNotFound(err), apierrors.IsConflict(err):
	case apierrors.IsTooManyRequests(err): // from a budget, a webhook, or a server that is busy
		if w.refusal = ""; !isOverBudget(err) {
			w.refusal = err.Error()
		}
		p.Record(move, cshim.MoveOverBudget)
		c.cannotMove(p, cshim.Blocked{Pod: move.Pod, Cause: move.Cause, Blocker: cshim.BlockerBudget})
	default:
		p.Record(move, cshim.MoveFailed)
		klog.FromContext(ctx).Error(err, "Cannot evict a pod", "pod", klog.KObj(pod))
		c.reportPause(p, pod, w, failure(err))
	}
	return false
}

func failure(err error) string {
	// A policy or a webhook says Forbidden too, and only the authorizer's message tells them apart.
	if apierrors.IsForbidden(err) && strings.Contains(err.Error(), `cannot create resource "pods/eviction"`) {
		return fmt.Sprintf("The scheduler may not evict this pod. It needs create on pods/eviction, which the chart grants with rebalance.enabled: %v", err)
	}
	return fmt.Sprintf("Cannot evict this pod: %v", err)
}
