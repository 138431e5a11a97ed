package profile

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/client-go/informers"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/history"
	"plimsoll.dev/plimsoll/internal/kubeclient"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/poller"
	"plimsoll.dev/plimsoll/internal/usage"
)

// source is a poller and the history that it feeds. Profiles whose arguments agree share each of them.
type source struct {
	poller  *poller.Poller
	history *history.History
	store   *history.Store // nil without usage.store
	filler  *filler        // nil without Prometheus

	sampled chan struct{}
	leading sync.Once
}

// The informer factory tells apart schedulers that share a process.
type pollerKey struct {
	informers informers.SharedInformerFactory
	args.Usage
}

type sourceKey struct {
	pollerKey
	args.History
	warmUpMs int64
}

var (
	sharing sync.Mutex
	pollers = map[pollerKey]*poller.Poller{}
	sources = map[sourceKey]*source{}
)

// shared finds or builds an entry, which lasts until the context ends. The caller holds the lock.
func shared[K comparable, V any](ctx context.Context, entries map[K]*V, key K, build func() (*V, error)) (entry *V, err error) {
	if entry = entries[key]; entry != nil {
		return entry, nil
	}
	if entry, err = build(); err != nil {
		return nil, err
	}
	entries[key] = entry
	context.AfterFunc(ctx, func() {
		sharing.Lock()
		defer sharing.Unlock()
		delete(entries, key)
	})
	return entry, nil
}

func sharedSource(ctx context.Context, a *args.Args, handle fwk.Handle, listers *podinfo.Listers) (*source, error) {
	sharing.Lock()
	defer sharing.Unlock()
	key := sourceKey{pollerKey{handle.SharedInformerFactory(), a.Usage}, a.History, a.Settings.WarmUpMs}
	return shared(ctx, sources, key, func() (*source, error) {
		client, err := kubeclient.New(handle, 0)
		if err != nil {
			return nil, err
		}
		s := &source{history: history.New(a, listers, time.Now), sampled: make(chan struct{}, 1)}
		s.poller, err = shared(ctx, pollers, key.pollerKey, func() (*poller.Poller, error) {
			var from usage.Source
			switch {
			case a.Usage.Source == args.Prometheus:
				from, err = usage.NewPrometheus(a.Usage.Prometheus)
			case handle.KubeConfig() == nil:
				err = errors.New("usage.source: MetricsServer needs a scheduler that has a kubeconfig")
			default:
				from = usage.NewMetricsServer(client.CoreV1().RESTClient())
			}
			if err != nil {
				return nil, err
			}
			return poller.Start(ctx, a.Usage, from, key.informers), nil
		})
		if err != nil {
			return nil, err
		}
		if a.Usage.Source == args.Prometheus {
			if s.filler, err = newFiller(a.Usage.Prometheus, key.informers); err != nil {
				return nil, err
			}
		}
		if a.History.Store.Name != "" {
			s.store = history.NewStore(s.history, client, a.History.Store)
		}
		s.poller.Subscribe(s.takeSample) // ahead of any node cache, which reads the history
		go s.history.WatchCompletions(ctx, client)
		return s, nil
	})
}

func (s *source) takeSample(sample *usage.Sample) {
	s.history.TakeSample(sample)
	select {
	case s.sampled <- struct{}{}:
	default:
	}
}

// lead returns once there are figures, and what the last leader stored.
func (s *source) lead(ctx context.Context) {
	s.leading.Do(func() {
		if s.store != nil {
			s.store.Load(ctx)
		}
		s.poller.AwaitFirst(ctx)
		s.poller.Repeat()
		go s.keep(ctx)
		if s.filler != nil && s.history.IsYoung() {
			go s.filler.run(ctx, s.history)
		}
	})
}

// keep writes the store in Observe mode too, so that the history is there when enforcing begins.
func (s *source) keep(ctx context.Context) {
	var unrecorded history.Alarm
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.sampled:
		}
		unrecorded.Raise(ctx, "memory", "The history is full: what the containers of these pods use is not recorded", s.history.Unrecorded())
		if s.store != nil {
			s.store.Sampled(ctx)
		}
	}
}
