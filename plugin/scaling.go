package plugin

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/backend/cache"

	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/controller/move"
	"plimsoll.dev/plimsoll/internal/controller/standin"
	"plimsoll.dev/plimsoll/internal/metrics"
	"plimsoll.dev/plimsoll/internal/placer"
)

// scaling is a profile's stand-ins and rebalancing. In Observe mode it has neither.
type scaling struct {
	placer     *placer.Placer
	snapshot   fwk.SharedLister
	keeper     *standin.Keeper // nil without scaleUp
	rebalancer *move.Rebalancer
	cycles     *cycles // nil without Attach
}

// cycles lets other goroutines run a scheduling cycle while the scheduler waits for a pod.
type cycles struct {
	cache cache.Cache
	idle  chan struct{} // has a value while no cycle runs
}

func newScaling(a *args.Args, placer *placer.Placer, handle fwk.Handle) (s *scaling, err error) {
	profile, informers, recorder := handle.ProfileName(), handle.SharedInformerFactory(), handle.EventRecorder()
	metrics.StandIns.WithLabelValues(profile).Set(0)
	metrics.RebalanceEvictions.WithLabelValues(profile).Add(0)
	s = &scaling{placer: placer, snapshot: handle.SnapshotSharedLister()}
	if a.Observe {
		return s, nil
	}
	client, scaleUp := handle.ClientSet().CoreV1(), a.ScaleUp.Autoscaler != args.None
	if scaleUp {
		// With a rate limit of its own, so that a burst of stand-ins delays no binding.
		if config := handle.KubeConfig(); config != nil {
			if client, err = coreclient.NewForConfig(config); err != nil {
				return nil, err
			}
		}
		s.keeper = standin.New(standin.Config{ScaleUp: a.ScaleUp, Profile: profile, Settings: &a.Settings}, client, informers, recorder)
	}
	s.rebalancer, err = move.New(move.Config{Profile: profile, Interval: a.Usage.Interval, ScaleUp: scaleUp}, client, informers, recorder)
	return s, err
}

func (s *scaling) start(ctx context.Context) {
	if s.keeper != nil {
		go s.keeper.Run(ctx, s.needs, s.placer.HeldChanged())
	}
	if s.rebalancer != nil && s.cycles != nil {
		go s.rebalancer.Run(ctx, s.rehearse)
	}
}

func (s *scaling) needs() []standin.Need {
	needs := s.rebalancer.Needs()
	for _, h := range s.placer.Held() {
		needs = append(needs, standin.Need{
			Pod: h.Pod, Rules: h.Rules, Choice: h.Choice, Demand: h.Demand, Waits: h.WaitUntilMs > 0, Preferred: h.Preferred(),
			Allowed: func() []*v1.Node { return s.placer.Refused(h) }, Since: h.Since, Tried: h.Tried,
		})
	}
	return needs
}

// PreBindPreFlight implements fwk.PreBindPlugin.
func (p *plimsoll) PreBindPreFlight(ctx context.Context, state fwk.CycleState, pod *v1.Pod, node string) (*fwk.PreBindPreFlightResult, *fwk.Status) {
	p.scaling.release(ctx, pod)
	return p.Placer.PreBindPreFlight(ctx, state, pod, node)
}

// PreBind implements fwk.PreBindPlugin, for where pre-flight is off.
func (p *plimsoll) PreBind(ctx context.Context, state fwk.CycleState, pod *v1.Pod, node string) *fwk.Status {
	p.scaling.release(ctx, pod)
	return p.Placer.PreBind(ctx, state, pod, node)
}

func (s *scaling) release(ctx context.Context, pod *v1.Pod) {
	if s.keeper != nil {
		s.keeper.Release(ctx, pod)
	}
}

func (s *scaling) rehearse(ctx context.Context, rehearsal placer.Rehearsal) (placer.Landing, error) {
	landing, err := s.betweenCycles(ctx, rehearsal)
	if landing.Node != nil {
		s.release(ctx, rehearsal.Pod)
	}
	return landing, err
}

func (s *scaling) betweenCycles(ctx context.Context, rehearsal placer.Rehearsal) (placer.Landing, error) {
	snapshot, ok := s.snapshot.(*cache.Snapshot)
	if !ok {
		return placer.Landing{}, fmt.Errorf("the snapshot is a %T, and not kube-scheduler's own", s.snapshot)
	}
	select {
	case <-ctx.Done():
		return placer.Landing{}, ctx.Err()
	case <-s.cycles.idle:
	}
	defer func() { s.cycles.idle <- struct{}{} }()
	if err := s.cycles.cache.UpdateSnapshot(klog.FromContext(ctx), snapshot); err != nil {
		return placer.Landing{}, err
	}
	return s.placer.Rehearse(ctx, rehearsal)
}
