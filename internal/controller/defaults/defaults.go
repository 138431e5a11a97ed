// Package defaults follows the namespaces' annotations. It warns of those that are wrong, and has
// Pending pods tried again when their defaults change, for which the scheduler has no event of its own.
package defaults

import (
	"context"
	"strconv"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/internal/podinfo"
)

// Waking walks every pod and skips the backoff, so however often a tenant edits a namespace, it is
// done only once in this time.
const wakeInterval = time.Second

const maxWarnings = 8 // about one namespace

type controller struct {
	handle   fwk.Handle
	resolver *podinfo.Resolver

	mutex   sync.Mutex
	changed sets.Set[string]
}

// Run serves the handle's profile until the context ends. Only the leader calls it.
func Run(ctx context.Context, handle fwk.Handle, resolver *podinfo.Resolver) {
	c := &controller{handle: handle, resolver: resolver, changed: sets.New[string]()}
	_, err := handle.SharedInformerFactory().Core().V1().Namespaces().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { c.update(&v1.Namespace{}, object.(*v1.Namespace)) },
		UpdateFunc: func(old, object any) { c.update(old.(*v1.Namespace), object.(*v1.Namespace)) },
		DeleteFunc: func(object any) {
			if name, err := cache.DeletionHandlingObjectToName(object); err == nil {
				resolver.Forget(name.Name)
			}
		},
	})
	if err != nil { // the informer has stopped, and so has the scheduler
		return
	}
	wait.UntilWithContext(ctx, c.wake, wakeInterval)
}

func (c *controller) update(old, namespace *v1.Namespace) {
	if podinfo.SameRules(old.Annotations, namespace.Annotations) {
		return
	}
	c.resolver.Forget(namespace.Name)
	c.mutex.Lock()
	c.changed.Insert(namespace.Name)
	c.mutex.Unlock()

	// The event goes into the namespace itself, where its tenant can read it.
	about := &v1.ObjectReference{
		APIVersion: "v1", Kind: "Namespace", Namespace: namespace.Name, Name: namespace.Name, UID: namespace.UID, ResourceVersion: namespace.ResourceVersion,
	}
	wrong := podinfo.NamespaceDefaults(namespace).Wrong()
	for i, note := range wrong[:min(len(wrong), maxWarnings)] {
		problem, fix := podinfo.DefaultFault(note)
		// The recorder folds events of one reason and action into the first.
		c.handle.EventRecorder().Eventf(about, nil, v1.EventTypeWarning, "InvalidAnnotation", "SchedulingAnnotation"+strconv.Itoa(i+1), "%s %s", problem, fix)
	}
}

// wake takes every Pending pod and not only the held ones, since a pod that is being tried under the
// old rules is not held yet.
func (c *controller) wake(ctx context.Context) {
	c.mutex.Lock()
	changed := c.changed
	c.changed = sets.New[string]()
	c.mutex.Unlock()
	if len(changed) == 0 {
		return
	}
	pods, _ := c.handle.SharedInformerFactory().Core().V1().Pods().Lister().List(labels.Everything()) // a lister's List cannot fail
	pending := map[string]*v1.Pod{}
	for _, pod := range pods {
		if pod.Spec.NodeName == "" && changed.Has(pod.Namespace) && pod.Spec.SchedulerName == c.handle.ProfileName() {
			pending[string(pod.UID)] = pod
		}
	}
	if len(pending) > 0 {
		c.handle.Activate(klog.FromContext(ctx), pending)
	}
}
