// Package offline runs the whole of upstream's scheduler over a copy of a cluster, for the kubectl plugin and for tests.
// It never preempts and calls no extender.
package offline

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/upstream"
)

// Options say which scheduler to run.
type Options struct {
	// Profile comes from StockProfile or ParseConfig. It places every pod that it is given,
	// whichever scheduler the pod names.
	Profile config.KubeSchedulerProfile
	// Rival, if it is not nil, is a second profile that sees the same cluster.
	Rival *config.KubeSchedulerProfile
	// Plugins are those of the profile that upstream lacks.
	Plugins frameworkruntime.Registry
	// Recorder receives the plugins' events. By default they are dropped.
	Recorder events.EventRecorderLogger
	// Repeatable filters one node at a time and gives a tie to the first name, so that the same
	// input gets the same answer. Leave it off to measure speed.
	Repeatable bool
}

// Scheduler is upstream's, with one profile, over objects that the caller gives it. It has no API
// server, so it can write nothing. It is for one goroutine.
type Scheduler struct {
	upstream       *scheduler.Scheduler
	profile, rival framework.Framework
	snapshot       *cache.Snapshot
	informers      informers.SharedInformerFactory
	repeatable     bool
}

// New returns a scheduler that has seen the objects. It lasts until the context ends.
func New(ctx context.Context, options Options, objects ...runtime.Object) (*Scheduler, error) {
	client, err := kubernetes.NewForConfigAndClient(&rest.Config{Host: "dry-run.invalid", QPS: -1}, &http.Client{Transport: noServer{}})
	if err != nil {
		return nil, err
	}
	if options.Recorder == nil {
		options.Recorder = &events.FakeRecorder{}
	}
	s := &Scheduler{snapshot: cache.NewEmptySnapshot(), informers: fedInformers(client), repeatable: options.Repeatable}
	profiles, rivalName := []config.KubeSchedulerProfile{withoutPreemption(options.Profile)}, options.Profile.SchedulerName+"-rival"
	if options.Rival != nil {
		profiles = append(profiles, withoutPreemption(*options.Rival))
		profiles[1].SchedulerName = rivalName
	}
	settings := []scheduler.Option{
		scheduler.WithProfiles(profiles...),
		scheduler.WithFrameworkOutOfTreeRegistry(options.Plugins),
		scheduler.WithNodeInfoSnapshot(s.snapshot),
	}
	if options.Repeatable {
		settings = append(settings, scheduler.WithParallelism(1))
	}
	recorder := func(string) events.EventRecorderLogger { return options.Recorder }
	if s.upstream, err = scheduler.New(ctx, client, s.informers, nil, recorder, settings...); err != nil {
		return nil, err
	}
	upstream.JoinCycles(s.upstream, args.PluginName)
	s.profile, s.rival = s.upstream.Profiles[options.Profile.SchedulerName], s.upstream.Profiles[rivalName]
	return s, s.Add(objects...)
}

// Rival places pods by Options.Rival. What either of the two is shown or commits, both see.
func (s *Scheduler) Rival() *Scheduler {
	other := *s
	other.profile, other.rival = s.rival, s.profile
	return &other
}

// Framework is the profile as upstream built it.
func (s *Scheduler) Framework() framework.Framework { return s.profile }

func withoutPreemption(original config.KubeSchedulerProfile) config.KubeSchedulerProfile {
	profile := original.DeepCopy()
	if profile.Plugins != nil {
		preemption := config.Plugin{Name: names.DefaultPreemption}
		hook := &profile.Plugins.PostFilter
		hook.Enabled = slices.DeleteFunc(hook.Enabled, func(p config.Plugin) bool { return p.Name == preemption.Name })
		hook.Disabled = append(hook.Disabled, preemption)
	}
	return *profile
}

type noServer struct{}

func (noServer) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("a dry run has no API server")
}
