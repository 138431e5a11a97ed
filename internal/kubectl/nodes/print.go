package nodes

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"plimsoll.dev/plimsoll/internal/kubectl/screen"
)

// Print draws a bar for each node.
func (r *Report) Print(s *screen.Screen) {
	var rows []screen.Row
	for i := range r.Nodes {
		rows = append(rows, r.Nodes[i].row(s.Wide))
	}
	s.Table([]string{"NODE", "POOL", "MEMORY", "SIZE", "REQUESTED", "USED", "PROJECTED", "PEAK", "CPU", "SAMPLE", "MOST OVER REQUEST"}, rows)
	s.Blank()
	s.Say("# used and requested  ! used, not requested  - requested, not used  + to come  | the line")
	s.Say("CPU is requested/used/peak.")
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
		n.Name, cmp.Or(n.Pool, "<none>"), n.bar(), size, amount(n.RequestedBytes), used, amount(n.ProjectedBytes), amount(n.PeakBytes),
		n.cpu(wide), age, strings.Join(over, ", "),
	}}
	if n.OverTheLine() {
		row.Colour = screen.Red
	}
	return row
}

func (n *Node) cpu(wide bool) string {
	share := func(millis int64) string { return screen.Percent(millis, n.CPU.AllocatableMillis) }
	used := "-"
	if n.SampleAgeSeconds != nil {
		used = share(n.CPU.UsedMillis)
	}
	text := share(n.CPU.RequestedMillis) + "/" + used + "/" + share(n.CPU.PeakMillis)
	if wide {
		text += " of " + screen.Cores(n.CPU.AllocatableMillis)
	}
	return text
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
