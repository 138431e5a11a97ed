package placer

import (
	"context"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/nodecache"
)

// Rehearsal asks where a running pod's replacement could go.
type Rehearsal struct {
	Pod      *v1.Pod
	Eligible func(*v1.Node) bool
	Awaited  func(*v1.Node) bool // another pod is on its way there, so its room is not known
	Survey   bool                // with no node for it, list those that the stock rules allow
}

// Landing is the answer.
type Landing struct {
	Node    *v1.Node // nil if no eligible node would take it
	Crowded bool     // one that is awaited might
	Demand  cshim.Demand
	Allowed []*v1.Node
}

// Rehearse tries a pod's replacement against the profile's filters, and reserves nothing.
// It is a scheduling cycle: it needs a fresh snapshot, and no other may run meanwhile.
func (p *Placer) Rehearse(ctx context.Context, r Rehearsal) (landing Landing, err error) {
	nodes, err := p.framework.SnapshotSharedLister().NodeInfos().List()
	if err != nil || len(nodes) == 0 {
		return landing, err
	}
	p.fleet.Use(func(t *nodecache.Table) { t.Sync(nodes, false) })
	replacement := r.Pod.DeepCopy()
	replacement.Spec.NodeName, replacement.Status, replacement.CreationTimestamp = "", v1.PodStatus{}, metav1.NewTime(p.now())
	c := p.begin(replacement)
	if err := p.weigh(c, 0); err != nil {
		return landing, err
	}
	landing.Demand, landing.Crowded = c.demand, p.ruleOutFor(c, r)
	if c.trial = p.beginTrial(ctx, framework.NewCycleState(), c); c.trial == nil {
		return landing, nil
	}
	if err := p.takeOut(ctx, c, r.Pod); err != nil {
		return landing, err
	}
	found, err := p.bestFeasible(ctx, c, refusing|cshim.RuledOut, 1)
	if len(found) > 0 {
		landing.Node = p.fleet.Info(found[0]).Node()
	} else if r.Survey {
		landing.Allowed = p.allowedByStock(ctx, c)
	}
	return landing, err
}

func (p *Placer) ruleOutFor(c *cycle, r Rehearsal) (crowded bool) {
	for slot, verdict := range c.verdicts {
		info := p.fleet.Info(int32(slot))
		if info == nil || verdict != 0 && verdict != cshim.Full {
			continue
		}
		eligible := r.Eligible(info.Node())
		if awaited := eligible && r.Awaited(info.Node()); awaited || !eligible {
			c.verdicts[slot] |= cshim.RuledOut
			crowded = crowded || awaited
		}
	}
	return crowded
}

// takeOut keeps a pod's spread and anti-affinity from counting the pod itself.
func (p *Placer) takeOut(ctx context.Context, c *cycle, pod *v1.Pod) error {
	slot, found := p.fleet.SlotOf(pod.Spec.NodeName)
	if !found {
		return nil
	}
	info := p.fleet.Info(slot)
	for _, resident := range info.GetPods() {
		if resident.GetPod().UID == pod.UID {
			return p.framework.RunPreFilterExtensionRemovePod(ctx, c.trial.state, c.pod, resident, info).AsError()
		}
	}
	return nil
}

func (p *Placer) allowedByStock(ctx context.Context, c *cycle) (allowed []*v1.Node) {
	for slot := range int32(len(c.verdicts)) {
		if info := p.fleet.Info(slot); info != nil {
			if status := c.trial.filter(ctx, slot); status.IsSuccess() || status.Plugin() == Name {
				allowed = append(allowed, info.Node())
			}
		}
	}
	return allowed
}

// Preferred returns a held pod's heaviest node affinity terms.
func (h *Held) Preferred() (terms []v1.NodeSelectorTerm) {
	var heaviest int32
	for _, term := range preferredNodes(h.Pod) {
		if term.Weight > heaviest {
			heaviest, terms = term.Weight, nil
		}
		if term.Weight == heaviest {
			terms = append(terms, term.Preference)
		}
	}
	return terms
}
