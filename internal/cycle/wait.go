package cycle

import (
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	resourcehelper "k8s.io/component-helpers/resource"
	fwk "k8s.io/kube-scheduler/framework"
	v1helper "k8s.io/kubernetes/pkg/apis/core/v1/helper"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumebinding"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/report"
)

// tryEmptied says whether a node would take the pod once all that can pass has passed: its pods, its
// taints of the moment, and the want of a device.
func (f *filters) tryEmptied(ctx context.Context, slot int32) int32 {
	info, now := f.nodes.Info(slot), f.env.Now()
	node, lacksDevice := withDevices(podinfo.WithoutPassingTaints(info.Node(), now), f.Pod)
	state := f.state.Clone()
	state.Write(stateKey, ownFilter(func(emptied fwk.NodeInfo) *fwk.Status {
		return report.Refusal(f.verdictOn(slot, f.env.Nodes.ProjectEmptied(emptied)) & cshim.Curable)
	}))
	fits := false
	if f.mayUse(node.Name) {
		empty := emptied(info, node)
		status := f.env.Framework.RunFilterPlugins(ctx, state, f.Pod, empty)
		// The filters stop at the first refusal. One that will pass must not hide a later one that will not.
		for skipped := sets.New[string](); !status.IsSuccess() && willPass(status) && !skipped.Has(status.Plugin()); {
			lacksDevice = lacksDevice || status.Plugin() == names.DynamicResources && !f.publishesDevices(node)
			skipped.Insert(status.Plugin())
			state.SetSkipFilterPlugins(skipped.Union(state.GetSkipFilterPlugins()))
			status = f.env.Framework.RunFilterPlugins(ctx, state, f.Pod, empty)
		}
		fits = status.IsSuccess()
	}
	switch {
	case fits && !lacksDevice:
		return cshim.WouldFit
	case !podinfo.InServiceAt(info.Node(), now):
		return cshim.OutOfService
	case fits:
		return cshim.LacksDevice
	}
	return cshim.NeverFits
}

// emptied keeps the pods that every node of the pool would have.
func emptied(info fwk.NodeInfo, node *v1.Node) fwk.NodeInfo {
	empty := framework.NewNodeInfo()
	empty.SetNode(node)
	for _, pod := range info.GetPods() {
		if podinfo.OnEveryNode(pod.GetPod()) {
			empty.AddPodInfo(pod)
		}
	}
	return empty
}

// withDevices gives a node the extended resources that the pod asks for and that it has none of.
func withDevices(node *v1.Node, pod *v1.Pod) (_ *v1.Node, lacked bool) {
	for name, wanted := range resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}) {
		if has := node.Status.Allocatable[name]; v1helper.IsExtendedResourceName(name) && has.IsZero() && !wanted.IsZero() && node.Status.Allocatable != nil {
			node, lacked = node.DeepCopy(), true
			node.Status.Allocatable[name] = wanted
		}
	}
	return node, lacked
}

// The refusals that mean "not now", though their code is UnschedulableAndUnresolvable. That code
// says only that preemption will not help.
var passingReasons = []string{volumebinding.ErrReasonNotEnoughSpace, devicesInUse}

// devicesInUse is what DynamicResources says where it cannot find free devices.
const devicesInUse = "cannot allocate all claims"

func willPass(status *fwk.Status) bool {
	if status.Code() == fwk.Unschedulable {
		// These two have seen the node empty. The rest go by what their PreFilter counted, the pods that were taken out too.
		return status.Plugin() != names.NodeResourcesFit && status.Plugin() != args.PluginName
	}
	lasting := func(reason string) bool { return !slices.Contains(passingReasons, reason) }
	return status.IsRejected() && len(status.Reasons()) > 0 && !slices.ContainsFunc(status.Reasons(), lasting)
}

// publishesDevices tells a node whose devices are in use from one that has none.
func (f *filters) publishesDevices(node *v1.Node) bool {
	manager := f.env.Framework.SharedDRAManager()
	if manager == nil {
		return false
	}
	published, err := manager.ResourceSlices().ListWithDeviceTaintRules()
	return err != nil || slices.ContainsFunc(published, func(slice *resourceapi.ResourceSlice) bool {
		return slice.Spec.NodeName == nil || *slice.Spec.NodeName == node.Name
	})
}

// awaitedTerms is empty for a pod that waits for a pool of its split, or does not wait.
func (c *Cycle) awaitedTerms() []v1.NodeSelectorTerm {
	if c.WaitUntilMs == 0 || c.AwaitedWeight == 0 {
		return nil
	}
	return HeaviestTerms(c.Pod)
}

// HeaviestTerms returns the preferred node affinity terms that are a pod's first choice.
func HeaviestTerms(pod *v1.Pod) (terms []v1.NodeSelectorTerm) {
	var heaviest int32
	for _, term := range preferredNodes(pod) {
		if term.Weight > heaviest {
			heaviest, terms = term.Weight, nil
		}
		if term.Weight == heaviest {
			terms = append(terms, term.Preference)
		}
	}
	return terms
}
