// Package placer joins the scheduler framework's hooks to the C library. It matches labels, hands
// C the counts, and carries out the verdicts.
package placer

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"k8s.io/utils/lru"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/controller/seats"
	"plimsoll.dev/plimsoll/internal/nodecache"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/plugin/usage"
)

// Name is the plugin's name in a profile.
const Name = args.PluginName

// Options may be left zero, for a placer that goes by the clock and writes no seats.
type Options struct {
	Now   func() time.Time
	Seats *seats.Ledger
}

// Placer is the plugin for one profile. It starts no goroutine until Run is called.
type Placer struct {
	args      *args.Args
	framework framework.Framework
	features  feature.Features
	listers   *podinfo.Listers
	fleet     *nodecache.Fleet
	seats     *seats.Ledger
	now       func() time.Time
	// plugins cannot be asked for until the framework has been built.
	plugins func() *config.Plugins

	held      heldPods
	sampled   chan struct{}
	lastEvent *lru.Cache   // eventKey → time.Time
	stock     []stockScore // in Observe mode

	// One cycle runs at a time, and these serve the latest.
	latest *cycle
	sheet  cshim.Sheet
	cycles int32
	slots  []int32
	scores []int32 // by slot
}

var (
	_ fwk.PreFilterPlugin   = (*Placer)(nil)
	_ fwk.FilterPlugin      = (*Placer)(nil)
	_ fwk.PostFilterPlugin  = (*Placer)(nil)
	_ fwk.PreScorePlugin    = (*Placer)(nil)
	_ fwk.ScorePlugin       = (*Placer)(nil)
	_ fwk.ReservePlugin     = (*Placer)(nil)
	_ fwk.PreBindPlugin     = (*Placer)(nil)
	_ fwk.PostBindPlugin    = (*Placer)(nil)
	_ fwk.EnqueueExtensions = (*Placer)(nil)
)

// New must be called before the handle's informers start.
func New(ctx context.Context, args *args.Args, handle fwk.Handle, options Options) (*Placer, error) {
	whole, ok := handle.(framework.Framework)
	if !ok {
		return nil, fmt.Errorf("the handle is a %T, and not kube-scheduler's own framework", handle)
	}
	p := &Placer{
		args: args, framework: whole, seats: options.Seats, now: options.Now,
		features:  feature.NewSchedulerFeaturesFromGates(utilfeature.DefaultFeatureGate),
		listers:   podinfo.NewListers(handle.SharedInformerFactory()),
		plugins:   sync.OnceValue(whole.ListPlugins),
		held:      newHeldPods(),
		sampled:   make(chan struct{}, 1),
		lastEvent: lru.New(maxEventKeys),
	}
	if p.now == nil {
		p.now = time.Now
	}
	p.fleet = nodecache.New(args, p.listers, func() int64 { return p.now().UnixMilli() }, p.complainOfNode)
	p.declareMetrics()
	if args.Observe {
		return p, p.buildStockScores(ctx)
	}
	return p, nil
}

// Name implements fwk.Plugin.
func (*Placer) Name() string { return Name }

// TakeSample works a sample in, and has the held pods looked at again.
func (p *Placer) TakeSample(sample *usage.Sample) {
	p.fleet.TakeSample(sample)
	signal(p.sampled)
}

// PodGone must be told of each pod that is deleted or has finished.
func (p *Placer) PodGone(pod *v1.Pod) {
	p.held.release(pod.UID)
	if pod.Spec.NodeName != "" {
		p.fleet.Depart(pod)
	}
}

func (p *Placer) profile() string { return p.framework.ProfileName() }

func enabled(set config.PluginSet, name string) bool {
	return slices.ContainsFunc(set.Enabled, func(plugin config.Plugin) bool { return plugin.Name == name })
}

func signal(channel chan struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}
