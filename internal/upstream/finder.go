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
	// NodesToSearch has an entry for each node. It is false only if none of the node's pods is selected by
	// a hard rule of the pod that the named plugin checks. A nil result leaves every node to be searched.
	NodesToSearch(state fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo, plugin string) []bool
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

// withoutPods keeps its lists of pods that have rules of their own, since those may select the newcomer.
type withoutPods struct{ fwk.NodeInfo }

func (*withoutPods) GetPods() []fwk.PodInfo { return nil }

func (g guidedPlugin) PreFilter(ctx context.Context, state fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo) (*fwk.PreFilterResult, *fwk.Status) {
	// Any other run was started by the finder in the middle of a cycle, so it must not be called again.
	if joinedTo(state) != nil {
		if search := g.finder.NodesToSearch(state, pod, nodes, g.Name()); search != nil {
			nodes = hidePods(nodes, search)
		}
	}
	return g.PreFilterPlugin.PreFilter(ctx, state, pod, nodes)
}

func hidePods(nodes []fwk.NodeInfo, search []bool) []fwk.NodeInfo {
	shown, bare := make([]fwk.NodeInfo, len(nodes)), make([]withoutPods, len(nodes))
	for i, info := range nodes {
		if shown[i] = info; !search[i] {
			bare[i].NodeInfo, shown[i] = info, &bare[i]
		}
	}
	return shown
}
