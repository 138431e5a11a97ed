package history

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"k8s.io/klog/v2"
)

const watchRetry = 5 * time.Second

// WatchCompletions runs until the context ends. The scheduler's informer drops a finished pod without
// saying how it ended, and to ask afterwards is too late where finished pods are deleted at once.
// Unlike an informer, this keeps no pod.
func (h *History) WatchCompletions(ctx context.Context, client kubernetes.Interface) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := h.watchCompletions(ctx, client); err != nil && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Cannot watch for completed pods: their start sizes go by their warm-up alone")
		}
	}, watchRetry)
}

func (h *History) watchCompletions(ctx context.Context, client kubernetes.Interface) error {
	pods := client.CoreV1().Pods(metav1.NamespaceAll)
	now, err := pods.List(ctx, metav1.ListOptions{Limit: 1}) // only for its version
	if err != nil {
		return err
	}
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, now.ResourceVersion, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.FieldSelector = fields.OneTermEqualSelector("status.phase", string(v1.PodSucceeded)).String()
			return pods.Watch(ctx, options)
		},
	})
	if err != nil {
		return err
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		if pod, ok := event.Object.(*v1.Pod); ok && event.Type == watch.Added && ranToItsEnd(pod) {
			h.PodCompleted(pod.UID)
		}
	}
	return nil
}

// A pod that is stopped, and whose containers exit cleanly, has the phase Succeeded too.
func ranToItsEnd(pod *v1.Pod) bool {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == v1.DisruptionTarget && condition.Status == v1.ConditionTrue {
			return false
		}
	}
	return pod.DeletionTimestamp == nil
}
