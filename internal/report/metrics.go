package report

import (
	"time"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/metrics"
	"plimsoll.dev/plimsoll/internal/pending"
)

var (
	reasonLabels = map[cshim.Verdict]string{
		cshim.OverMemory: "memory_line", cshim.OverCPU: "cpu_line", cshim.AtSplitMax: "split_max", cshim.NotFirstChoice: "wait",
	}
	missedRules = map[cshim.Rule]string{cshim.RuleSplit: "split", cshim.RulePreferences: "preferences"}
)

func (r *Reporter) declareMetrics() {
	for _, reason := range reasonLabels {
		metrics.Refusals.WithLabelValues(r.profile, reason).Add(0)
	}
	for _, rule := range missedRules {
		metrics.UnmetPreferences.WithLabelValues(r.profile, rule).Add(0)
	}
	for _, outcome := range outcomes {
		metrics.ObservedPods.WithLabelValues(r.profile, string(outcome)).Add(0)
	}
	metrics.OverTheLine.WithLabelValues(r.profile).Add(0)
	metrics.SeatWriteFailures.WithLabelValues(r.profile).Add(0)
	metrics.PodsOffSplit.WithLabelValues(r.profile).Set(0)
	metrics.UnmeasuredNodes.WithLabelValues(r.profile).Set(0)
	metrics.StandIns.WithLabelValues(r.profile).Set(0)
	metrics.RebalanceEvictions.WithLabelValues(r.profile).Add(0)
	r.PublishHeld(nil)
}

// PublishHeld sets the gauges of held pods.
func (r *Reporter) PublishHeld(held []*pending.Held) {
	counts, oldest, now := map[cshim.Verdict]int{}, map[cshim.Verdict]time.Duration{}, r.now()
	for _, h := range held {
		counts[h.Reason()]++
		oldest[h.Reason()] = max(oldest[h.Reason()], now.Sub(h.Since))
	}
	for reason, label := range reasonLabels {
		metrics.HeldPods.WithLabelValues(r.profile, label).Set(float64(counts[reason]))
		metrics.OldestHeldPod.WithLabelValues(r.profile, label).Set(oldest[reason].Seconds())
	}
}

// CountRefusal counts an attempt that ended with Plimsoll holding the pod.
func (r *Reporter) CountRefusal(reason cshim.Verdict) {
	metrics.Refusals.WithLabelValues(r.profile, reasonLabels[reason]).Inc()
}

// CountOverTheLine counts a pod that was placed after maxHold.
func (r *Reporter) CountOverTheLine() { metrics.OverTheLine.WithLabelValues(r.profile).Inc() }

// CountMiss counts a pod that was placed outside its first choice.
func (r *Reporter) CountMiss(rule cshim.Rule) {
	metrics.UnmetPreferences.WithLabelValues(r.profile, missedRules[rule]).Inc()
}
