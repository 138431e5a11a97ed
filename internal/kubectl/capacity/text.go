package capacity

import (
	"fmt"
	"strconv"

	"plimsoll.dev/plimsoll/internal/kubectl/screen"
)

// mostRows bounds each list but that of the pools, unless the output is wide.
const mostRows = 5

// Print writes the report for a terminal.
func (r *Report) Print(s *screen.Screen) {
	s.Hang(screen.Bold, "", r.headline())
	if r.Cost != nil {
		s.Hang(screen.Plain, "Cost: ", r.costSentence())
	}
	s.Blank()
	r.printPools(s)
	printWorkloads(s, "OVER ITS REQUEST", r.Workloads.OverRequests)
	printWorkloads(s, "UNDER ITS REQUEST", r.Workloads.UnderRequests)
	r.printRisks(s)
	s.Blank()
	printReasons(s, "Needed:  ", &r.Plan)
	if s.Wide && r.isMeasured() {
		printReasons(s, "Resized: ", &r.PlanIfResized)
	}
	s.Hang(screen.Plain, "History: ", r.historySentence())
}

func (r *Report) printPools(s *screen.Screen) {
	row := func(name string, t *Totals) screen.Row {
		m, used, peak, resized := t.Memory, "", "", ""
		if r.isMeasured() {
			used, peak = screen.Percent(m.UsedBytes, m.AllocatableBytes), screen.Percent(m.PeakBytes, m.AllocatableBytes)
			resized = strconv.Itoa(t.Nodes.NeededIfResized)
		}
		return screen.Row{Cells: []string{
			name, strconv.Itoa(t.Nodes.Now), spotShare(t), size(m.AllocatableBytes), screen.Percent(m.RequestedBytes, m.AllocatableBytes), used, peak,
			screen.Percent(t.CPU.RequestedMillis, t.CPU.AllocatableMillis), strconv.Itoa(t.Nodes.Needed), resized,
		}}
	}
	var rows []screen.Row
	for i := range r.Pools {
		rows = append(rows, row(r.Pools[i].Name, &r.Pools[i].Totals))
	}
	if len(rows) > 1 {
		rows = append(rows, row("(all)", &r.Totals))
	}
	s.Table([]string{"POOL", "NODES", "SPOT", "MEMORY", "REQUESTED", "USED", "PEAK", "CPU REQUESTED", "NEEDED", "IF RESIZED"}, rows)
}

func spotShare(t *Totals) string { return screen.Percent(int64(t.SpotNodes.Now), int64(t.Nodes.Now)) }

func printWorkloads(s *screen.Screen, title string, workloads []Workload) {
	var rows []screen.Row
	for i := range workloads {
		w := &workloads[i]
		rows = append(rows, screen.Row{Cells: []string{w.String(), w.Namespace, strconv.Itoa(w.Pods), size(w.RequestedBytes), size(w.PeakBytes), w.toWrite(), w.change()}})
	}
	printSome(s, []string{title, "NAMESPACE", "PODS", "REQUEST", "PEAK", "WRITE", "IN ALL"}, rows)
}

func (r *Report) printRisks(s *screen.Screen) {
	var rows []screen.Row
	for i := range r.NodesAtRisk {
		n := &r.NodesAtRisk[i]
		share := func(bytes int64) string { return screen.Percent(bytes, n.Memory.AllocatableBytes) }
		rows = append(rows, screen.Row{Colour: screen.Red, Cells: []string{
			n.Name, n.Pool, share(n.Memory.RequestedBytes), share(n.Memory.UsedBytes), share(n.Memory.PeakBytes), n.cause(),
		}})
	}
	printSome(s, []string{"NODE AT RISK", "POOL", "REQUESTED", "USED", "PEAK", "MOST OVER REQUEST"}, rows)
	if len(rows) == 0 && r.isMeasured() {
		s.Blank()
		s.Say("No node is at risk.")
	}
}

func printSome(s *screen.Screen, header []string, rows []screen.Row) {
	if len(rows) == 0 {
		return
	}
	shown := len(rows)
	if !s.Wide {
		shown = min(shown, mostRows)
	}
	s.Blank()
	s.Table(header, rows[:shown])
	if shown < len(rows) {
		s.Hang(screen.Faint, "", fmt.Sprintf("-o wide lists %d more.", len(rows)-shown))
	}
}

func printReasons(s *screen.Screen, label string, o *Outcome) {
	mostNames := 1
	if s.Wide {
		mostNames = mostRows
	}
	indent := fmt.Sprintf("%*s", len(label), "")
	for _, line := range o.reasons(mostNames) {
		s.Hang(screen.Plain, label, line)
		label = indent
	}
	if s.Wide && len(o.SpareNodes) > 0 {
		s.Hang(screen.Plain, label, fmt.Sprintf("Moving %s frees %s.", screen.Count(o.MovedPods, "pod"), screen.List(o.SpareNodes, len(o.SpareNodes))))
	}
}
