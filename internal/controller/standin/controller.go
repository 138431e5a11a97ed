package standin

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	coreinformers "k8s.io/client-go/informers/core/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/metrics"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

const (
	batchDelay   = 500 * time.Millisecond // gathers a burst of changes into one pass
	resyncPeriod = 5 * time.Second        // time alone changes what a stand-in asks for
	// A new leader has not yet tried the pods for which it finds stand-ins.
	handover = 30 * time.Second

	releaseTimeout = 5 * time.Second // a binding waits no longer

	firstBackoff, lastBackoff = 5 * time.Second, 5 * time.Minute
)

// A task is an item of the work queue. Stand-ins share a cap, so each task covers them all.
type task int

const (
	reconcileTask task = iota
	// A stand-in that outlives its pod brings a needless node, so deleting it does not wait for a reconcile.
	sweepTask
	taskCount
)

// Controller keeps the stand-ins of one profile.
type Controller struct {
	config    Config
	client    coreclient.CoreV1Interface
	recorder  events.EventRecorder
	informers coreinformers.Interface
	listers   *podinfo.Listers
	watch     *watch
	backoff   *flowcontrol.Backoff // by write

	// Only reconcile uses these.
	attempts   map[types.UID]*attempts // by pod
	unanswered map[types.UID]int64     // by workload: when a stand-in last brought no node in time
	excluded   sets.Set[types.UID]     // nodes
}

// New must be called before the informers start. It writes nothing.
func New(config Config, client coreclient.CoreV1Interface, informers informers.SharedInformerFactory, recorder events.EventRecorder) *Controller {
	return &Controller{
		config: config, client: client, recorder: recorder, informers: informers.Core().V1(),
		listers: podinfo.NewListers(informers), watch: newWatch(config.Namespace),
		backoff: flowcontrol.NewBackOff(firstBackoff, lastBackoff), excluded: sets.New[types.UID](),
	}
}

// Run is for the leader. It keeps a stand-in for each need until the context ends.
func (c *Controller) Run(ctx context.Context, needs func() []Need, changed <-chan struct{}) {
	// A cluster with no autoscaler is spared the watch on every pod.
	if wait.PollUntilContextCancel(ctx, batchDelay, true, func(context.Context) (bool, error) { return c.CanAsk(), nil }) != nil {
		return
	}
	queue := workqueue.NewTypedDelayingQueue[task]()
	defer queue.ShutDown()
	if err := c.watch.start(ctx, c.informers, func() { queue.Add(sweepTask) }); err != nil {
		klog.FromContext(ctx).Error(err, "Cannot keep stand-ins")
		return
	}
	began := time.Now()
	for first := range taskCount {
		queue.Add(first)
		go func() {
			for next, stopped := queue.Get(); !stopped; next, stopped = queue.Get() {
				if next == sweepTask {
					c.sweep(ctx)
				} else {
					c.reconcile(ctx, needs(), time.Since(began) < handover)
				}
				queue.Done(next)
				queue.AddAfter(next, resyncPeriod)
			}
		}()
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-changed:
			queue.AddAfter(reconcileTask, batchDelay)
		}
	}
}

// CanAsk says whether there is an autoscaler to ask for nodes.
func (c *Controller) CanAsk() bool { return c.config.Buyer() != args.None }

// Has says whether a pod has a stand-in. It makes no request.
func (c *Controller) Has(pod *v1.Pod) bool { return c.watch.standInFor(pod) != nil }

// Release deletes the stand-in, if any, of a pod that has found a node. Call it before the pod takes
// that room: an autoscaler that saw both there would add another node. It may be called at any time.
func (c *Controller) Release(ctx context.Context, pod *v1.Pod) {
	if standIn := c.watch.standInFor(pod); standIn != nil {
		ctx, cancel := context.WithTimeout(ctx, releaseTimeout)
		defer cancel()
		c.remove(ctx, standIn)
	}
}

