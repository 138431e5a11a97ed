// Package nodes shows how full each node is, by requests and in truth.
package nodes

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/kubectl/trial"
	"plimsoll.dev/plimsoll/internal/nodecache"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// Report is the outcome of `nodes`, the fullest first.
type Report struct {
	Nodes []Node `json:"nodes"`
}

// Node is one node's memory, and its CPU.
type Node struct {
	Name             string         `json:"name"`
	Pool             string         `json:"pool"`
	AllocatableBytes int64          `json:"allocatableBytes"`
	RequestedBytes   int64          `json:"requestedBytes"`
	UsedBytes        int64          `json:"usedBytes"`
	ProjectedBytes   int64          `json:"projectedBytes"`
	PeakBytes        int64          `json:"peakBytes"`
	LinePercent      float64        `json:"linePercent"` // 0 if it is off
	SampleAgeSeconds *int64         `json:"sampleAgeSeconds,omitempty"`
	Fresh            bool           `json:"fresh"` // the line holds only on a fresh sample
	OverRequests     []trial.Excess `json:"overRequests,omitempty"`
	CPU              CPU            `json:"cpu"`

	allowedBytes int64 // the line, or more where the requests are near it
}

// CPU has the same figures as a node's memory has.
type CPU struct {
	AllocatableMillis int64   `json:"allocatableMillis"`
	RequestedMillis   int64   `json:"requestedMillis"`
	UsedMillis        int64   `json:"usedMillis"`
	ProjectedMillis   int64   `json:"projectedMillis"`
	PeakMillis        int64   `json:"peakMillis"`
	LinePercent       float64 `json:"linePercent"` // 0 if it is off, as it is by default
}

// Survey reports on the nodes that match a selector.
func Survey(ctx context.Context, world *trial.World, wanted labels.Selector, poolLabel string) (*Report, error) {
	const mostExcesses = 3
	if err := cmp.Or(world.NeedNodes(), world.NeedPoolLabel(poolLabel)); err != nil {
		return nil, err
	}
	scheduler, err := world.Plimsoll(ctx, "", trial.AsConfigured)
	if err != nil {
		return nil, err
	}
	projections, err := scheduler.Projections(ctx)
	if err != nil {
		return nil, err
	}
	report, excesses := &Report{}, world.Excesses(func(*v1.Pod) bool { return true })
	for _, node := range world.Nodes {
		if wanted.Matches(labels.Set(node.Labels)) {
			row := Describe(node, projections[node.Name], poolLabel, world.TakenAt)
			row.OverRequests = excesses[node.Name][:min(len(excesses[node.Name]), mostExcesses)]
			report.Nodes = append(report.Nodes, row)
		}
	}
	if len(report.Nodes) == 0 {
		return nil, fmt.Errorf("no node has the labels %s", wanted)
	}
	slices.SortStableFunc(report.Nodes, func(a, b Node) int { return cmp.Compare(b.share(b.ProjectedBytes), a.share(a.ProjectedBytes)) })
	return report, nil
}

// Describe gives all but OverRequests.
func Describe(node *v1.Node, p nodecache.NodeFigures, poolLabel string, now time.Time) Node {
	const memory, cpu = cshim.Memory, cshim.CPU
	nowMs := now.UnixMilli()
	row := Node{
		Name: node.Name, Pool: podinfo.PoolLabel(node, poolLabel),
		AllocatableBytes: p.Allocatable[memory], RequestedBytes: p.Requested[memory], UsedBytes: p.Used[memory], ProjectedBytes: p.Projected[memory],
		PeakBytes: p.Peak[memory], LinePercent: float64(p.CeilingBp[memory]) / 100, Fresh: p.Fresh.On(),
		CPU:          CPU{p.Allocatable[cpu], p.Requested[cpu], p.Used[cpu], p.Projected[cpu], p.Peak[cpu], float64(p.CeilingBp[cpu]) / 100},
		allowedBytes: cshim.MostAllowed(p.Allocatable[memory], p.Requested[memory], p.CeilingBp[memory]),
	}
	if p.Usage.AtMs > 0 {
		row.SampleAgeSeconds = new(max(nowMs-p.Usage.AtMs, 0) / 1000)
	}
	return row
}

func (n *Node) share(bytes int64) float64 {
	return float64(bytes) / float64(max(n.AllocatableBytes, 1))
}

// LineBytes is where the line lies.
func (n *Node) LineBytes() int64 { return int64(float64(n.AllocatableBytes) * n.LinePercent / 100) }

// OverTheLine goes by a fresh figure of what the node uses, as moves do.
func (n *Node) OverTheLine() bool {
	return n.Fresh && n.LinePercent > 0 && n.UsedBytes > n.allowedBytes
}

// ProjectedOverTheLine says whether the node will be over once its pods reach their estimates.
func (n *Node) ProjectedOverTheLine() bool {
	return n.LinePercent > 0 && n.ProjectedBytes > n.allowedBytes
}
