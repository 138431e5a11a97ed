package upstream

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
)

// StockArgs are the arguments of the profile's stock plugins that bear on their scores.
type StockArgs struct {
	DefaultSpread   []v1.TopologySpreadConstraint
	SystemDefaulted bool
	Affinity        config.InterPodAffinityArgs
	AddsPreferences bool // NodeAffinity's addedAffinity has preferred terms
}

// StockArgs reads them from the plugins, since the framework does not keep its configuration, and
// neither plugin.New nor plugin.Attach is given it. A plugin that the profile lacks has none. It cannot
// be called until the profile has been built.
func (f *Framework) StockArgs() (a StockArgs) {
	for _, plugin := range f.whole.EnqueueExtensions() {
		switch plugin.Name() {
		case names.PodTopologySpread:
			a.DefaultSpread = defaultConstraints.read(plugin)
			a.SystemDefaulted = systemDefaulted.read(plugin)
		case names.InterPodAffinity:
			a.Affinity = affinityArgs.read(plugin)
		case names.NodeAffinity:
			a.AddsPreferences = addedPreferences.read(plugin) != nil
		}
	}
	return a
}

// OnlyStock says whether all that runs at an extension point is upstream's own, but for one plugin.
func OnlyStock(at config.PluginSet, butFor string) bool {
	stock := plugins.NewInTreeRegistry()
	return !slices.ContainsFunc(at.Enabled, func(plugin config.Plugin) bool { return plugin.Name != butFor && stock[plugin.Name] == nil })
}
