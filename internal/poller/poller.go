// Package poller takes samples on a timer, for any number of profiles.
package poller

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/klog/v2"

	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/metrics"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/usage"
)

const (
	leastTimeout    = 30 * time.Second // the largest clusters' replies take this long
	firstSampleWait = 10 * time.Second
)

// Poller reads one source.
type Poller struct {
	config args.Usage
	source usage.Source
	nodes  corelisters.NodeLister
	pods   corelisters.PodLister
	tried  chan struct{} // closed after the first attempt

	mutex   sync.Mutex
	last    *usage.Sample
	takers  []func(*usage.Sample)
	failing bool
}

// Start polls until the context ends.
func Start(ctx context.Context, config args.Usage, source usage.Source, informers informers.SharedInformerFactory) *Poller {
	core := informers.Core().V1()
	p := &Poller{config: config, source: source, nodes: core.Nodes().Lister(), pods: core.Pods().Lister(), tried: make(chan struct{})}
	metrics.SampleTaken(config.Source, time.Now()) // so that the age grows if none ever comes
	metrics.SampleErrors.WithLabelValues(config.Source).Add(0)
	markTried := sync.OnceFunc(func() { close(p.tried) })
	go wait.NonSlidingUntilWithContext(ctx, func(ctx context.Context) {
		p.poll(ctx)
		markTried()
	}, config.Interval)
	return p
}

// Subscribe has each sample passed to take, beginning with the last one.
func (p *Poller) Subscribe(take func(*usage.Sample)) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.takers = append(p.takers, take)
	if p.last != nil {
		take(p.last)
	}
}

// Repeat passes the last sample on again. The first one may have come before the informers had any pod.
func (p *Poller) Repeat() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, take := range p.takers {
		if p.last != nil {
			take(p.last)
		}
	}
}

// AwaitFirst returns once a sample has been tried for, or after a bounded wait.
func (p *Poller) AwaitFirst(ctx context.Context) {
	select {
	case <-p.tried:
	case <-ctx.Done():
	case <-time.After(firstSampleWait):
		klog.FromContext(ctx).Info("No usage sample yet: placing pods by requests until one comes", "source", p.config.Source)
	}
}

func (p *Poller) poll(ctx context.Context) {
	bounded, cancel := context.WithTimeout(ctx, max(p.config.Interval, leastTimeout))
	defer cancel()
	sample, err := p.source.Sample(bounded)
	if ctx.Err() != nil {
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.report(klog.FromContext(ctx).WithValues("source", p.config.Source), sample, err)
	if err != nil {
		return
	}
	p.carryOver(sample)
	p.last = sample
	for _, take := range p.takers {
		take(sample)
	}
}

// report logs an outage once. The age is that of the middle node's figure, whatever the source's own clock says.
func (p *Poller) report(logger klog.Logger, sample *usage.Sample, err error) {
	if err != nil {
		metrics.SampleErrors.WithLabelValues(p.config.Source).Inc()
		if !p.failing {
			logger.Error(err, "Cannot sample usage: the line refuses nothing once the last sample is older than usage.maxAge")
		}
		p.failing = true
		return
	}
	if p.failing {
		logger.Info("Sampling usage again")
	}
	p.failing = false
	times := make([]int64, 0, len(sample.Nodes))
	for _, figure := range sample.Nodes {
		times = append(times, figure.AtMillis)
	}
	if slices.Sort(times); len(times) > 0 {
		metrics.SampleTaken(p.config.Source, time.UnixMilli(times[len(times)/2]))
	}
}

// carryOver keeps the last figure of a node that the sample lacks, and those of the pods that it
// includes. One missed scrape drops a node for several samples.
func (p *Poller) carryOver(sample *usage.Sample) {
	if p.last == nil {
		return
	}
	nodes, _ := p.nodes.List(labels.Everything()) // a lister never fails
	unchanged := map[string]bool{}
	for _, node := range nodes {
		last := p.last.Node(node)
		if last.AtMillis != 0 && sample.Node(node).AtMillis == 0 {
			sample.Nodes[node.Name] = last
		}
		unchanged[node.Name] = podinfo.Usage(sample.Node(node)) == podinfo.Usage(last)
	}
	for name, figure := range p.last.Pods {
		if _, present := sample.Pods[name]; present {
			continue
		}
		if pod, err := p.pods.Pods(name.Namespace).Get(name.Name); err == nil && unchanged[pod.Spec.NodeName] {
			sample.Pods[name] = figure
		}
	}
}
