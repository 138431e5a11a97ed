package profile

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/informers"
	"k8s.io/klog/v2"

	"plimsoll.dev/plimsoll/internal/history"
	"plimsoll.dev/plimsoll/internal/usage"
)

// The queries are heavy, so a server that fails them is asked less and less often, and not for ever.
var pausesBeforeFill = []time.Duration{0, time.Minute, 5 * time.Minute, 30 * time.Minute, 3 * time.Hour}

// filler fills a young history from Prometheus.
type filler struct {
	from    *usage.Prometheus
	cluster func() history.Cluster
}

// newFiller must be called before the informers start.
func newFiller(config usage.PrometheusConfig, factory informers.SharedInformerFactory) (*filler, error) {
	from, err := usage.NewPrometheus(config)
	nodes, pods, sets := factory.Core().V1().Nodes().Lister(), factory.Core().V1().Pods().Lister(), factory.Apps().V1().ReplicaSets().Lister()
	return &filler{from, func() (c history.Cluster) {
		c.Nodes, _ = nodes.List(labels.Everything()) // a lister never fails
		c.Pods, _ = pods.List(labels.Everything())
		c.ReplicaSets, _ = sets.List(labels.Everything())
		return c
	}}, err
}

func (f *filler) run(ctx context.Context, into *history.History) {
	logger := klog.FromContext(ctx)
	for _, pause := range pausesBeforeFill {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		filled, err := into.Fill(ctx, f.from, f.cluster())
		if err == nil {
			logger.Info("Filled the history from Prometheus", "since", filled.Since, "workloads", filled.Workloads, "outOf", filled.OutOf)
			return
		}
		if ctx.Err() == nil {
			logger.Error(err, "Cannot fill the history from Prometheus: sizes go by the scheduler's own samples")
		}
		if errors.Is(err, usage.ErrMayMixClusters) {
			return
		}
	}
}
