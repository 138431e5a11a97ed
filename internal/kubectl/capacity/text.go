package capacity

import (
	"fmt"
	"strconv"
	"strings"

	"plimsoll.dev/plimsoll/internal/kubectl/screen"
)

// mostRows bounds each list of workloads or nodes, unless the output is wide.
const mostRows = 5

// Print writes the report for a terminal.
func (r *Report) Print(s *screen.Screen) {
	s.Hang(screen.Bold, "", r.headline())
	if r.Cost != nil {
		s.Hang(screen.Plain, "Cost: ", r.costSentence())
	}
	s.Hang(screen.Plain, "History: ", r.History.sentence())
	s.Blank()
	r.printPools(s)
	if r.askedBy {
		s.Blank()
		r.IdleRoom.print(s)
	}
	printWorkloads(s, "OVER ITS REQUEST", r.Workloads.OverRequests)
	printWorkloads(s, "UNDER ITS REQUEST", r.Workloads.UnderRequests)
	printWorkloads(s, "ONLY CPU IS OFF", r.Workloads.CPUOnly)
	mostNames := 1
	if s.Wide {
		mostNames = len(r.Workloads.LeftAlone)
	}
	for i, line := range r.leftAlone(mostNames) {
		if i == 0 {
			s.Blank()
		}
		s.Hang(screen.Plain, "Not resized: ", line)
	}
	r.printRisks(s)
	r.printSteps(s)
}

func (r *Report) printPools(s *screen.Screen) {
	row := func(name string, t *Totals) screen.Row {
		m, c := t.Memory, t.CPU
		measured := func(text string) string {
			if !r.isMeasured() {
				return ""
			}
			return text
		}
		return screen.Row{Cells: []string{
			name, strconv.Itoa(t.Nodes.Now), spotShare(t),
			size(m.AllocatableBytes), screen.Percent(m.RequestedBytes, m.AllocatableBytes),
			measured(screen.Percent(m.UsedBytes, m.AllocatableBytes)), measured(screen.Percent(m.PeakBytes, m.AllocatableBytes)),
			cores(c.AllocatableMillis), screen.Percent(c.RequestedMillis, c.AllocatableMillis),
			measured(screen.Percent(c.UsedMillis, c.AllocatableMillis)), measured(screen.Percent(c.PeakMillis, c.AllocatableMillis)),
			strconv.Itoa(t.Nodes.Needed), measured(strconv.Itoa(t.Nodes.NeededIfResized)),
		}}
	}
	var rows []screen.Row
	for i := range r.Pools {
		rows = append(rows, row(r.Pools[i].Name, &r.Pools[i].Totals))
	}
	if len(rows) > 1 {
		rows = append(rows, row("(all)", &r.Totals))
	}
	s.Table([]string{"POOL", "NODES", "SPOT", "MEMORY", "REQUESTED", "USED", "PEAK", "CPU", "REQUESTED", "USED", "PEAK", "NEEDED", "RESIZED"}, rows)
}

func spotShare(t *Totals) string { return screen.Percent(int64(t.SpotNodes.Now), int64(t.Nodes.Now)) }

func (room *IdleRoom) print(s *screen.Screen) {
	var rows []screen.Row
	all := room.idleBytes()
	for _, h := range room.Holders {
		cells := []string{h.Name, strconv.Itoa(h.Pods), size(h.RequestedBytes), "-", "-", "-", "-", cores(h.RequestedMillis), "-", "-", "-"}
		if h.MeasuredPods > 0 {
			copy(cells[3:], []string{size(h.UsedBytes), size(h.PeakBytes), size(h.IdleBytes), screen.Percent(h.IdleBytes, all)})
			copy(cells[8:], []string{cores(h.UsedMillis), cores(h.PeakMillis), cores(h.IdleMillis)})
		}
		rows = append(rows, screen.Row{Cells: cells})
	}
	s.Table([]string{strings.ToUpper(room.By), "PODS", "REQUESTED", "USED", "PEAK", "IDLE", "OF ALL IDLE", "CPU REQUESTED", "USED", "PEAK", "IDLE"}, rows)
}

func printWorkloads(s *screen.Screen, title string, workloads []Workload) {
	var rows []screen.Row
	for i := range workloads {
		w := &workloads[i]
		rows = append(rows, screen.Row{Cells: []string{
			w.String(), w.Namespace, strconv.Itoa(w.Pods), size(w.RequestedBytes), size(w.PeakBytes), w.toWrite(), w.change(),
			cores(w.CPU.RequestedMillis), cores(w.CPU.PeakMillis), w.cpuToWrite(),
		}})
	}
	printSome(s, []string{title, "NAMESPACE", "PODS", "MEMORY", "PEAK", "WRITE", "IN ALL", "CPU", "PEAK", "WRITE"}, rows)
}

func (r *Report) printRisks(s *screen.Screen) {
	var rows []screen.Row
	for i := range r.NodesAtRisk {
		n := &r.NodesAtRisk[i]
		share := func(bytes int64) string { return screen.Percent(bytes, n.Memory.AllocatableBytes) }
		rows = append(rows, screen.Row{Colour: screen.Red, Cells: []string{
			n.Name, n.Pool, share(n.Memory.RequestedBytes), share(n.Memory.UsedBytes), share(n.Memory.PeakBytes),
			screen.Percent(n.CPU.UsedMillis, n.CPU.AllocatableMillis), n.cause(),
		}})
	}
	printSome(s, []string{"NODE AT RISK", "POOL", "REQUESTED", "USED", "PEAK", "CPU USED", "MOST OVER REQUEST"}, rows)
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

func (r *Report) printSteps(s *screen.Screen) {
	const indent = "   "
	s.Blank()
	s.Hang(screen.Bold, "", r.stepsTitle())
	for i := range r.Steps {
		step := &r.Steps[i]
		s.Hang(screen.Bold, fmt.Sprintf("%d. ", i+1), strings.TrimSpace(step.Title+". "+r.gain(step)))
		s.Hang(screen.Plain, indent, step.Detail)
		if s.Wide && len(step.SpareNodes) > 0 {
			s.Hang(screen.Plain, indent+"Spare by then: ", screen.List(step.SpareNodes, len(step.SpareNodes))+".")
		}
		for _, line := range step.toPaste() {
			s.Verbatim(screen.Green, indent+"  "+line)
		}
	}
	s.Blank()
	s.Hang(screen.Bold, "", "What holds the rest")
	mostNames := 0
	if s.Wide {
		mostNames = mostRows
	}
	for _, line := range r.last.reasons(mostNames) {
		s.Hang(screen.Plain, "- ", line)
	}
}
