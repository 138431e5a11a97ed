// Package upstream holds all that Plimsoll takes from kube-scheduler's internals, beyond the plugin
// API. Each hold has a test here that fails if a new Kubernetes changes it.
package upstream

import (
	"context"
	"fmt"
	"slices"
	"sync"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// Framework is a plugin's handle, and what the framework behind it can do besides.
type Framework struct {
	fwk.Handle
	whole framework.Framework
	// Plugins lists the profile's plugins. It cannot be called until the profile has been built.
	Plugins func() *config.Plugins
}

// FrameworkOf relies on the handle being the framework itself.
func FrameworkOf(handle fwk.Handle) (*Framework, error) {
	whole, ok := handle.(framework.Framework)
	if !ok {
		return nil, fmt.Errorf("the handle is a %T, and not kube-scheduler's own framework", handle)
	}
	if err := checkPrivateFields(whole); err != nil {
		return nil, err
	}
	return &Framework{Handle: handle, whole: whole, Plugins: sync.OnceValue(whole.ListPlugins)}, nil
}

// Enabled says whether a plugin runs at an extension point.
func Enabled(at config.PluginSet, name string) bool {
	return slices.ContainsFunc(at.Enabled, func(plugin config.Plugin) bool { return plugin.Name == name })
}

// RunPreFilters fills a new state, on which Filter may then be run.
func (f *Framework) RunPreFilters(ctx context.Context, state fwk.CycleState, pod *v1.Pod) PreFiltered {
	named, status, _ := f.whole.RunPreFilterPlugins(ctx, state, pod)
	return PreFiltered{named, status}
}

// InPlacement says whether a pod group's cycle may use a node. The snapshot has a method for that,
// which its interface lacks.
func (f *Framework) InPlacement(node string) bool {
	lister, ok := f.SnapshotSharedLister().(interface {
		GetNodeInPlacement(name string) (fwk.NodeInfo, error)
	})
	if !ok {
		return true
	}
	_, err := lister.GetNodeInPlacement(node)
	return err == nil
}

// Generation rises, across all nodes, whenever a node or its pods change: in a clone too.
// It reads the field directly, because a call through the interface is slow in a loop over every node.
func Generation(info fwk.NodeInfo) int64 {
	if concrete, ok := info.(*framework.NodeInfo); ok {
		return concrete.Generation
	}
	return info.GetGeneration()
}

// SameNodes compares two of the snapshot's lists in no time. The snapshot makes a new list whenever
// a node comes or goes, and otherwise changes each NodeInfo in place.
func SameNodes(a, b []fwk.NodeInfo) bool {
	return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0])
}
