package capacity

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"time"

	"plimsoll.dev/plimsoll/internal/kubectl/screen"
)

// mostOnPage is how many rows of a list are shown before it is unfolded.
const mostOnPage = 12

//go:embed page.html
var pageText string

// Source says where a page's figures came from.
type Source struct {
	TakenAt       time.Time
	Configuration string
	Notes         []string
}

type page struct {
	*Report
	Source
	Measured                      bool
	Headline, Records, StepsTitle string
	Cases                         []pageCase
	Over, Under, CPUOnly          pageList[Workload]
	Holders                       pageList[Holder]
	Risks                         pageList[RiskNode]
	NotResized, Reasons           []string
	Columns                       []column
}

// pageCase is the cluster now, or under one of the plans.
type pageCase struct {
	Title, Detail, Cost, Saving string
	Nodes, Spot, Most           int64
}

// pageList shows its first rows. The reader can unfold the others.
type pageList[Row any] struct{ First, Others pageRows[Row] }

type pageRows[Row any] struct {
	Rows  []Row
	Most  int64 // the amount at which a bar is full
	OfCPU bool  // the bars
}

func listOf[Row any](rows []Row, longestBar func(*Row) int64) pageList[Row] {
	part := func(rows []Row) (p pageRows[Row]) {
		for i := range rows {
			p.Most = max(p.Most, longestBar(&rows[i]))
		}
		p.Rows = rows
		return p
	}
	first := min(len(rows), mostOnPage)
	return pageList[Row]{part(rows[:first]), part(rows[first:])}
}

// column is one of the histogram of nodes by peak, in the chart's own units.
type column struct {
	Label                string
	Nodes, AtRisk        int
	X, Top, RiskTop      float64
	Height, HeightAtRisk float64
}

// WritePage writes the report as one HTML page that needs no script and fetches nothing.
func (r *Report) WritePage(out io.Writer, source Source) error {
	layout, err := template.New("page").Funcs(template.FuncMap{
		// The template escapes markup. Clean also spells out what would reorder or hide the text around a name.
		"text": screen.Clean, "size": size, "percent": screen.Percent, "width": barWidth, "count": screen.Count,
		"cores": cores, "spot": func(t Totals) string { return spotShare(&t) }, "cause": (*RiskNode).cause,
		"toWrite": (*Workload).toWrite, "cpuToWrite": (*Workload).cpuToWrite, "change": (*Workload).change, "gain": r.gain, "toPaste": (*Step).toPaste,
	}).Parse(pageText)
	if err != nil {
		return err
	}
	const mostNames = 3
	memory := func(w *Workload) int64 { return max(w.RequestedBytes, w.PeakBytes) }
	cpuOnly := listOf(r.Workloads.CPUOnly, func(w *Workload) int64 { return max(w.CPU.RequestedMillis, w.CPU.PeakMillis) })
	cpuOnly.First.OfCPU, cpuOnly.Others.OfCPU = true, true
	return layout.Execute(out, &page{
		Report: r, Source: source, Measured: r.isMeasured(), Headline: r.headline(), Records: r.History.sentence(), StepsTitle: r.stepsTitle(), Cases: r.cases(),
		Over: listOf(r.Workloads.OverRequests, memory), Under: listOf(r.Workloads.UnderRequests, memory), CPUOnly: cpuOnly,
		Holders:    listOf(r.IdleRoom.Holders, func(h *Holder) int64 { return max(h.RequestedBytes, h.PeakBytes) }),
		Risks:      listOf(r.NodesAtRisk, func(*RiskNode) int64 { return 0 }),
		NotResized: r.leftAlone(mostNames), Reasons: r.last.reasons(mostNames), Columns: r.histogram(),
	})
}

func barWidth(part, whole int64) string {
	return fmt.Sprintf("%.1f%%", 100*min(float64(part)/float64(max(whole, 1)), 1))
}

func (r *Report) cases() []pageCase {
	moving := func(o *Outcome) string { return screen.Count(o.MovedPods, "pod") + " to move" }
	cases := []pageCase{
		{Title: "Now", Detail: screen.Count(r.Pods, "pod")},
		{Title: "Needed", Detail: moving(&r.Plan)},
		{Title: "Needed if resized", Detail: moving(&r.PlanIfResized)},
	}
	inOrder := func(c Counts) []int { return []int{c.Now, c.Needed, c.NeededIfResized} }
	nodes, spot := inOrder(r.Nodes), inOrder(r.SpotNodes)
	for i := range cases {
		c := &cases[i]
		c.Nodes, c.Spot, c.Most = int64(nodes[i]), int64(spot[i]), int64(slices.Max(nodes))
		if cost := r.Cost; cost != nil {
			amount := []float64{cost.Now, cost.Needed, cost.NeededIfResized}[i]
			c.Cost, c.Saving = cost.money(amount), r.saving(amount)
		}
	}
	if !r.isMeasured() {
		cases[1].Title = "By requests alone"
		return cases[:2]
	}
	return cases
}

// histogram has a column for each tenth of a node's memory, and one for more than all of it.
func (r *Report) histogram() []column {
	const tenths, pitch, floor, tallest = 10, 80, 140, 115
	columns, most := make([]column, tenths+1), 1
	for _, n := range r.measuredNodes {
		i := tenths
		if share := n.peakShare(); share <= 1 {
			i = min(int(share*tenths), tenths-1)
		}
		if columns[i].Nodes++; riskOf(&n.NodeFigures) != "" {
			columns[i].AtRisk++
		}
		most = max(most, columns[i].Nodes)
	}
	for i := range columns {
		c := &columns[i]
		c.Label, c.X = fmt.Sprintf("%d–%d%%", 10*i, 10*i+10), float64(i*pitch)
		c.Height, c.HeightAtRisk = float64(tallest*c.Nodes)/float64(most), float64(tallest*c.AtRisk)/float64(most)
		c.Top, c.RiskTop = floor-c.Height, floor-c.HeightAtRisk
	}
	columns[tenths].Label = "over 100%"
	return columns
}
