// Package metrics declares what Plimsoll adds to the scheduler's /metrics. No label holds a user's text.
package metrics

import (
	"sync"
	"time"

	"k8s.io/component-base/metrics"
	"k8s.io/component-base/metrics/legacyregistry"
)

// The metrics.
var (
	SampleErrors      = counter("sample_errors_total", "Usage samples that could not be taken.", "source")
	UnmeasuredNodes   = gauge("unmeasured_nodes", "Nodes with no fresh figure, on which the line refuses nothing.", "profile")
	HistoryDropped    = gauge("history_dropped", "What the history has no room for: pods in memory, and records in the store.", "from")
	HeldPods          = gauge("held_pods", "Pending pods that only Plimsoll holds.", "profile", "reason")
	OldestHeldPod     = gauge("oldest_held_pod_seconds", "How long the longest-held pod has been held.", "profile", "reason")
	Refusals          = counter("refusals_total", "Scheduling attempts that ended with Plimsoll holding the pod.", "profile", "reason")
	OverTheLine       = counter("over_the_line_total", "Pods placed by the looser rule that follows maxHold.", "profile")
	UnmetPreferences  = counter("unmet_preferences_total", "Pods placed outside their first choice.", "profile", "rule")
	PodsOffSplit      = gauge("pods_off_split", "Replicas that would have to move for every split to hold.", "profile")
	SeatWriteFailures = counter("seat_write_failures_total", "Failed attempts to write a pod's seat.", "profile")
	ObservedPods      = counter("observed_pods_total", "Pods placed in Observe mode, by what Plimsoll would have done.", "profile", "outcome")
)

func counter(name, help string, labels ...string) *metrics.CounterVec {
	vec := metrics.NewCounterVec(&metrics.CounterOpts{Namespace: "plimsoll", Name: name, Help: help}, labels)
	legacyregistry.MustRegister(vec)
	return vec
}

func gauge(name, help string, labels ...string) *metrics.GaugeVec {
	vec := metrics.NewGaugeVec(&metrics.GaugeOpts{Namespace: "plimsoll", Name: name, Help: help}, labels)
	legacyregistry.MustRegister(vec)
	return vec
}

// sampleAge is worked out at each scrape, so that it grows while a poll hangs.
type sampleAge struct {
	metrics.BaseStableCollector
	takenAt sync.Map // source → time.Time
}

var (
	sampleAgeDesc = metrics.NewDesc("plimsoll_sample_age_seconds", "The median age of the nodes' figures in the last sample.",
		[]string{"source"}, nil, metrics.ALPHA, "")
	sampleAges = &sampleAge{}
)

func init() { legacyregistry.CustomMustRegister(sampleAges) }

// SampleTaken records when a source's latest figures were measured.
func SampleTaken(source string, at time.Time) { sampleAges.takenAt.Store(source, at) }

func (s *sampleAge) DescribeWithStability(to chan<- *metrics.Desc) { to <- sampleAgeDesc }

func (s *sampleAge) CollectWithStability(to chan<- metrics.Metric) {
	for source, at := range s.takenAt.Range {
		to <- metrics.NewLazyConstMetric(sampleAgeDesc, metrics.GaugeValue, time.Since(at.(time.Time)).Seconds(), source.(string))
	}
}
