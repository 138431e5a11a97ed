package autoscalers

import (
	"fmt"
	"maps"
	"net/http"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	. "plimsoll.dev/plimsoll/test/cluster"
)

func rebalanced(app, split string, options ...PodOption) v1.PodTemplateSpec {
	return Template(app, append([]PodOption{Rule("split", split), Rule("rebalance", "true")}, options...)...)
}

// overflow deploys a workload that belongs on spot, at a time when it cannot go there.
func (b *bed) overflow(replicas int32, app string, options ...PodOption) {
	b.t.Helper()
	b.Create(Deployment(replicas, rebalanced(app, "spot=1", options...)))
	b.Settle(app, int(replicas))
}

func (b *bed) awaitSplit(app string, want Counts) {
	b.t.Helper()
	b.Eventually(fmt.Sprintf("%s to be split %v", app, want), func() bool {
		return maps.Equal(b.PlacedBy(app, CapacityType), want) && Count(b.Pods(app), IsRunning) == want.Total()
	})
}

func (b *bed) evictions() int {
	return Count(b.Writes(), func(write Write) bool {
		return write.Resource == "pods/eviction" && write.Code == http.StatusCreated && !write.DryRun
	})
}

func (b *bed) expectEvictions(want int) {
	b.t.Helper()
	b.awaitPasses()
	if got := b.evictions(); got != want {
		b.t.Errorf("%d evictions, want %d\n%s", got, want, b.Describe())
	}
}

// awaitPasses gives rebalancing, which looks once a second here, time to do what it should not.
func (b *bed) awaitPasses() { time.Sleep(2500 * time.Millisecond) }

func (b *bed) budget(app string, maxUnavailable int) {
	b.t.Helper()
	b.Apply(fmt.Sprintf(`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s},
spec: {maxUnavailable: %d, selector: {matchLabels: {app: %[1]s}}}}`, app, maxUnavailable))
}

// watchReady follows every change to a settled app. The function returns the fewest ready replicas so far.
func (b *bed) watchReady(app string) func() int {
	b.t.Helper()
	api, options := b.Client.CoreV1().Pods(b.Namespace), metav1.ListOptions{LabelSelector: AppLabel + "=" + app}
	list, err := api.List(b.Context(), options)
	b.Must(err)
	options.ResourceVersion = list.ResourceVersion
	changes, err := api.Watch(b.Context(), options)
	b.Must(err)
	ready := map[types.UID]bool{}
	note := func(pod *v1.Pod, exists bool) {
		if ready[pod.UID] = true; !exists || pod.DeletionTimestamp != nil || !podutil.IsPodReady(pod) {
			delete(ready, pod.UID)
		}
	}
	for i := range list.Items {
		note(&list.Items[i], true)
	}
	result := make(chan int, 1)
	go func() {
		fewest := len(ready)
		for change := range changes.ResultChan() {
			if pod, ok := change.Object.(*v1.Pod); ok {
				note(pod, change.Type != watch.Deleted)
				fewest = min(fewest, len(ready))
			}
		}
		result <- fewest
	}()
	return func() int {
		changes.Stop()
		return <-result
	}
}
