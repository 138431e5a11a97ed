package simulate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"plimsoll.dev/plimsoll/internal/kubectl/manifest"
	"plimsoll.dev/plimsoll/internal/kubectl/trial"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// side is the cluster as it would be if one kind of scheduler placed every new pod.
type side struct {
	world    *trial.World
	stock    *trial.Scheduler   // nil on Plimsoll's side
	plimsoll []*trial.Scheduler // one for each profile; on the stock side they only watch
	nodes    map[*v1.Pod]string
	refusals map[*v1.Pod]string
}

func newSide(ctx context.Context, world *trial.World, stock bool, batches []*batch, extras []manifest.Object) (s *side, err error) {
	s = &side{world: world, nodes: map[*v1.Pod]string{}, refusals: map[*v1.Pod]string{}}
	if stock {
		if s.stock, err = world.Stock(ctx); err != nil {
			return nil, err
		}
	}
	names := []string{}
	for _, b := range batches {
		if len(b.pods) > 0 {
			names = append(names, world.Setup.For(b.pods[0].Spec.SchedulerName).SchedulerName)
		}
		if b.controller != nil {
			extras = append(extras, b.controller)
		}
	}
	if slices.Sort(names); len(names) == 0 {
		names = []string{""}
	}
	for _, name := range slices.Compact(names) {
		scheduler, err := world.Plimsoll(ctx, name, trial.AsConfigured)
		if err != nil {
			return nil, err
		}
		s.plimsoll = append(s.plimsoll, scheduler)
	}
	for _, object := range extras {
		if err := s.tell((*trial.Scheduler).Add, object); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *side) tell(change func(*trial.Scheduler, ...runtime.Object) error, object runtime.Object) error {
	for _, scheduler := range append([]*trial.Scheduler{s.stock}, s.plimsoll...) {
		if scheduler != nil {
			if err := change(scheduler, object); err != nil {
				return err
			}
		}
	}
	return nil
}

// play goes round again while that helps, since a pod may need one that comes after it.
func (s *side) play(ctx context.Context, batches []*batch) error {
	for _, b := range batches {
		if err := s.roll(ctx, b); err != nil {
			return err
		}
	}
	for before := -1; before != len(s.nodes); {
		before = len(s.nodes)
		for _, b := range batches {
			if err := s.placeAll(ctx, b.pods); err != nil {
				return err
			}
		}
	}
	return nil
}

// roll brings the new pods in as a rollout does: old ones go only to keep within the surge.
func (s *side) roll(ctx context.Context, b *batch) error {
	old := newScaleDown(b.replaces)
	for made := 0; len(old.pods) > 0; {
		var err error
		if made < len(b.pods) && made+len(old.pods) < b.overlap {
			if err = s.place(ctx, b.pods[made]); s.nodes[b.pods[made]] != "" {
				old.perNode[s.nodes[b.pods[made]]]++
				made++
				continue
			}
		}
		if err = cmp.Or(err, s.tell((*trial.Scheduler).Remove, old.next())); err != nil {
			return err
		}
	}
	return s.placeAll(ctx, b.pods)
}

func (s *side) placeAll(ctx context.Context, pods []*v1.Pod) error {
	var refused *v1.Pod
	for _, pod := range pods {
		if s.nodes[pod] != "" {
			continue
		}
		if refused != nil && s.interchangeable(pod, refused) { // it would take a walk over every node to hear the same
			s.refusals[pod] = s.refusals[refused]
			continue
		}
		if err := s.place(ctx, pod); err != nil {
			return err
		}
		if refused = nil; s.nodes[pod] == "" {
			refused = pod
		}
	}
	return nil
}

// interchangeable is false for replicas with a node, a volume or a seat of their own.
func (s *side) interchangeable(a, b *v1.Pod) bool {
	rules := s.world.Rules().Of(a)
	kind := podinfo.ControllerKind(a)
	return workload.Controller(a) == workload.Controller(b) && kind != "StatefulSet" && kind != "DaemonSet" && len(a.Spec.Volumes) == 0 && rules.WaitMs == 0
}

func (s *side) place(ctx context.Context, pod *v1.Pod) error {
	if pod.Spec.NodeName != "" {
		return s.placeByName(pod)
	}
	scheduler := s.schedulerOf(pod)
	if err := scheduler.Add(pod); err != nil {
		return err
	}
	decision, err := scheduler.Decide(ctx, pod)
	if err != nil {
		return fmt.Errorf("pod %s: %w", pod.Name, err)
	}
	bound, err := scheduler.Commit(ctx, decision)
	if bound == nil {
		s.refusals[pod] = trial.Refusal(decision)
		return err
	}
	s.nodes[pod] = decision.Node
	return s.tell((*trial.Scheduler).Add, bound)
}

func (s *side) placeByName(pod *v1.Pod) error {
	if s.world.Node(pod.Spec.NodeName) == nil {
		s.refusals[pod] = "its nodeName, " + pod.Spec.NodeName + ", is no node's"
		return nil
	}
	s.nodes[pod] = pod.Spec.NodeName
	return s.tell((*trial.Scheduler).Add, pod)
}

func (s *side) schedulerOf(pod *v1.Pod) *trial.Scheduler {
	if s.stock != nil {
		return s.stock
	}
	profile := s.world.Setup.For(pod.Spec.SchedulerName)
	return s.plimsoll[max(0, slices.IndexFunc(s.plimsoll, func(p *trial.Scheduler) bool { return p.Profile == profile }))]
}
