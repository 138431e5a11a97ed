// Package plugin registers Plimsoll with the kube-scheduler framework:
//
//	app.NewSchedulerCommand(app.WithPlugin(plugin.Name, plugin.New))
package plugin

import (
	"context"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/controller/seats"
	"plimsoll.dev/plimsoll/internal/placer"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/poller"
)

// Name is the plugin's name in a scheduler profile.
const Name = placer.Name

// plimsoll is a placer and the background work around it.
type plimsoll struct {
	*placer.Placer
	args    *args.Args
	poller  *poller.Poller // nil without a source
	seats   *seats.Ledger  // nil in Observe mode
	scaling *scaling
	// lead starts the work that a standby must not do.
	lead func()
}

// New is the plugin's factory. Its background work ends with the context.
func New(ctx context.Context, object runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
	a, err := args.Decode(object)
	if err != nil {
		return nil, err
	}
	informers := handle.SharedInformerFactory()
	p := &plimsoll{args: a}
	p.lead = sync.OnceFunc(func() { p.startLeading(ctx) })
	if !a.Observe {
		client := handle.ClientSet()
		if server := handle.KubeConfig(); server != nil {
			if client, err = seats.NewClient(server); err != nil {
				return nil, err
			}
		}
		p.seats = seats.NewLedger(handle.ProfileName(), client, podinfo.NewListers(informers))
		go p.seats.Run(ctx) // idle until this scheduler has placed a pod
	}
	if p.Placer, err = placer.New(ctx, a, handle, placer.Options{Seats: p.seats}); err != nil {
		return nil, err
	}
	if p.scaling, err = newScaling(a, p.Placer, handle); err != nil {
		return nil, err
	}
	if _, err := informers.Core().V1().Pods().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{DeleteFunc: p.podGone}); err != nil {
		return nil, err
	}
	if a.Usage.Source != args.None {
		// A standby polls too, so that it takes over with figures in hand.
		if p.poller, err = poller.Shared(ctx, a.Usage, handle.KubeConfig(), informers); err != nil {
			return nil, err
		}
		p.poller.Subscribe(p.TakeSample)
	}
	return p, nil
}

// Attach tells the plugin as soon as this scheduler leads. Call it between app.Setup and app.Run.
// Without it, the plugin learns so from the first pod, repairs nothing until then, and never rebalances.
func Attach(sched *scheduler.Scheduler) {
	var plugins []*plimsoll
	cycles := &cycles{cache: sched.Cache, idle: make(chan struct{}, 1)}
	for _, profile := range sched.Profiles {
		for _, extension := range profile.EnqueueExtensions() {
			if p, ok := extension.(*plimsoll); ok {
				plugins, p.scaling.cycles = append(plugins, p), cycles
			}
		}
	}
	// The framework has no hook for leadership, but only the leader asks its queue for pods.
	next := sched.NextEntity
	sched.NextEntity = func(logger klog.Logger) (framework.QueuedEntityInfo, error) {
		for _, p := range plugins {
			p.lead()
		}
		cycles.idle <- struct{}{}
		defer func() { <-cycles.idle }()
		return next(logger)
	}
}

// PreFilter implements fwk.PreFilterPlugin.
func (p *plimsoll) PreFilter(ctx context.Context, state fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo) (*fwk.PreFilterResult, *fwk.Status) {
	p.lead()
	return p.Placer.PreFilter(ctx, state, pod, nodes)
}

// startLeading holds up the first pod until there are figures, and until the last leader's pods have their seats.
func (p *plimsoll) startLeading(ctx context.Context) {
	if p.poller != nil {
		p.poller.AwaitFirst(ctx)
	}
	p.Upkeep()
	go p.Run(ctx)
	p.scaling.start(ctx)
	go func() {
		_ = wait.PollUntilContextCancel(ctx, max(p.args.Usage.Interval, time.Second), false, func(context.Context) (bool, error) {
			p.Upkeep()
			return false, nil
		})
	}()
}

func (p *plimsoll) podGone(object any) {
	if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = tombstone.Obj
	}
	if pod, ok := object.(*v1.Pod); ok {
		p.PodGone(pod)
	}
}
