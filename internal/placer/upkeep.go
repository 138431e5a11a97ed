package placer

import (
	"time"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/controller/seats"
	"plimsoll.dev/plimsoll/internal/metrics"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// declareMetrics starts every series at 0, or a query would miss its first step.
func (p *Placer) declareMetrics() {
	for _, reason := range reasonLabels {
		metrics.Refusals.WithLabelValues(p.profile(), reason).Add(0)
	}
	for _, rule := range missedRules {
		metrics.UnmetPreferences.WithLabelValues(p.profile(), rule).Add(0)
	}
	for _, outcome := range []string{sameOutcome, refusedOutcome, outrankedOutcome} {
		metrics.ObservedPods.WithLabelValues(p.profile(), outcome).Add(0)
	}
	metrics.OverTheLine.WithLabelValues(p.profile()).Add(0)
	metrics.SeatWriteFailures.WithLabelValues(p.profile()).Add(0)
	metrics.PodsOffSplit.WithLabelValues(p.profile()).Set(0)
	metrics.UnmeasuredNodes.WithLabelValues(p.profile()).Set(0)
	p.publishHeld()
}

func (p *Placer) publishHeld() {
	counts, oldest, now := map[cshim.Verdict]int{}, map[cshim.Verdict]time.Duration{}, p.now()
	for _, h := range p.held.all() {
		counts[h.Reason]++
		oldest[h.Reason] = max(oldest[h.Reason], now.Sub(h.Since))
	}
	for reason, label := range reasonLabels {
		metrics.HeldPods.WithLabelValues(p.profile(), label).Set(float64(counts[reason]))
		metrics.OldestHeldPod.WithLabelValues(p.profile(), label).Set(oldest[reason].Seconds())
	}
}

// Upkeep walks the whole cluster, so the leader does it once in each interval and not for each pod.
func (p *Placer) Upkeep() {
	for _, h := range p.held.all() {
		if pod := p.listers.Current(h.Pod); pod == nil || pod.Spec.NodeName != "" || !podinfo.IsLive(pod) {
			p.held.release(h.Pod.UID)
		}
	}
	census := seats.TakeCensus(p.listers, p.profile())
	if p.seats != nil {
		p.seats.Repair(census)
	}
	metrics.PodsOffSplit.WithLabelValues(p.profile()).Set(float64(census.OffSplit()))
	if p.args.Usage.Source != args.None {
		metrics.UnmeasuredNodes.WithLabelValues(p.profile()).Set(float64(p.fleet.Unmeasured()))
	}
}
