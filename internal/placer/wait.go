package placer

import (
	"context"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// survey looks through the first-choice pool of a pod that has no room there, as far as its first usable node.
func (p *Placer) survey(ctx context.Context, c *cycle) cshim.Survey {
	survey := cshim.Survey{Pinned: cshim.FlagOf(!c.trial.named.AllNodes() || c.demand.Traits&cshim.TiedToNode != 0)}
	state := c.trial.state.Clone()
	state.Write(stateKey, &view{cycle: c, trying: true, idle: true})
	for slot, verdict := range c.verdicts {
		if verdict&(cshim.Empty|cshim.NotFirstChoice) != 0 {
			continue
		}
		info := p.fleet.Info(int32(slot))
		if !podinfo.InService(info.Node()) {
			continue
		}
		survey.InService++
		if c.trial.mayUse(info.Node().Name) && passes(p.framework.RunFilterPlugins(ctx, state, c.pod, emptied(info))) {
			survey.Usable++
			break
		}
	}
	return survey
}

// emptied keeps the pods that every node of the pool would have.
func emptied(info fwk.NodeInfo) fwk.NodeInfo {
	empty := framework.NewNodeInfo()
	empty.SetNode(info.Node())
	for _, pod := range info.GetPods() {
		if podinfo.ControllerKind(pod.GetPod()) == "DaemonSet" {
			empty.AddPodInfo(pod)
		}
	}
	return empty
}

// passes allows for filters that go by what their PreFilter counted, and so still see the pods that were taken out.
func passes(status *fwk.Status) bool {
	return status.IsSuccess() || (status.Code() == fwk.Unschedulable && status.Plugin() != names.NodeResourcesFit && status.Plugin() != Name)
}

// awaitedTerms is empty for a pod that waits for a pool of its split, or does not wait.
func (p *Placer) awaitedTerms(pod *v1.Pod) (terms []v1.NodeSelectorTerm) {
	for _, term := range preferredNodes(pod) {
		if p.sheet.WaitUntilMs > 0 && term.Weight == p.sheet.AwaitedWeight {
			terms = append(terms, term.Preference)
		}
	}
	return terms
}
