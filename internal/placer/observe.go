package placer

import (
	"context"
	"fmt"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/latest"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/noderesources"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/metrics"
)

// stockScore is one of the two scores that the recommended profile turns off in favour of Plimsoll's.
// Observe mode must change no placement, so it gives their vote in their place.
type stockScore struct {
	fwk.ScorePlugin
	votes bool // in the latest cycle
}

var stockScores = map[string]func(context.Context, runtime.Object, fwk.Handle, feature.Features) (fwk.Plugin, error){
	names.NodeResourcesFit:                noderesources.NewFit,
	names.NodeResourcesBalancedAllocation: noderesources.NewBalancedAllocation,
}

func (p *Placer) buildStockScores(ctx context.Context) error {
	defaults, err := latest.Default()
	if err != nil {
		return err
	}
	for _, entry := range defaults.Profiles[0].PluginConfig {
		if build := stockScores[entry.Name]; build != nil {
			plugin, err := build(ctx, entry.Args, p.framework, p.features)
			if err != nil {
				return err
			}
			p.stock = append(p.stock, stockScore{ScorePlugin: plugin.(fwk.ScorePlugin)})
		}
	}
	return nil
}

func (p *Placer) preScoreAsStock(ctx context.Context, state fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo) *fwk.Status {
	status := fwk.NewStatus(fwk.Skip)
	for i := range p.stock {
		s := &p.stock[i]
		s.votes = !enabled(p.plugins().Score, s.Name()) && s.ScorePlugin.(fwk.PreScorePlugin).PreScore(ctx, state, pod, nodes).IsSuccess()
		if s.votes {
			status = nil
		}
	}
	return status
}

// scoreAsStock gives the mean, which the profile's weight of 2 turns back into the sum.
func (p *Placer) scoreAsStock(ctx context.Context, state fwk.CycleState, pod *v1.Pod, info fwk.NodeInfo) (sum int64, _ *fwk.Status) {
	for _, s := range p.stock {
		if !s.votes {
			continue
		}
		score, status := s.Score(ctx, state, pod, info)
		if !status.IsSuccess() {
			return 0, status
		}
		sum += score
	}
	return sum / int64(len(p.stock)), nil
}

// The outcomes of an observed pod.
const (
	sameOutcome      = "same"
	refusedOutcome   = "refused"
	outrankedOutcome = "outranked"
)

var ruleWords = map[cshim.Rule]string{
	cshim.RuleSplit:       "the pod's split",
	cshim.RulePreferences: "the pod's preferences",
	cshim.RuleTaints:      "PreferNoSchedule taints",
	cshim.RuleSpread:      "the pod's spread rules",
	cshim.RulePoolSpread:  "the spread of the pod's pool",
}

// observe reports, once the pod is bound, what Enforce mode would have done.
func (p *Placer) observe(c *cycle, slot int32) {
	node := p.fleet.Info(slot).Node().Name
	outcome, note := sameOutcome, ""
	if verdict := c.verdicts[slot] & c.refusing; verdict&cshim.OverLine != 0 {
		outcome, note = refusedOutcome, fmt.Sprintf("Plimsoll would have refused %s, which %s.", node, p.overLine(c, slot, verdict))
	} else if verdict != 0 {
		outcome, note = refusedOutcome, fmt.Sprintf("Plimsoll would have refused %s: %s.", node, refusal(verdict).Message())
	} else if len(c.shortlist) > 0 {
		if by, loses := p.sheet.Outranked(slot, c.shortlist[0]); loses {
			outcome, note = outrankedOutcome, fmt.Sprintf("Plimsoll would have chosen a node such as %s over %s, because of %s.",
				p.fleet.Info(c.shortlist[0]).Node().Name, node, ruleWords[by.Rule])
		}
	}
	c.afterBind = append(c.afterBind, func() {
		metrics.ObservedPods.WithLabelValues(p.profile(), outcome).Inc()
		if note != "" {
			p.record(c.pod, v1.EventTypeNormal, wouldDiffer, "", note)
		}
	})
}
