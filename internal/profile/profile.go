// Package profile puts Plimsoll's parts together for one scheduler profile, and runs its background work.
package profile

import (
	"context"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/tools/cache"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/controller/move"
	"plimsoll.dev/plimsoll/internal/controller/resize"
	"plimsoll.dev/plimsoll/internal/controller/scaling"
	"plimsoll.dev/plimsoll/internal/controller/seats"
	"plimsoll.dev/plimsoll/internal/controller/standin"
	"plimsoll.dev/plimsoll/internal/cycle"
	"plimsoll.dev/plimsoll/internal/history"
	"plimsoll.dev/plimsoll/internal/nodecache"
	"plimsoll.dev/plimsoll/internal/pending"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/report"
	"plimsoll.dev/plimsoll/internal/sizing"
	"plimsoll.dev/plimsoll/internal/upstream"
	"plimsoll.dev/plimsoll/internal/usage"
)

// Profile is all that stands behind the plugin's hooks.
type Profile struct {
	cycle.Env
	StockScores *report.StockScores // in Observe mode
	Sizer       *sizing.Sizer

	// None of the controllers is needed to place a pod, and in Observe mode none writes.
	Seats    *seats.Ledger
	StandIns *standin.Controller // nil without scaleUp
	Resizer  *resize.Controller  // nil in Observe mode
	mover    *move.Controller
	scaling  *scaling.Controller // shared by all profiles

	// Lead starts the work that a standby must not do. Only its first call does anything.
	Lead func()
	// Loop is nil in a scheduler that did not call plugin.Attach.
	Loop *upstream.Loop

	source *source // nil without one
}

// Offline stands in for the plugin's arguments, to hand the plugin a profile from NewOffline.
type Offline struct {
	runtime.Unknown
	Profile *Profile
}

// New must be called before the handle's informers start. Its background work ends with the context.
func New(ctx context.Context, object runtime.Object, handle fwk.Handle) (*Profile, error) {
	if offline, ok := object.(*Offline); ok {
		return offline.Profile, nil
	}
	a, err := args.Decode(object)
	if err != nil {
		return nil, err
	}
	listers, err := podinfo.NewProfileListers(handle.SharedInformerFactory(), a.Defaults)
	if err != nil {
		return nil, err
	}
	var from *source
	var past *history.History
	if a.Usage.Source != args.None {
		// A standby takes samples too, so that it takes over with figures in hand.
		if from, err = sharedSource(ctx, a, handle, listers); err != nil {
			return nil, err
		}
		past = from.history
	}
	p, err := assemble(ctx, a, handle, listers, past, time.Now)
	if err != nil {
		return nil, err
	}
	if err := p.addResizer(ctx); err != nil {
		return nil, err
	}
	if p.source = from; from != nil {
		from.poller.Subscribe(p.takeSample)
	}
	p.Lead = leadOnce(ctx, p)
	if _, err := handle.SharedInformerFactory().Core().V1().Pods().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{DeleteFunc: p.PodGone}); err != nil {
		return nil, err
	}
	if err := p.joinScaling(ctx); err != nil {
		return nil, err
	}
	if a.Observe {
		return p, p.addMover()
	}
	return p, p.addControllers(ctx)
}

// NewOffline returns a profile for a dry run. It starts nothing, and knows only the samples that it is given.
func NewOffline(ctx context.Context, a *args.Args, handle fwk.Handle, now func() time.Time) (*Profile, error) {
	listers, err := podinfo.NewProfileListers(handle.SharedInformerFactory(), a.Defaults)
	if err != nil {
		return nil, err
	}
	var past *history.History
	if a.Usage.Source != args.None {
		past = history.New(a, listers, now)
	}
	return assemble(ctx, a, handle, listers, past, now)
}

func assemble(ctx context.Context, a *args.Args, handle fwk.Handle, listers *podinfo.Listers, past *history.History, now func() time.Time) (*Profile, error) {
	framework, err := upstream.FrameworkOf(handle)
	if err != nil {
		return nil, err
	}
	reporter := report.New(handle.ProfileName(), handle.EventRecorder(), now)
	complain := func(node *v1.Node, wrong []cshim.Note) { reporter.Complain(node, node.UID, wrong) }
	p := &Profile{Lead: func() {}, Env: cycle.Env{
		Args: a, Framework: framework, Features: feature.NewSchedulerFeaturesFromGates(utilfeature.DefaultFeatureGate), Listers: listers,
		Nodes: nodecache.New(a, listers, past, now, complain), History: past, Pending: pending.New(), Reporter: reporter, Now: now,
	}}
	p.Sizer = &sizing.Sizer{Args: a, Resolver: listers.Resolver, History: past, Now: now}
	p.Sized = p.Sizer.Sized
	p.Voting = sync.OnceValue(func() *cycle.Voting { return cycle.ReadVoting(a, framework) })
	if a.Votes.Spread > 0 || a.Observe {
		p.DefaultSelector = cycle.DefaultSelectors(framework)
	}
	if a.Observe {
		p.StockScores, err = report.NewStockScores(ctx, framework, p.Features)
	}
	return p, err
}

// TakeSample is for an offline profile, which shares its history with no other.
func (p *Profile) TakeSample(sample *usage.Sample) {
	p.History.TakeSample(sample)
	p.takeSample(sample)
}

func (p *Profile) takeSample(sample *usage.Sample) {
	p.Nodes.TakeSample(sample)
	p.Pending.Sampled()
	if p.Resizer != nil {
		p.Resizer.Sampled()
	}
}

// PodGone takes an informer's news of a pod that is deleted or has finished.
func (p *Profile) PodGone(object any) {
	if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = tombstone.Obj
	}
	if pod, ok := object.(*v1.Pod); ok {
		p.Pending.Release(pod.UID)
		p.History.PodGone(pod.UID)
		p.Nodes.PodGone(pod)
	}
}
