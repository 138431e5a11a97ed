package offline

import (
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
)

// Add shows the scheduler new objects, or new versions of old ones. A pod needs a UID, and one
// that has finished is removed. Kinds that fedInformers does not list are ignored.
// The objects are shared, not copied: do not change them afterwards.
func (s *Scheduler) Add(objects ...runtime.Object) error {
	for _, object := range objects {
		apply := s.feedOf(object).put
		if pod, ok := object.(*v1.Pod); ok {
			if pod.UID == "" {
				return fmt.Errorf("pod %s/%s has no UID", pod.Namespace, pod.Name)
			}
			if pod.Status.Phase == v1.PodSucceeded || pod.Status.Phase == v1.PodFailed {
				apply = s.feedOf(object).remove
			}
		}
		if err := apply(object); err != nil {
			return err
		}
	}
	return nil
}

// Remove deletes objects by their kind, namespace and name. A node's pods stay until they are
// removed too, as in a cluster.
func (s *Scheduler) Remove(objects ...runtime.Object) error {
	for _, object := range objects {
		if err := s.feedOf(object).remove(object); err != nil {
			return err
		}
	}
	return nil
}

// feedOf returns nil, which ignores everything, for a kind that is not fed.
func (s *Scheduler) feedOf(object runtime.Object) *feed {
	found, _ := s.informers.InformerFor(object, func(kubernetes.Interface, time.Duration) cache.SharedIndexInformer {
		return idleInformer(object)
	}).(*feed)
	return found
}

func fedInformers(client kubernetes.Interface) informers.SharedInformerFactory {
	factory := informers.NewSharedInformerFactory(client, 0)
	for _, kind := range []runtime.Object{
		&v1.Node{}, &v1.Pod{}, &v1.Namespace{},
		&v1.Service{}, &v1.ReplicationController{}, &appsv1.ReplicaSet{}, &appsv1.StatefulSet{}, &policyv1.PodDisruptionBudget{},
		&v1.PersistentVolume{}, &v1.PersistentVolumeClaim{}, &storagev1.StorageClass{}, &storagev1.VolumeAttachment{},
		&storagev1.CSINode{}, &storagev1.CSIDriver{}, &storagev1.CSIStorageCapacity{},
	} {
		factory.InformerFor(kind, func(kubernetes.Interface, time.Duration) cache.SharedIndexInformer {
			return &feed{SharedIndexInformer: idleInformer(kind)}
		})
	}
	return factory
}

func idleInformer(kind runtime.Object) cache.SharedIndexInformer {
	indexers := cache.Indexers{}
	if _, isPod := kind.(*v1.Pod); !isPod { // as in upstream's own factory
		indexers[cache.NamespaceIndex] = cache.MetaNamespaceIndexFunc
	}
	return cache.NewSharedIndexInformer(&cache.ListWatch{}, kind, 0, indexers)
}

// feed is an informer that never runs. It calls its handlers at once, on the caller's goroutine,
// so upstream's cache and the plugins learn of a change as they usually do, with no wait.
type feed struct {
	cache.SharedIndexInformer
	handlers []cache.ResourceEventHandler
}

func (f *feed) HasSynced() bool { return true }

func (f *feed) AddEventHandler(handler cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	return f.AddEventHandlerWithOptions(handler, cache.HandlerOptions{})
}

func (f *feed) AddEventHandlerWithOptions(handler cache.ResourceEventHandler, options cache.HandlerOptions) (cache.ResourceEventHandlerRegistration, error) {
	f.handlers = append(f.handlers, handler)
	return f.SharedIndexInformer.AddEventHandlerWithOptions(handler, options)
}

func (f *feed) put(object runtime.Object) error {
	if f == nil {
		return nil
	}
	old, existed, err := f.GetStore().Get(object)
	if err != nil {
		return err
	}
	if err := f.GetStore().Update(object); err != nil {
		return err
	}
	for _, handler := range f.handlers {
		if existed {
			handler.OnUpdate(old, object)
		} else {
			handler.OnAdd(object, false)
		}
	}
	return nil
}

func (f *feed) remove(object runtime.Object) error {
	if f == nil {
		return nil
	}
	old, existed, err := f.GetStore().Get(object)
	if err != nil || !existed {
		return err
	}
	if err := f.GetStore().Delete(old); err != nil {
		return err
	}
	for _, handler := range f.handlers {
		handler.OnDelete(old)
	}
	return nil
}
