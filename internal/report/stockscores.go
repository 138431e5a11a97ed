package report

import (
	"context"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/latest"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/noderesources"

	"plimsoll.dev/plimsoll/internal/upstream"
)

// StockScores are the two scores that the recommended profile turns off in favour of Plimsoll's.
// Observe mode must change no placement, so it gives their vote in their place.
type StockScores struct {
	framework *upstream.Framework
	plugins   []fwk.ScorePlugin
}

var stockFactories = map[string]func(context.Context, runtime.Object, fwk.Handle, feature.Features) (fwk.Plugin, error){
	names.NodeResourcesFit:                noderesources.NewFit,
	names.NodeResourcesBalancedAllocation: noderesources.NewBalancedAllocation,
}

// NewStockScores builds them with their default arguments.
func NewStockScores(ctx context.Context, framework *upstream.Framework, features feature.Features) (*StockScores, error) {
	defaults, err := latest.Default()
	if err != nil {
		return nil, err
	}
	s := &StockScores{framework: framework}
	for _, entry := range defaults.Profiles[0].PluginConfig {
		if build := stockFactories[entry.Name]; build != nil {
			plugin, err := build(ctx, entry.Args, framework.Handle, features)
			if err != nil {
				return nil, err
			}
			s.plugins = append(s.plugins, plugin.(fwk.ScorePlugin))
		}
	}
	return s, nil
}

// For returns what adds up their scores of a node, or nil for nil StockScores. It leaves out a score
// that the profile runs itself, so that no vote is counted twice.
func (s *StockScores) For(ctx context.Context, state fwk.CycleState, pod *v1.Pod, nodes []fwk.NodeInfo) func(fwk.NodeInfo) int32 {
	if s == nil {
		return nil
	}
	var voting []fwk.ScorePlugin
	for _, plugin := range s.plugins {
		if !upstream.Enabled(s.framework.Plugins().Score, plugin.Name()) && plugin.(fwk.PreScorePlugin).PreScore(ctx, state, pod, nodes).IsSuccess() {
			voting = append(voting, plugin)
		}
	}
	return func(info fwk.NodeInfo) (sum int32) {
		for _, plugin := range voting {
			score, _ := plugin.Score(ctx, state, pod, info) // 0 on an error, which needs a node with no object
			sum += int32(score)
		}
		return sum
	}
}
