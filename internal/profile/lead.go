package profile

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/controller/defaults"
	"plimsoll.dev/plimsoll/internal/controller/seats"
	"plimsoll.dev/plimsoll/internal/metrics"
	"plimsoll.dev/plimsoll/internal/pending"
	"plimsoll.dev/plimsoll/internal/upstream"
)

// leadOnce holds up the first pod until there are figures, and until the last leader's pods have their seats.
func leadOnce(ctx context.Context, p *Profile) func() {
	return sync.OnceFunc(func() {
		p.logWhatIsLost(klog.FromContext(ctx))
		if p.source != nil {
			p.source.lead(ctx)
		}
		p.Upkeep()
		waker := &pending.Waker{
			Pods: p.Pending, Nodes: p.Nodes, History: p.History, Queue: p.Framework, Interval: p.Args.Usage.Interval,
			OnTick: func() { p.Reporter.PublishHeld(p.Pending.All()) },
		}
		go waker.Run(ctx)
		go defaults.Run(ctx, p.Framework, p.Listers.Resolver)
		p.startControllers(ctx)
		go func() {
			_ = wait.PollUntilContextCancel(ctx, max(p.Args.Usage.Interval, time.Second), false, func(ctx context.Context) (bool, error) {
				if err := p.Refresh(ctx); err != nil && ctx.Err() == nil {
					klog.FromContext(ctx).Error(err, "Cannot refresh the node cache between pods")
				}
				p.Upkeep()
				return false, nil
			})
		}()
	})
}

// Refresh brings the node cache up to date while no pod is being placed. Without plugin.Attach, only pods do.
func (p *Profile) Refresh(ctx context.Context) error {
	if p.Loop == nil {
		return nil
	}
	return p.Loop.BetweenCycles(ctx, p.Framework, func(nodes []fwk.NodeInfo) error {
		p.Nodes.Sync(nodes, false)
		return nil
	})
}

// Upkeep walks the whole cluster, so the leader does it once in each interval and not for each pod.
func (p *Profile) Upkeep() {
	name := p.Framework.ProfileName()
	p.Pending.ReleaseSettled(p.Listers)
	replicas := seats.List(p.Listers, name, p.Args.Settings.Strategy == cshim.Pack)
	if p.Seats != nil {
		p.Seats.Sync(replicas)
	}
	metrics.PodsOffSplit.WithLabelValues(name).Set(float64(replicas.OffSplit()))
	if p.Args.Usage.Source != args.None {
		metrics.UnmeasuredNodes.WithLabelValues(name).Set(float64(p.Nodes.Unmeasured()))
	}
}

// Has says whether the profile has enabled Plimsoll at an extension point.
func Has(at config.PluginSet) bool { return upstream.Enabled(at, args.PluginName) }

func (p *Profile) logWhatIsLost(logger klog.Logger) {
	plugins := p.Framework.Plugins()
	var lost []string
	for _, point := range []struct {
		at      config.PluginSet
		feature string
	}{
		{plugins.PreEnqueue, "resizing a pod before it is placed (preEnqueue)"},
		{plugins.PreFilter, "speed on large clusters (preFilter)"},
		{plugins.Filter, "the line, split-max and wait (filter)"},
		{plugins.PostFilter, "the figures in a held pod's message, maxHold across a restart, and resizing a pod before it is placed (postFilter)"},
		{plugins.PreScore, "the argument votes (preScore)"},
		{plugins.Score, "the score by use (score)"},
		{plugins.Reserve, "seats from the moment of binding, and the end of stand-ins before it (reserve)"},
		{plugins.PreBind, "seats before the binding (preBind)"},
		{plugins.PostBind, "the events PreferenceNotMet, OverTheLine and WouldDiffer (postBind)"},
	} {
		if !Has(point.at) {
			lost = append(lost, point.feature)
		}
	}
	if len(lost) > 0 {
		logger.Info("Plimsoll is not enabled at all of its extension points: enable it under multiPoint to have these too",
			"profile", p.Framework.ProfileName(), "lost", lost)
	}
}
