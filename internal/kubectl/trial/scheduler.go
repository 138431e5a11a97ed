package trial

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/features"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/kubectl/setup"
	"plimsoll.dev/plimsoll/internal/nodecache"
	"plimsoll.dev/plimsoll/internal/profile"
	"plimsoll.dev/plimsoll/internal/simulate/offline"
	"plimsoll.dev/plimsoll/internal/sizing"
)

// Scheduler is a dry run over a world. The stock one has no profile and no Plimsoll.
type Scheduler struct {
	*offline.Scheduler
	Profile  *setup.Profile
	Plimsoll *profile.Profile
}

// Reach says how many of the feasible nodes a scheduler scores.
type Reach bool

const (
	// AsConfigured scores a sample of a large cluster, as the real scheduler does.
	AsConfigured Reach = false
	// EveryNode is for an answer that should not hang on where a sample happened to start.
	EveryNode Reach = true
)

// NeedNodes is the error for a question that makes no sense without them.
func (w *World) NeedNodes() error {
	if len(w.Nodes) > 0 {
		return nil
	}
	if w.Lacks("nodes") {
		return errors.New("this needs the nodes, which could not be listed; `check` and `explain` do what they can without them")
	}
	return errors.New("the cluster has no nodes")
}

// Stock starts the default scheduler. It lasts until the context ends.
func (w *World) Stock(ctx context.Context) (*Scheduler, error) {
	stock, err := offline.StockProfile()
	if err != nil {
		return nil, err
	}
	s := &Scheduler{}
	return s, w.start(ctx, s, offline.Options{Profile: stock}, AsConfigured)
}

// Plimsoll starts the profile for a scheduler name, with its clock stopped at the snapshot.
func (w *World) Plimsoll(ctx context.Context, schedulerName string, reach Reach) (*Scheduler, error) {
	return w.plimsoll(ctx, w.Setup.For(schedulerName), reach, nil)
}

// Planning is Plimsoll for the move planner. It can give the profile the strategy Pack.
func (w *World) Planning(ctx context.Context, schedulerName string, pack bool) (*Scheduler, error) {
	changed := *w.Setup.For(schedulerName)
	if pack {
		changed.Args = new(*changed.Args)
		changed.Args.Settings.Strategy = cshim.Pack
		changed.Args.Settings.Prepare() // the rest has been checked
	}
	return w.plimsoll(ctx, &changed, EveryNode, nil)
}

// Both starts that profile and the default scheduler, to score every node. They share their view of
// the cluster, since to fill one is most of a command's work.
func (w *World) Both(ctx context.Context, schedulerName string) (stock, plimsoll *Scheduler, err error) {
	rival, err := offline.StockProfile()
	if err != nil {
		return nil, nil, err
	}
	rival.PercentageOfNodesToScore = new(int32(100))
	if plimsoll, err = w.plimsoll(ctx, w.Setup.For(schedulerName), EveryNode, &rival); err != nil {
		return nil, nil, err
	}
	plimsoll.Plimsoll.AlwaysVotes = true
	return &Scheduler{Scheduler: plimsoll.Rival()}, plimsoll, nil
}

func (w *World) plimsoll(ctx context.Context, of *setup.Profile, reach Reach, rival *config.KubeSchedulerProfile) (*Scheduler, error) {
	s := &Scheduler{Profile: of}
	w.use(of.SchedulerName)
	enforcing := *s.Profile.Args
	enforcing.Observe = false
	if w.FiguresAssumed {
		enforcing.Usage.Source = args.MetricsServer
	}
	build := func(ctx context.Context, _ runtime.Object, handle fwk.Handle) (_ fwk.Plugin, err error) {
		if s.Plimsoll, err = profile.NewOffline(ctx, &enforcing, handle, func() time.Time { return w.TakenAt }); err != nil {
			return nil, err
		}
		return w.NewPlugin(ctx, &profile.Offline{Profile: s.Plimsoll}, handle)
	}
	options := offline.Options{Profile: s.Profile.KubeSchedulerProfile, Rival: rival, Plugins: frameworkruntime.Registry{args.PluginName: build}}
	if err := w.start(ctx, s, options, reach); err != nil {
		return nil, fmt.Errorf("profile %s: %w", s.Profile.SchedulerName, err)
	}
	s.Plimsoll.Sizer.Scalers = func(namespace string) ([]sizing.Scaler, bool) { return w.Scalers[namespace], true }
	if w.Sized != nil {
		s.Plimsoll.Sized = w.Sized
	}
	if enforcing.Usage.Source == args.None {
		w.Note(fmt.Sprintf("Profile %s has usage.source None, so it goes by requests alone.", s.Profile.SchedulerName))
		return s, nil
	}
	if w.History != nil {
		if err := s.Plimsoll.History.Restore(w.History); err != nil {
			w.Note(fmt.Sprintf("The stored history is not used, because %v.", err))
		} else if left := s.Plimsoll.History.Unstored(); left > 0 {
			w.Note(fmt.Sprintf("The stored history is full, and leaves out %d records, those of the smallest pods. Their peaks rest on one sample.", left))
		}
	}
	if w.Usage != nil {
		s.Plimsoll.TakeSample(w.Usage)
	}
	// It must have seen each pod on its node, to credit the node when the pod is taken out.
	_, err := s.Projections(ctx)
	return s, err
}

// Without this gate, each question matches its pod against every anti-affinity term in the cluster, and a
// report asks a hundred thousand. It changes no answer, as long as no two nodes share a hostname label.
var checkHostRulesByNode = sync.OnceValue(func() error {
	return utilfeature.DefaultMutableFeatureGate.SetFromMap(map[string]bool{string(features.InterPodAffinityHostnameFastPath): true})
})

func (w *World) start(ctx context.Context, s *Scheduler, options offline.Options, reach Reach) (err error) {
	if err := checkHostRulesByNode(); err != nil {
		return err
	}
	options.Repeatable = true
	if reach == EveryNode {
		options.Profile.PercentageOfNodesToScore = new(int32(100))
	}
	s.Scheduler, err = offline.New(ctx, options, w.SchedulerObjects()...)
	return err
}

// Projections returns the figures of each node as they now stand.
func (s *Scheduler) Projections(ctx context.Context) (map[string]nodecache.NodeFigures, error) {
	nodes, err := s.Nodes(ctx)
	if err != nil {
		return nil, err
	}
	s.Plimsoll.Nodes.Sync(nodes, false)
	projections := make(map[string]nodecache.NodeFigures, len(nodes))
	for _, info := range nodes {
		projections[info.Node().Name] = s.Plimsoll.Nodes.Figures(info.Node().Name)
	}
	return projections, nil
}

// Refusal words a decision that found no node, as the pod's event would.
func Refusal(decision *offline.Decision) string {
	if decision.Refusal == nil {
		return "there are no nodes"
	}
	return strings.TrimSuffix(decision.Refusal.Error(), ".")
}
