package standin

import (
	"context"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/informers"
	coreinformers "k8s.io/client-go/informers/core/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/klog/v2"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/metrics"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

const (
	leastGap = time.Second // between passes
	mostGap  = 5 * time.Second
	// A new leader has not yet tried the pods for which it finds stand-ins.
	handover = 30 * time.Second

	releaseTimeout = 5 * time.Second // a binding waits no longer

	firstBackoff, lastBackoff = 5 * time.Second, 5 * time.Minute
)

// Keeper keeps the stand-ins of one profile.
type Keeper struct {
	config    Config
	client    coreclient.CoreV1Interface
	recorder  events.EventRecorder
	informers coreinformers.Interface
	listers   *podinfo.Listers
	watch     *watch
	backoff   *flowcontrol.Backoff // by write

	rounds map[types.UID]*cshim.Rounds
	shut   sets.Set[types.UID] // nodes
}

// New must be called before the informers start. It writes nothing.
func New(config Config, client coreclient.CoreV1Interface, informers informers.SharedInformerFactory, recorder events.EventRecorder) *Keeper {
	return &Keeper{
		config: config, client: client, recorder: recorder, informers: informers.Core().V1(),
		listers: podinfo.NewListers(informers), watch: newWatch(config.Namespace),
		backoff: flowcontrol.NewBackOff(firstBackoff, lastBackoff), shut: sets.New[types.UID](),
	}
}

// Run is for the leader. It keeps a stand-in for each need until the context ends.
func (k *Keeper) Run(ctx context.Context, needs func() []Need, changed <-chan struct{}) {
	if err := k.watch.start(ctx, k.informers); err != nil {
		klog.FromContext(ctx).Error(err, "Cannot keep stand-ins")
		return
	}
	// A stand-in that outlives its pod brings a needless node, so that has a loop of its own.
	go repeat(ctx, k.watch.sweepDue, 0, func() { k.sweep(ctx) })
	began := time.Now()
	repeat(ctx, changed, leastGap, func() { k.reconcile(ctx, needs(), time.Since(began) < handover) })
}

// Release deletes the stand-in, if any, of a pod that has found a node. Call it before the pod takes
// that room: an autoscaler that saw both there would add another node. It may be called at any time.
func (k *Keeper) Release(ctx context.Context, pod *v1.Pod) {
	if standIn := k.watch.standInFor(pod); standIn != nil {
		ctx, cancel := context.WithTimeout(ctx, releaseTimeout)
		defer cancel()
		k.remove(ctx, standIn)
	}
}

func repeat(ctx context.Context, due <-chan struct{}, gap time.Duration, pass func()) {
	for ctx.Err() == nil {
		pass()
		time.Sleep(gap)
		select {
		case <-ctx.Done():
		case <-due:
		case <-time.After(mostGap - gap):
		}
	}
}

// sweep also covers other profiles, which may have been removed.
func (k *Keeper) sweep(ctx context.Context) {
	own := 0
	for _, standIn := range k.watch.list() {
		if _, ours := standIn.Annotations[podAnnotation]; ours && k.podOf(standIn) == nil {
			k.remove(ctx, standIn)
		} else if standIn.Annotations[profileAnnotation] == k.config.Profile {
			own++
		}
	}
	metrics.StandIns.WithLabelValues(k.config.Profile).Set(float64(own))
}

// podOf is nil once the pod has been bound, moved or deleted.
func (k *Keeper) podOf(standIn *v1.Pod) *v1.Pod {
	name, err := cache.ParseObjectName(standIn.Annotations[podAnnotation])
	if err != nil {
		return nil
	}
	pod, err := k.listers.Pods.Pods(name.Namespace).Get(name.Name)
	if err != nil || nameFor(pod.UID) != standIn.Name || !podinfo.IsLive(pod) || pod.Spec.NodeName != standIn.Annotations[nodeAnnotation] {
		return nil
	}
	return pod
}

func (k *Keeper) reconcile(ctx context.Context, needs []Need, handingOver bool) {
	k.backoff.GC()
	needs = slices.DeleteFunc(needs, func(need Need) bool {
		current := k.listers.Current(need.Pod)
		return current == nil || !podinfo.IsLive(current) || current.Spec.NodeName != need.Pod.Spec.NodeName
	})
	present := k.watch.list()
	var nodes []*v1.Node
	if len(needs) > 0 {
		nodes, _ = k.listers.Nodes.List(labels.Everything()) // a lister cannot fail
	}
	orders, shut := k.plan(klog.FromContext(ctx), needs, nodes, present, time.Now().UnixMilli())
	room := int(k.config.MaxStandIns) - k.withdraw(ctx, present, orders, handingOver)
	if k.config.karpenter() && len(orders) > 0 && !k.label(ctx, unlabelled(shut), orders[0].pod) {
		return
	}
	for _, o := range orders {
		old := present[nameFor(o.pod.UID)]
		if old == nil {
			if room--; room < 0 {
				continue
			}
		}
		k.ensure(ctx, o.pod, old, k.config.newStandIn(o.pod, o.size, o.kind.onlyNew))
	}
}

// withdraw removes this profile's stand-ins that have no order, and returns how many are left.
func (k *Keeper) withdraw(ctx context.Context, present map[string]*v1.Pod, orders []order, handingOver bool) (left int) {
	ordered := sets.New[string]()
	for _, o := range orders {
		ordered.Insert(nameFor(o.pod.UID))
	}
	for name, standIn := range present {
		if standIn.Annotations[profileAnnotation] == k.config.Profile && (handingOver || ordered.Has(name) || !k.remove(ctx, standIn)) {
			left++
		}
	}
	return left
}
