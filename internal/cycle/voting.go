package cycle

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/helper"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/upstream"
)

// Voting is how a profile's scores are shared out between Plimsoll and the stock plugins.
type Voting struct {
	upstream.StockArgs
	// Cast has the weights of the votes that Plimsoll casts. It casts none whose stock plugin scores too.
	Cast cshim.Weights
	// shares are the parts of Plimsoll's weight that are set aside for them.
	shares cshim.Weights
	// stock has the weights of those stock plugins, for Observe mode to reckon with.
	stock cshim.Weights
	// scoresKnown says that C can choose the nodes on which every score would have its say.
	scoresKnown bool
	onlyStock   bool // filters and scores, which take microseconds
}

// On a pod with no volumes, devices or soft rules, these scores see nothing that C does not.
var knownScores = []string{args.PluginName, names.TaintToleration, names.NodeAffinity, names.ImageLocality, names.VolumeBinding, names.DynamicResources}

// ReadVoting cannot be called until the profile has been built.
func ReadVoting(a *args.Args, framework *upstream.Framework) *Voting {
	plugins := framework.Plugins()
	v := &Voting{StockArgs: framework.StockArgs(), Cast: a.Votes, shares: a.Votes}
	for _, score := range plugins.Score.Enabled {
		switch score.Name {
		case names.PodTopologySpread:
			v.Cast.Spread, v.stock.Spread = 0, score.Weight
		case names.InterPodAffinity:
			v.Cast.Affinity, v.stock.Affinity = 0, score.Weight
		}
	}
	// A vote is relative to the other nodes, which only PreScore is shown.
	if !upstream.Enabled(plugins.PreScore, args.PluginName) || !upstream.Enabled(plugins.Score, args.PluginName) {
		v.Cast = cshim.Weights{}
	}
	unknown := func(score config.Plugin) bool { return !slices.Contains(knownScores, score.Name) }
	v.scoresKnown = v.Cast != cshim.Weights{} && !a.Observe && !v.AddsPreferences &&
		len(framework.Extenders()) == 0 && !slices.ContainsFunc(plugins.Score.Enabled, unknown)
	v.onlyStock = upstream.OnlyStock(plugins.Filter, args.PluginName) && upstream.OnlyStock(plugins.Score, args.PluginName)
	return v
}

// DefaultSelectors returns what finds the pods that the default spread counts beside a pod: those
// of its Services and its controller. Call it before the informers start.
func DefaultSelectors(framework *upstream.Framework) func(*v1.Pod) labels.Selector {
	core, apps := framework.SharedInformerFactory().Core().V1(), framework.SharedInformerFactory().Apps().V1()
	services, controllers := core.Services().Lister(), core.ReplicationControllers().Lister()
	replicaSets, statefulSets := apps.ReplicaSets().Lister(), apps.StatefulSets().Lister()
	return func(pod *v1.Pod) labels.Selector {
		return helper.DefaultSelector(pod, services, controllers, replicaSets, statefulSets)
	}
}
