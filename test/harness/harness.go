// Package harness runs the recommended profile, or the stock one, in a dry run for tests and the benchmark.
package harness

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/controller/seats"
	"plimsoll.dev/plimsoll/internal/profile"
	"plimsoll.dev/plimsoll/internal/simulate/offline"
	"plimsoll.dev/plimsoll/plugin"
	"plimsoll.dev/plimsoll/test/fixture"
)

// Scheduler is a dry run whose clock stands at Now. It takes seats, and writes none without Options.Seats.
type Scheduler struct {
	*offline.Scheduler
	Plimsoll *profile.Profile // nil for stock
	Now      time.Time
}

// Options are for a test that plays a cluster over time.
type Options struct {
	// Repeatable gives the same answer to the same input, as in offline.Options.
	Repeatable bool
	// Rival is a second profile beside Plimsoll's, as in offline.Options.
	Rival *config.KubeSchedulerProfile
	// Seats receives the writes of seats. They are then made only when the test runs the PreBind
	// plugins, and never in the background.
	Seats coreclient.PodsGetter
}

// Stock returns a kube-scheduler that was given no configuration.
func Stock(ctx context.Context) (*Scheduler, error) { return Options{}.Stock(ctx) }

// Stock is the function of that name, with options.
func (o Options) Stock(ctx context.Context) (*Scheduler, error) {
	stock, err := offline.StockProfile()
	if err != nil {
		return nil, err
	}
	s, err := offline.New(ctx, offline.Options{Profile: stock, Repeatable: o.Repeatable})
	return &Scheduler{Scheduler: s}, err
}

// Plimsoll returns the profile of config/scheduler.yaml, with these arguments in place of its own.
func Plimsoll(ctx context.Context, arguments string) (*Scheduler, error) {
	recommended, err := Recommended()
	if err != nil {
		return nil, err
	}
	return WithProfile(ctx, recommended, arguments)
}

// WithProfile is Plimsoll for any profile that enables the plugin.
func WithProfile(ctx context.Context, enabling config.KubeSchedulerProfile, arguments string) (*Scheduler, error) {
	return Options{}.WithProfile(ctx, enabling, arguments)
}

// WithProfile is the function of that name, with options.
func (o Options) WithProfile(ctx context.Context, enabling config.KubeSchedulerProfile, arguments string) (*Scheduler, error) {
	a, err := args.Decode(&runtime.Unknown{Raw: []byte(arguments)})
	if err != nil {
		return nil, err
	}
	for _, entry := range enabling.PluginConfig {
		if entry.Name != plugin.Name {
			continue
		}
		own, err := args.Decode(entry.Args)
		if err != nil {
			return nil, err
		}
		a.Votes = own.Votes // which go with the profile's weights
	}
	s := &Scheduler{Now: fixture.Now}
	build := func(ctx context.Context, _ runtime.Object, handle fwk.Handle) (_ fwk.Plugin, err error) {
		if s.Plimsoll, err = profile.NewOffline(ctx, a, handle, func() time.Time { return s.Now }); err != nil {
			return nil, err
		}
		if o.Seats == nil {
			s.Plimsoll.Seats = seats.NewLedger(handle.ProfileName(), handle.ClientSet().CoreV1(), s.Plimsoll.Listers, handle.EventRecorder())
			go s.Plimsoll.Seats.Run(ctx)
		} else {
			s.Plimsoll.Seats = seats.NewLedger(handle.ProfileName(), o.Seats, s.Plimsoll.Listers, handle.EventRecorder())
			context.AfterFunc(ctx, func() { s.Plimsoll.Seats.Run(ctx) }) // which then only stops its queue
		}
		for _, handler := range []cache.ResourceEventHandler{s.Plimsoll.Seats, cache.ResourceEventHandlerFuncs{DeleteFunc: s.Plimsoll.PodGone}} {
			if _, err := handle.SharedInformerFactory().Core().V1().Pods().Informer().AddEventHandler(handler); err != nil {
				return nil, err
			}
		}
		return plugin.New(ctx, &profile.Offline{Profile: s.Plimsoll}, handle)
	}
	s.Scheduler, err = offline.New(ctx, offline.Options{
		Profile: enabling, Rival: o.Rival, Repeatable: o.Repeatable, Plugins: frameworkruntime.Registry{plugin.Name: build},
	})
	return s, err
}

// Recommended reads config/scheduler.yaml from anywhere in the checkout.
func Recommended() (config.KubeSchedulerProfile, error) {
	folder, err := os.Getwd()
	if err != nil {
		return config.KubeSchedulerProfile{}, err
	}
	for ; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, "go.mod")); err == nil {
			break
		}
	}
	text, err := os.ReadFile(filepath.Join(folder, "config", "scheduler.yaml"))
	if err != nil {
		return config.KubeSchedulerProfile{}, err
	}
	parsed, err := offline.ParseConfig(text)
	if err != nil {
		return config.KubeSchedulerProfile{}, err
	}
	return parsed.Profiles[0], nil
}

// Add is Scheduler.Add for a list of one kind.
func Add[T runtime.Object](s *Scheduler, objects []T) error {
	for _, object := range objects {
		if err := s.Add(object); err != nil {
			return err
		}
	}
	return nil
}
