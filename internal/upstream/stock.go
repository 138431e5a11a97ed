package upstream

import (
	"reflect"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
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

// StockArgs reads them from the plugins, since a handle gives a plugin only its own. A plugin that
// the profile lacks has none. It cannot be called until the profile has been built.
func (f *Framework) StockArgs() (a StockArgs) {
	for _, plugin := range f.whole.EnqueueExtensions() {
		switch plugin.Name() {
		case names.PodTopologySpread:
			a.DefaultSpread = read[[]v1.TopologySpreadConstraint](plugin, "defaultConstraints")
			a.SystemDefaulted = read[bool](plugin, "systemDefaulted")
		case names.InterPodAffinity:
			a.Affinity = read[config.InterPodAffinityArgs](plugin, "args")
		case names.NodeAffinity:
			a.AddsPreferences = read[*nodeaffinity.PreferredSchedulingTerms](plugin, "addedPrefSchedTerms") != nil
		}
	}
	return a
}

// OnlyStock says whether all that runs at an extension point is upstream's own, but for one plugin.
func OnlyStock(at config.PluginSet, butFor string) bool {
	stock := plugins.NewInTreeRegistry()
	return !slices.ContainsFunc(at.Enabled, func(plugin config.Plugin) bool { return plugin.Name != butFor && stock[plugin.Name] == nil })
}

// private finds an unexported field of the struct that holder points to, or returns nil.
func private[T any](holder any, name string) *T {
	value := reflect.Indirect(reflect.ValueOf(holder))
	if value.Kind() != reflect.Struct {
		return nil
	}
	field := value.FieldByName(name)
	if !field.CanAddr() || field.Type() != reflect.TypeFor[T]() {
		return nil
	}
	return (*T)(field.Addr().UnsafePointer())
}

func read[T any](holder any, name string) (value T) {
	if field := private[T](holder, name); field != nil {
		value = *field
	}
	return value
}
