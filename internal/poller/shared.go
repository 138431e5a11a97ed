package poller

import (
	"context"
	"errors"
	"sync"

	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/plugin/usage"
)

// The informer factory tells apart schedulers that share a process.
type sharing struct {
	informers informers.SharedInformerFactory
	config    args.Usage
}

var (
	sharedMutex sync.Mutex
	shared      = map[sharing]*Poller{}
)

// Shared returns the scheduler's poller for this configuration, and starts it if need be.
func Shared(ctx context.Context, config args.Usage, server *rest.Config, informers informers.SharedInformerFactory) (*Poller, error) {
	sharedMutex.Lock()
	defer sharedMutex.Unlock()
	key := sharing{informers, config}
	if p := shared[key]; p != nil {
		return p, nil
	}
	source, err := newSource(config, server)
	if err != nil {
		return nil, err
	}
	shared[key] = Start(ctx, config, source, informers)
	context.AfterFunc(ctx, func() {
		sharedMutex.Lock()
		defer sharedMutex.Unlock()
		delete(shared, key)
	})
	return shared[key], nil
}

func newSource(config args.Usage, server *rest.Config) (usage.Source, error) {
	if config.Source == args.Prometheus {
		return usage.NewPrometheus(config.Prometheus)
	}
	if server == nil {
		return nil, errors.New("usage.source: MetricsServer needs a scheduler that has a kubeconfig")
	}
	// A client of its own, so that a sample does not queue behind a burst of bindings.
	server = rest.CopyConfig(server)
	server.RateLimiter, server.NegotiatedSerializer = nil, scheme.Codecs.WithoutConversion()
	client, err := rest.UnversionedRESTClientFor(server)
	if err != nil {
		return nil, err
	}
	return usage.NewMetricsServer(client), nil
}
