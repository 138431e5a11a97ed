package capacity

import (
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/interpodaffinity"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/podtopologyspread"

	"plimsoll.dev/plimsoll/internal/kubectl/trial"
	"plimsoll.dev/plimsoll/internal/simulate/offline"
)

// filters are kube-scheduler's own, in a dry run that has the volumes and namespaces but no nodes:
// a plan hands it each node to try.
//
// Pod affinity and topology spread walk every pod of the cluster for each pod that they place,
// which at 30,000 pods would take minutes. So their PreFilter is run over the related pods alone.
type filters struct {
	framework        framework.Framework
	affinity, spread fwk.PreFilterPlugin
	lister           *antiAffinityLister
	// defaultSpreadKeys are those of the hard spread rules that the profile gives to pods that have none.
	defaultSpreadKeys []string
}

// filterSet starts the filters for each scheduler name as they are wanted.
type filterSet struct {
	world  *trial.World
	byName map[string]*filters
}

func (s *filterSet) of(ctx context.Context, pod *v1.Pod) (f *filters, err error) {
	name := pod.Spec.SchedulerName
	if !slices.Contains(s.world.Setup.Names(), name) {
		name = ""
	}
	if s.byName[name] == nil {
		if s.byName[name], err = newFilters(ctx, s.world, name); err != nil {
			return nil, fmt.Errorf("starting the filters: %w", err)
		}
	}
	return s.byName[name], nil
}

// newFilters runs every stock filter, with the arguments that a Plimsoll profile gives them, if one is named.
func newFilters(ctx context.Context, world *trial.World, profileName string) (*filters, error) {
	profile, err := offline.StockProfile()
	if err != nil {
		return nil, err
	}
	arguments := map[string]runtime.Object{}
	if profileName != "" {
		for _, entry := range world.Setup.For(profileName).PluginConfig {
			arguments[entry.Name] = entry.Args
		}
	}
	for i, entry := range profile.PluginConfig {
		if arguments[entry.Name] == nil {
			arguments[entry.Name] = entry.Args
		}
		profile.PluginConfig[i].Args = arguments[entry.Name]
	}
	scheduler, err := offline.New(ctx, offline.Options{Profile: profile, Repeatable: true}, surroundings(world)...)
	if err != nil {
		return nil, err
	}
	f := &filters{framework: scheduler.Framework(), lister: &antiAffinityLister{}}
	handle, features := relatedHandle{Handle: f.framework, lister: f.lister}, feature.NewSchedulerFeaturesFromGates(utilfeature.DefaultFeatureGate)
	affinity, err := interpodaffinity.New(ctx, arguments[interpodaffinity.Name], handle, features)
	if err != nil {
		return nil, err
	}
	spread, err := podtopologyspread.New(ctx, arguments[podtopologyspread.Name], handle, features)
	if err != nil {
		return nil, err
	}
	f.affinity, f.spread = affinity.(fwk.PreFilterPlugin), spread.(fwk.PreFilterPlugin)
	for _, c := range arguments[podtopologyspread.Name].(*config.PodTopologySpreadArgs).DefaultConstraints {
		if c.WhenUnsatisfiable == v1.DoNotSchedule {
			f.defaultSpreadKeys = append(f.defaultSpreadKeys, c.TopologyKey)
		}
	}
	return f, nil
}

func surroundings(world *trial.World) []runtime.Object {
	return slices.DeleteFunc(world.SchedulerObjects(), func(object runtime.Object) bool {
		switch object.(type) {
		case *v1.Node, *v1.Pod:
			return true
		}
		return false
	})
}

// prepare runs PreFilter. related are the nodes that have a pod that bears on this one, with only
// those pods. spread adds the nodes that stand for the other domains, for a pod with a hard spread rule.
func (f *filters) prepare(ctx context.Context, pod *v1.Pod, related, spread []fwk.NodeInfo) (fwk.CycleState, *fwk.Status) {
	state := framework.NewCycleState()
	if _, status, _ := f.framework.RunPreFilterPlugins(ctx, state, pod); !status.IsSuccess() {
		return nil, status
	}
	again := func(plugin fwk.PreFilterPlugin, nodes []fwk.NodeInfo) *fwk.Status {
		if len(nodes) == 0 { // which is what it has just seen
			return nil
		}
		_, status := plugin.PreFilter(ctx, state, pod, nodes)
		if status.IsSkip() {
			return nil
		}
		state.GetSkipFilterPlugins().Delete(plugin.Name())
		return status
	}
	f.lister.nodes = related
	if status := again(f.affinity, related); !status.IsSuccess() {
		return nil, status
	}
	return state, again(f.spread, spread)
}

func (f *filters) admit(ctx context.Context, state fwk.CycleState, pod *v1.Pod, node fwk.NodeInfo) bool {
	return f.framework.RunFilterPlugins(ctx, state, pod, node).IsSuccess()
}

// relatedNode shows a node with only some of its pods.
type relatedNode struct {
	*framework.NodeInfo
	pods []fwk.PodInfo
}

func (n *relatedNode) GetPods() []fwk.PodInfo                         { return n.pods }
func (n *relatedNode) GetPodsWithRequiredAntiAffinity() []fwk.PodInfo { return n.pods }

type relatedHandle struct {
	fwk.Handle
	lister *antiAffinityLister
}

func (h relatedHandle) SnapshotSharedLister() fwk.SharedLister {
	shared := h.Handle.SnapshotSharedLister()
	h.lister.NodeInfoLister = shared.NodeInfos()
	return relatedLister{shared, h.lister}
}

type relatedLister struct {
	fwk.SharedLister
	nodes fwk.NodeInfoLister
}

func (l relatedLister) NodeInfos() fwk.NodeInfoLister { return l.nodes }

// antiAffinityLister is where the affinity plugin looks for pods that shun the one being placed.
type antiAffinityLister struct {
	fwk.NodeInfoLister
	nodes []fwk.NodeInfo
}

func (l *antiAffinityLister) HavePodsWithRequiredAntiAffinityList() ([]fwk.NodeInfo, error) {
	return l.nodes, nil
}

func (l *antiAffinityLister) HavePodsWithRequiredNonHostScopedAntiAffinityList() ([]fwk.NodeInfo, error) {
	return l.nodes, nil
}
