package autoscaler

import (
	"context"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
)

// Drift follows which nodes Karpenter wants to replace, as after an upgrade. Only their NodeClaims say so.
type Drift struct {
	informer cache.SharedIndexInformer
	Stop     context.CancelFunc
}

// claim is all that is kept of a NodeClaim.
type claim struct {
	metav1.PartialObjectMetadata
	driftedNode string
}

// WatchDrift waits a while for the first list, so that a new leader does not drop the last one's marks.
func WatchDrift(ctx context.Context, client dynamic.Interface) *Drift {
	const firstList = 30 * time.Second
	ctx, stop := context.WithCancel(ctx)
	waiting, giveUp := context.WithTimeout(ctx, firstList)
	defer giveUp()
	claims := client.Resource(karpenterAPI.WithResource("nodeclaims"))
	informer := cache.NewSharedIndexInformer(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return claims.List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return claims.Watch(ctx, options)
		},
	}, &unstructured.Unstructured{}, 0, nil)
	var complaint sync.Once
	// These two fail only on an informer that has started.
	_ = informer.SetTransform(reduceClaim)
	_ = informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) {
		if !informer.HasSynced() {
			complaint.Do(func() {
				klog.FromContext(ctx).Error(err, "Cannot read Karpenter's NodeClaims. Until it can, Plimsoll marks none of their nodes, since a mark could hold up an upgrade")
			})
		}
		giveUp()
	})
	go informer.RunWithContext(ctx)
	cache.WaitForCacheSync(waiting.Done(), informer.HasSynced)
	return &Drift{informer, stop}
}

func reduceClaim(object any) (any, error) {
	whole, ok := object.(*unstructured.Unstructured)
	if !ok {
		return object, nil
	}
	reduced := &claim{}
	reduced.Name, reduced.ResourceVersion = whole.GetName(), whole.GetResourceVersion()
	conditions, _, _ := unstructured.NestedSlice(whole.Object, "status", "conditions")
	if slices.ContainsFunc(conditions, func(entry any) bool {
		condition, _ := entry.(map[string]any)
		return condition["type"] == "Drifted" && condition["status"] == "True"
	}) {
		reduced.driftedNode, _, _ = unstructured.NestedString(whole.Object, "status", "nodeName")
	}
	return reduced, nil
}

// Nodes names the drifted nodes. It returns nil while they are not known.
func (d *Drift) Nodes() sets.Set[string] {
	if d == nil || !d.informer.HasSynced() {
		return nil
	}
	names := sets.New[string]()
	for _, object := range d.informer.GetStore().List() {
		if c, ok := object.(*claim); ok && c.driftedNode != "" {
			names.Insert(c.driftedNode)
		}
	}
	return names
}
