package cycle

import (
	"context"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
)

// Replacement asks where a running pod's replacement could go.
type Replacement struct {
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

// DryRun tries a pod's replacement against the profile's filters. It reserves nothing and sends no
// event. It is a scheduling cycle: it needs a fresh snapshot, and no other may run meanwhile.
func (e *Env) DryRun(ctx context.Context, nodes []fwk.NodeInfo, r Replacement) (landing Landing, err error) {
	if len(nodes) == 0 {
		return landing, nil
	}
	pod := r.Pod.DeepCopy()
	pod.Spec.NodeName, pod.Status, pod.CreationTimestamp = "", v1.PodStatus{}, metav1.NewTime(e.Now())
	c := e.begin(pod, e.Nodes.Sync(nodes, false), nil)
	defer c.Release()
	c.Placement.Flags |= cshim.OneNode
	err = c.schedule(ctx, func() {
		if c.runPreFilters(ctx, framework.NewCycleState()); c.filters == nil || !c.takeOut(ctx, r.Pod).IsSuccess() {
			c.Placement.Rejected = cshim.FlagOf(true)
			return
		}
		c.filters.ruleOutUnreachable()
		landing.Crowded = c.ruleOutFor(r)
	})
	if landing.Demand = c.Demand; err == nil && c.Placement.Best >= 0 {
		landing.Node = c.nodes.Info(c.Placement.Best).Node()
	} else if r.Survey && c.filters != nil {
		clear(c.Outcomes)
		_, allowed := c.filters.tryAll(ctx)
		for _, info := range allowed {
			landing.Allowed = append(landing.Allowed, info.Node())
		}
	}
	return landing, err
}

func (c *Cycle) ruleOutFor(r Replacement) (crowded bool) {
	for slot, verdict := range c.Verdicts {
		info := c.nodes.Info(int32(slot))
		if info == nil || verdict != 0 && verdict != cshim.Full {
			continue
		}
		eligible := r.Eligible(info.Node())
		if awaited := eligible && r.Awaited(info.Node()); awaited || !eligible {
			c.Outcomes[slot] = cshim.Infeasible
			crowded = crowded || awaited
		}
	}
	return crowded
}

// takeOut keeps a pod's spread and anti-affinity from counting the pod itself.
func (c *Cycle) takeOut(ctx context.Context, pod *v1.Pod) *fwk.Status {
	slot, found := c.nodes.SlotOf(pod.Spec.NodeName)
	if !found {
		return nil
	}
	info := c.nodes.Info(slot)
	for _, bound := range info.GetPods() {
		if bound.GetPod().UID == pod.UID {
			return c.env.Framework.RunPreFilterExtensionRemovePod(ctx, c.filters.state, c.Pod, bound, info)
		}
	}
	return nil
}
