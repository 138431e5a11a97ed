package main

import (
	"context"
	"errors"
	"reflect"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/klog/v2"
)

const stallInterval = 10 * time.Second

var errStillLoading = errors.New("the first list has not finished")

// stallReporter says what the scheduler is waiting for: it schedules nothing until every informer
// has synced, and waits for that without limit.
type stallReporter struct {
	typed   informers.SharedInformerFactory
	untyped dynamicinformer.DynamicSharedInformerFactory
	client  dynamic.Interface
}

// run returns once the informers have started and synced. With delayCacheUntilActive they start
// only when this scheduler leads.
func (r stallReporter) run(ctx context.Context, interval time.Duration) {
	_ = wait.PollUntilContextCancel(ctx, interval, false, func(ctx context.Context) (bool, error) {
		informers := r.synced()
		done := len(informers) > 0
		for resource, synced := range informers {
			if !synced {
				done = false
				r.report(ctx, resource)
			}
		}
		return done, nil
	})
}

// synced has an entry for each informer that has started.
func (r stallReporter) synced() map[schema.GroupVersionResource]bool {
	now := make(chan struct{})
	close(now)
	result := r.untyped.WaitForCacheSync(now)
	for kind, synced := range r.typed.WaitForCacheSync(now) {
		result[resourceOf(kind)] = synced
	}
	return result
}

func resourceOf(pointer reflect.Type) schema.GroupVersionResource {
	kind := schema.GroupVersionKind{Kind: pointer.Elem().Name()}
	if object, ok := reflect.New(pointer.Elem()).Interface().(runtime.Object); ok {
		if kinds, _, err := scheme.Scheme.ObjectKinds(object); err == nil {
			kind = kinds[0]
		}
	}
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	return resource
}

// report finds the cause by trying the list itself.
func (r stallReporter) report(ctx context.Context, resource schema.GroupVersionResource) {
	attempt, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err := r.client.Resource(resource).List(attempt, metav1.ListOptions{Limit: 1})
	if ctx.Err() != nil {
		return
	}
	if err == nil {
		err = errStillLoading
	}
	klog.FromContext(ctx).Error(err, "Not scheduling yet: a cache has not synced",
		"resource", resource.GroupVersion().String()+"/"+resource.Resource, "advice", advice(err))
}

// advice is what an operator can do about a failed request.
func advice(err error) string {
	switch {
	case errors.Is(err, errStillLoading):
		return "a large cluster takes a while; if this goes on, check the API server's load"
	case apierrors.IsNotFound(err):
		return "the server does not offer this API: enable it there, or drop the --emulated-version or --feature-gates that needs it"
	case apierrors.IsForbidden(err):
		return "grant the scheduler's account get, list and watch on it"
	case apierrors.IsUnauthorized(err):
		return "the server refused the scheduler's credentials: renew them"
	default:
		return "check that the API server is up, and the address and CA in the scheduler's kubeconfig"
	}
}
