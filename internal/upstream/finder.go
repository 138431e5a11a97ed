package upstream

import (
	"context"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
)

// PodFinder is a plugin that knows where the pods of a selector are. With its help the PreFilter of
// PodTopologySpread, and that of InterPodAffinity, need not look at every pod in the cluster.
type PodFinder interface {
	// PodsToSearch has an entry for each node, with at least those of its pods that are selected by
	// a hard rule of the pod that the named plugin checks. A nil result leaves every pod to be searched.
	PodsToSearch(state fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo, plugin string) [][]fwk.PodInfo
}

// guideSearches does nothing for a profile that has no PodFinder.
func guideSearches(profile framework.Framework) {
	plugins := preFilterPlugins.in(profile)
	for _, extension := range profile.EnqueueExtensions() {
		finder, ok := extension.(PodFinder)
		if !ok || plugins == nil {
			continue
		}
		for i, plugin := range *plugins {
			if name := plugin.Name(); name == names.PodTopologySpread || name == names.InterPodAffinity {
				(*plugins)[i] = guidedPlugin{plugin, finder}
			}
		}
	}
}

// guidedPlugin still shows the plugin every node, so it alone decides which nodes and domains count.
type guidedPlugin struct {
	fwk.PreFilterPlugin
	finder PodFinder
}

// withFewerPods keeps its lists of pods that have rules of their own, since those may select the newcomer.
type withFewerPods struct {
	fwk.NodeInfo
	pods []fwk.PodInfo
}

func (n *withFewerPods) GetPods() []fwk.PodInfo { return n.pods }

func (g guidedPlugin) PreFilter(ctx context.Context, state fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo) (*fwk.PreFilterResult, *fwk.Status) {
	// Any other run was started by the finder in the middle of a cycle, so it must not be called again.
	if joinedTo(state) != nil {
		if search := g.finder.PodsToSearch(state, pod, nodes, g.Name()); search != nil {
			nodes = hidePods(nodes, search)
		}
	}
	return g.PreFilterPlugin.PreFilter(ctx, state, pod, nodes)
}

func hidePods(nodes []fwk.NodeInfo, search [][]fwk.PodInfo) []fwk.NodeInfo {
	shown, fewer := make([]fwk.NodeInfo, len(nodes)), make([]withFewerPods, len(nodes))
	for i, info := range nodes {
		fewer[i], shown[i] = withFewerPods{info, search[i]}, &fewer[i]
	}
	return shown
}
