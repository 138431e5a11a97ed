package placer

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	schedmetrics "k8s.io/kubernetes/pkg/scheduler/metrics"
)

// Below this many quick nodes, handing them to other goroutines costs more than it saves.
const parallelFrom = 128

type outcome uint8

const (
	untried outcome = iota
	feasible
	infeasible
	failed
)

// trial runs the profile's filters on chosen nodes, ahead of the real cycle.
type trial struct {
	placer    *Placer
	pod       *v1.Pod
	state     fwk.CycleState
	named     *fwk.PreFilterResult
	placement placementLister // set for a pod group, which may be confined to some nodes
	slow      bool            // the filters have volumes or devices to work out
	outcomes  []outcome       // by slot
}

type placementLister interface {
	GetNodeInPlacement(name string) (fwk.NodeInfo, error)
}

// beginTrial returns nil if a PreFilter rejects the pod, as it will again in the real cycle.
// The real state cannot serve: its set of filters to skip is written only after the last PreFilter.
func (p *Placer) beginTrial(ctx context.Context, real fwk.CycleState, c *cycle) *trial {
	t := &trial{placer: p, pod: c.pod, outcomes: make([]outcome, len(c.verdicts))}
	state := framework.NewCycleState()
	if real.IsPodGroupSchedulingCycle() {
		state.SetPodGroupSchedulingCycle(real.GetPodGroupSchedulingCycle())
		state.SetPlacementCycleState(real.GetPlacementCycleState())
		t.placement, _ = p.framework.SnapshotSharedLister().(placementLister)
	}
	state.Write(stateKey, &view{cycle: c, trying: true})
	named, status, _ := p.framework.RunPreFilterPlugins(ctx, state, c.pod)
	if !status.IsSuccess() {
		return nil
	}
	t.state, t.named = state, named
	t.slow = len(c.pod.Spec.ResourceClaims) > 0 || slices.ContainsFunc(c.pod.Spec.Volumes, func(v v1.Volume) bool {
		return v.PersistentVolumeClaim != nil || v.Ephemeral != nil
	})
	return t
}

func (t *trial) forget() { clear(t.outcomes) }

func (t *trial) mayUse(name string) bool {
	if t.placement != nil {
		if _, err := t.placement.GetNodeInPlacement(name); err != nil {
			return false
		}
	}
	return t.named.AllNodes() || t.named.NodeNames.Has(name)
}

var unnamedStatus = fwk.NewStatus(fwk.UnschedulableAndUnresolvable, "node(s) were not among those that the pod is tied to")

func (t *trial) filter(ctx context.Context, slot int32) *fwk.Status {
	info := t.placer.fleet.Info(slot)
	if !t.mayUse(info.Node().Name) {
		return unnamedStatus
	}
	return t.placer.framework.RunFilterPluginsWithNominatedPods(ctx, t.state, t.pod, info)
}

// try gives each of the slots an outcome.
func (t *trial) try(ctx context.Context, slots []int32) {
	one := func(i int) {
		if t.outcomes[slots[i]] != untried {
			return
		}
		switch status := t.filter(ctx, slots[i]); {
		case status.IsSuccess():
			t.outcomes[slots[i]] = feasible
		case status.IsRejected():
			t.outcomes[slots[i]] = infeasible
		default:
			t.outcomes[slots[i]] = failed
		}
	}
	if len(slots) >= parallelFrom || (t.slow && len(slots) > 1) {
		t.placer.framework.Parallelizer().Until(ctx, len(slots), one, schedmetrics.Filter)
		return
	}
	for i := range slots {
		one(i)
	}
}
