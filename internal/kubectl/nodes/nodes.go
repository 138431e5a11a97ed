// Package nodes shows how full each node is, by requests and in truth.
package nodes

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/trial"
	"plimsoll.dev/plimsoll/internal/nodecache"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// Report is the outcome of `nodes`, the fullest first.
type Report struct {
	Nodes []Node `json:"nodes"`
}

// Node is one node's memory.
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
}

// Survey reports on the nodes that match a selector.
func Survey(ctx context.Context, world *trial.World, wanted labels.Selector, poolLabel string) (*Report, error) {
	const mostExcesses = 3
	if err := world.NeedNodes(); err != nil {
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
			row := describe(projections[node.Name], world.TakenAt.UnixMilli())
			row.Name, row.Pool = node.Name, podinfo.PoolLabel(node, poolLabel)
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

func describe(p nodecache.NodeFigures, nowMs int64) Node {
	const memory = cshim.Memory
	row := Node{
		AllocatableBytes: p.Allocatable[memory], RequestedBytes: p.Requested[memory], UsedBytes: p.Used[memory], ProjectedBytes: p.Projected[memory],
		PeakBytes: p.Peak, LinePercent: float64(p.CeilingBp[memory]) / 100, Fresh: p.Fresh.On(),
	}
	if p.Usage.AtMs > 0 {
		row.SampleAgeSeconds = new(max(nowMs-p.Usage.AtMs, 0) / 1000)
	}
	return row
}

func (n *Node) share(bytes int64) float64 {
	return float64(bytes) / float64(max(n.AllocatableBytes, 1))
}

// Print draws a bar for each node.
func (r *Report) Print(s *screen.Screen) {
	var rows []screen.Row
	for i := range r.Nodes {
		rows = append(rows, r.Nodes[i].row(s.Wide))
	}
	s.Table([]string{"NODE", "POOL", "MEMORY", "SIZE", "REQUESTED", "USED", "PROJECTED", "PEAK", "SAMPLE", "MOST OVER REQUEST"}, rows)
	s.Blank()
	s.Say("# used and requested  ! used, not requested  - requested, not used  + to come  | the line")
}

func (n *Node) row(wide bool) screen.Row {
	amount := func(bytes int64) string {
		if wide {
			return screen.Bytes(bytes) + " " + screen.Percent(bytes, n.AllocatableBytes)
		}
		return screen.Percent(bytes, n.AllocatableBytes)
	}
	size, used, age, excesses := "", "-", "none", n.OverRequests
	if n.SampleAgeSeconds != nil {
		used, age = amount(n.UsedBytes), screen.Span(time.Duration(*n.SampleAgeSeconds)*time.Second)
		if !n.Fresh {
			age += ", stale"
		}
	}
	var over []string
	if wide {
		size = screen.Bytes(n.AllocatableBytes)
	} else {
		excesses = excesses[:min(len(excesses), 2)]
	}
	for _, e := range excesses {
		name := e.Name
		if wide {
			name = e.Namespace + "/" + name
		}
		over = append(over, fmt.Sprintf("%s +%s", name, screen.Bytes(e.Bytes())))
	}
	row := screen.Row{Cells: []string{
		n.Name, cmp.Or(n.Pool, "<none>"), n.bar(), size, amount(n.RequestedBytes), used, amount(n.ProjectedBytes), amount(n.PeakBytes), age, strings.Join(over, ", "),
	}}
	if n.LinePercent > 0 && 100*n.share(n.ProjectedBytes) > n.LinePercent {
		row.Colour = screen.Red
	}
	return row
}

func (n *Node) bar() string {
	const cells = 20
	reach := func(share float64) int { return int(math.Round(cells * min(share, 1))) }
	requested, used, projected := reach(n.share(n.RequestedBytes)), reach(n.share(n.UsedBytes)), reach(n.share(n.ProjectedBytes))
	bar := []byte(strings.Repeat(" ", cells))
	for i := range bar {
		switch {
		case i < min(used, requested):
			bar[i] = '#'
		case i < used:
			bar[i] = '!'
		case i < projected:
			bar[i] = '+'
		case i < requested:
			bar[i] = '-'
		}
	}
	if n.LinePercent > 0 {
		bar = slices.Insert(bar, reach(n.LinePercent/100), '|')
	}
	return "[" + string(bar) + "]"
}
