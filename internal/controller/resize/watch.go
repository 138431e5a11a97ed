package resize

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"plimsoll.dev/plimsoll/internal/history"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/sizing"
)

// A server that neither answers nor refuses must not have every new pod held for the answer.
const longestFirstTry = 10 * time.Second

// Watcher follows the HPAs, the VPAs, and the pods that have ended, which the scheduler's informer leaves out.
// It asks for nothing until some pod is to be resized, and the scheduler never waits for it.
type Watcher struct {
	hpas, vpas, ended *followed
	start             func() <-chan struct{}
}

// NewWatcher tells the history of each pod that was evicted, or killed for good. It ends with the context.
func NewWatcher(ctx context.Context, client kubernetes.Interface, custom dynamic.Interface, past *history.History) *Watcher {
	w := &Watcher{hpas: followScalers(client, custom, sizing.HPAs), vpas: followScalers(client, custom, sizing.VPAs), ended: followEnded(client, past)}
	w.start = sync.OnceValue(func() <-chan struct{} {
		tried, all := make(chan struct{}), []*followed{w.hpas, w.vpas, w.ended}
		for _, f := range all {
			go f.informer.RunWithContext(ctx)
		}
		go func() {
			defer close(tried)
			waiting, giveUp := context.WithTimeout(ctx, longestFirstTry)
			defer giveUp()
			cache.WaitForCacheSync(waiting.Done(), w.hpas.tried, w.vpas.tried, w.ended.tried)
		}()
		return tried
	})
	return w
}

// Watch implements Surroundings.
func (w *Watcher) Watch() <-chan struct{} { return w.start() }

// Scalers implements Surroundings. Nothing counts as known while an eviction could go unseen.
func (w *Watcher) Scalers(namespace string) (scalers []sizing.Scaler, known bool) {
	for _, f := range [...]*followed{w.hpas, w.vpas} {
		objects, _ := f.informer.GetIndexer().ByIndex(cache.NamespaceIndex, namespace) // which fails only for an unknown index
		for _, object := range objects {
			scalers = append(scalers, object.(*autoscaler).scalers...)
		}
	}
	return scalers, w.hpas.known() && w.vpas.known() && w.ended.known()
}

// followed is an informer that knows whether it is up to date.
type followed struct {
	resource  string
	informer  cache.SharedIndexInformer
	synced    func() bool
	failing   atomic.Bool
	complaint sync.Once
}

func (f *followed) known() bool { return f.synced() && !f.failing.Load() }
func (f *followed) tried() bool { return f.synced() || f.failing.Load() }

func (f *followed) note(ctx context.Context, err error) {
	f.failing.Store(err != nil)
	if apierrors.IsForbidden(err) {
		f.complaint.Do(func() {
			klog.FromContext(ctx).Error(err, "Plimsoll lacks a right that resizing needs. Until it has it, requests only return to what was written", "listAndWatch", f.resource)
		})
	}
}

// plainLists makes an informer list before it watches, so that a missing kind can be given as an empty list.
type plainLists struct{}

func (plainLists) IsWatchListSemanticsUnSupported() bool { return true }

func follow(resource string, kind runtime.Object, list cache.ListWithContextFunc, watchFrom cache.WatchFuncWithContext, reduce cache.TransformFunc) *followed {
	f := &followed{resource: resource}
	f.informer = cache.NewSharedIndexInformer(cache.ToListWatcherWithWatchListSemantics(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			found, err := list(ctx, options)
			f.note(ctx, err)
			return found, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			watcher, err := watchFrom(ctx, options)
			if !apierrors.IsNotFound(err) {
				f.note(ctx, err)
			}
			return watcher, err
		},
	}, plainLists{}), kind, 0, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc})
	f.synced = f.informer.HasSynced
	// These two fail only on an informer that has started. It tries again by itself, about twice a minute.
	_ = f.informer.SetTransform(reduce)
	_ = f.informer.SetWatchErrorHandler(func(*cache.Reflector, error) {})
	return f
}

// autoscaler is all that is kept of an HPA or a VPA.
type autoscaler struct {
	metav1.PartialObjectMetadata
	scalers []sizing.Scaler
}

func followScalers(client kubernetes.Interface, custom dynamic.Interface, resource schema.GroupVersionResource) *followed {
	// The server refuses a request before it looks for the kind, so a refusal does not show that the kind exists.
	orMissing := func(ctx context.Context, err error) error {
		if apierrors.IsForbidden(err) {
			served := client.Discovery().RESTClient().Get().AbsPath("/apis", resource.Group, resource.Version).Do(ctx).Error()
			if apierrors.IsNotFound(served) {
				return served
			}
		}
		return err
	}
	return follow(resource.GroupResource().String(), &unstructured.Unstructured{},
		func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			found, err := custom.Resource(resource).List(ctx, options)
			if apierrors.IsNotFound(orMissing(ctx, err)) {
				return &unstructured.UnstructuredList{}, nil
			}
			return found, err
		},
		func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			watcher, err := custom.Resource(resource).Watch(ctx, options)
			return watcher, orMissing(ctx, err)
		},
		func(object any) (any, error) {
			whole, ok := object.(*unstructured.Unstructured)
			if !ok {
				return object, nil
			}
			reduced := &autoscaler{scalers: sizing.ScalersOf(whole)}
			reduced.Namespace, reduced.Name, reduced.ResourceVersion = whole.GetNamespace(), whole.GetName(), whole.GetResourceVersion()
			return reduced, nil
		})
}

func followEnded(client kubernetes.Interface, past *history.History) *followed {
	pods := client.CoreV1().Pods(metav1.NamespaceAll)
	ended := func(options metav1.ListOptions) metav1.ListOptions {
		options.FieldSelector = "status.phase!=Pending,status.phase!=Running"
		return options
	}
	f := follow("pods", &v1.Pod{},
		func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return pods.List(ctx, ended(options))
		},
		func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return pods.Watch(ctx, ended(options))
		},
		func(object any) (any, error) {
			pod, ok := object.(*v1.Pod)
			if !ok || podinfo.SetBackMs(pod) > 0 || podinfo.WasEvicted(pod) {
				return object, nil
			}
			return &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, ResourceVersion: pod.ResourceVersion}}, nil
		})
	note := func(object any, justNow bool) {
		pod := object.(*v1.Pod)
		atMs := podinfo.SetBackMs(pod)
		if justNow && podinfo.WasEvicted(pod) { // whatever its node's clock says
			atMs = time.Now().UnixMilli()
		}
		past.SetBack(pod, atMs)
	}
	handler, _ := f.informer.AddEventHandler(cache.ResourceEventHandlerDetailedFuncs{ // which fails only on an informer that has stopped
		AddFunc:    func(object any, inFirstList bool) { note(object, !inFirstList) },
		UpdateFunc: func(_, object any) { note(object, false) },
	})
	f.synced = handler.HasSynced
	return f
}
