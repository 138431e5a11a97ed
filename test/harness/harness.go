// Package harness runs the recommended profile, or the stock one, in a dry run for tests and the benchmark.
package harness

import (
	"context"
	"os"
	"path/filepath"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/controller/seats"
	"plimsoll.dev/plimsoll/internal/dryrun"
	"plimsoll.dev/plimsoll/internal/placer"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/test/fixture"
)

// Scheduler is a dry run whose clock stands at Now. It takes seats, and writes none.
type Scheduler struct {
	*dryrun.Scheduler
	Placer *placer.Placer // nil for stock
	Now    time.Time
}

// Stock returns a kube-scheduler that was given no configuration.
func Stock(ctx context.Context) (*Scheduler, error) {
	profile, err := dryrun.StockProfile()
	if err != nil {
		return nil, err
	}
	s, err := dryrun.New(ctx, dryrun.Options{Profile: profile})
	return &Scheduler{Scheduler: s}, err
}

// Plimsoll returns the profile of config/scheduler.yaml, with these arguments in place of its own.
func Plimsoll(ctx context.Context, arguments string) (*Scheduler, error) {
	profile, err := Recommended()
	if err != nil {
		return nil, err
	}
	a, err := args.Decode(&runtime.Unknown{Raw: []byte(arguments)})
	if err != nil {
		return nil, err
	}
	s := &Scheduler{Now: fixture.Now}
	build := func(ctx context.Context, _ runtime.Object, handle fwk.Handle) (_ fwk.Plugin, err error) {
		informers := handle.SharedInformerFactory()
		ledger := seats.NewLedger(handle.ProfileName(), handle.ClientSet(), podinfo.NewListers(informers))
		go ledger.Run(ctx)
		if s.Placer, err = placer.New(ctx, a, handle, placer.Options{Now: func() time.Time { return s.Now }, Seats: ledger}); err != nil {
			return nil, err
		}
		gone := cache.ResourceEventHandlerFuncs{DeleteFunc: func(pod any) { s.Placer.PodGone(pod.(*v1.Pod)) }}
		_, err = informers.Core().V1().Pods().Informer().AddEventHandler(gone)
		return s.Placer, err
	}
	s.Scheduler, err = dryrun.New(ctx, dryrun.Options{Profile: profile, Plugins: frameworkruntime.Registry{placer.Name: build}})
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
	parsed, err := dryrun.ParseConfig(text)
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