// StartRelease is Release for a scheduling cycle, which must not wait. The channel is closed when it is over.
func (c *Controller) StartRelease(ctx context.Context, pod *v1.Pod) <-chan struct{} {
	over := make(chan struct{})
	go func() {
		defer close(over)
		c.Release(context.WithoutCancel(ctx), pod) // the cycle's context ends with the cycle
	}()
	return over
}

// sweep also covers other profiles, which may have been removed.
func (c *Controller) sweep(ctx context.Context) {
	own := 0
	for _, standIn := range c.watch.list() {
		if _, ours := standIn.Annotations[podAnnotation]; ours && c.podOf(standIn) == nil {
			c.remove(ctx, standIn)
		} else if standIn.Annotations[profileAnnotation] == c.config.Profile {
			own++
		}
	}
	metrics.StandIns.WithLabelValues(c.config.Profile).Set(float64(own))
}

// podOf is nil once the pod has been bound, nominated, moved or deleted.
func (c *Controller) podOf(standIn *v1.Pod) *v1.Pod {
	name, err := cache.ParseObjectName(standIn.Annotations[podAnnotation])
	if err != nil {
		return nil
	}
	pod, err := c.listers.Pods.Pods(name.Namespace).Get(name.Name)
	if err != nil || nameFor(pod.UID) != standIn.Name || !stillNeedsNode(pod, standIn.Annotations[nodeAnnotation]) {
		return nil
	}
	return pod
}

// stillNeedsNode takes the node that the pod was on when it asked, which is none for a held pod.
// Preemption is making room for a nominated pod, so a new node would be paid for twice.
func stillNeedsNode(pod *v1.Pod, nodeName string) bool {
	return podinfo.IsLive(pod) && pod.Spec.NodeName == nodeName && (nodeName != "" || pod.Status.NominatedNodeName == "")
}

// refresh drops the needs that have ended, and gives the others the informer's copy of their pod.
func (c *Controller) refresh(needs []Need) (current []Need) {
	for _, need := range needs {
		pod := c.listers.Current(need.Pod)
		if pod == nil || !stillNeedsNode(pod, need.Pod.Spec.NodeName) {
			continue
		}
		// A pod is held before preemption has run. The scheduler then writes its condition and any nomination together.
		if _, decided := podutil.GetPodCondition(&pod.Status, v1.PodScheduled); decided != nil || pod.Spec.NodeName != "" {
			need.Pod = pod
			current = append(current, need)
		}
	}
	return current
}

func (c *Controller) reconcile(ctx context.Context, needs []Need, handingOver bool) {
	c.backoff.GC()
	if c.config.Autoscaler = c.config.Buyer(); c.config.Autoscaler == args.None {
		needs = nil
	}
	needs = c.refresh(needs)
	present := c.watch.list()
	var nodes []*v1.Node
	if len(needs) > 0 {
		nodes, _ = c.listers.Nodes.List(labels.Everything()) // a lister cannot fail
	}
	requests, excluded := c.plan(needs, nodes, present, time.Now().UnixMilli())
	room := int(c.config.MaxStandIns) - c.withdraw(ctx, present, requests, handingOver)
	if c.config.karpenter() && len(requests) > 0 && !c.label(ctx, unlabelled(excluded), requests[0].pod) {
		return
	}
	for _, r := range requests {
		old := present[nameFor(r.pod.UID)]
		if old == nil {
			if room--; room < 0 {
				continue
			}
		}
		c.ensure(ctx, r.pod, old, c.config.newStandIn(r.pod, r.size, r.group.onlyNew))
	}
}

// withdraw removes this profile's stand-ins that are no longer requested, and returns how many are left.
func (c *Controller) withdraw(ctx context.Context, present map[string]*v1.Pod, requests []request, handingOver bool) (left int) {
	requested := sets.New[string]()
	for _, r := range requests {
		requested.Insert(nameFor(r.pod.UID))
	}
	for name, standIn := range present {
		if standIn.Annotations[profileAnnotation] == c.config.Profile && (handingOver || requested.Has(name) || !c.remove(ctx, standIn)) {
			left++
		}
	}
	return left
}
