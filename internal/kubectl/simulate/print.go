package simulate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/kubectl/rules"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
)

// Print shows a few workloads node by node, and more than that as one line each.
func (r *Report) Print(s *screen.Screen) {
	const mostInFull = 4
	if r.Loss != nil {
		r.Loss.print(s, len(r.Workloads) > 0)
	}
	if len(r.Workloads) > mostInFull && !s.Wide {
		r.printInBrief(s)
	} else {
		for i := range r.Workloads {
			if i > 0 || r.Loss != nil {
				s.Blank()
			}
			r.Workloads[i].print(s)
		}
	}
	if len(r.Workloads) > 1 || len(r.Workloads) == 1 && r.Loss != nil {
		s.Blank()
		s.Hang(screen.Bold, "", fmt.Sprintf("In all, %s of %s. The stock scheduler leaves %d Pending, and Plimsoll %d.",
			screen.Count(r.Total.Pods, "new pod"), screen.Count(len(r.Workloads), "workload"), r.Total.StockPending, r.Total.PlimsollPending))
	}
}

func (l *Loss) print(s *screen.Screen, anyToPlace bool) {
	text := fmt.Sprintf("Without %s, the cluster loses %s.", screen.List(l.Pools, 4), screen.Count(len(l.Nodes), "node"))
	if l.Namespace != "" {
		text += fmt.Sprintf(" Only the pods of namespace %s are shown.", l.Namespace)
	}
	if len(l.Pods) > 0 {
		text += fmt.Sprintf(" Nothing would replace %s.", screen.List(l.Pods, 3))
	}
	if !anyToPlace {
		text += " No pod has to move."
	}
	s.Say(text)
}

func (r *Report) printInBrief(s *screen.Screen) {
	var rows []screen.Row
	for i := range r.Workloads {
		w := &r.Workloads[i]
		row := screen.Row{Cells: []string{w.Namespace, w.String(), strconv.Itoa(w.Pods), w.Stock.summary(), w.Plimsoll.summary()}}
		if w.Stock.Pending+w.Plimsoll.Pending > 0 {
			row.Colour = screen.Red
		}
		rows = append(rows, row)
	}
	s.Table([]string{"NAMESPACE", "WORKLOAD", "PODS", "STOCK", "PLIMSOLL"}, rows)
	s.Say("-o wide shows the nodes, the rules, and why a pod would be Pending.")
}

func (w *Workload) print(s *screen.Screen) {
	const mostNodes = 12
	title := fmt.Sprintf("%s in %s: %s", w.ID, w.Namespace, screen.Count(w.Pods, "new pod"))
	if w.Displaced {
		title += ", for those lost"
	} else if w.Replaces > 0 {
		title += fmt.Sprintf(", rolled out over the %d that it has", w.Replaces)
	}
	s.Hang(screen.Bold, "", title)
	if len(w.Rules) > 0 {
		s.Hang(screen.Plain, "  Rules:    ", rules.Describe(w.Rules))
	}
	s.Hang(screen.Plain, "  Stock:    ", w.Stock.sentence())
	s.Hang(screen.Plain, "  Plimsoll: ", w.Plimsoll.sentence())

	nodes := sets.List(sets.KeySet(w.Stock.Nodes).Union(sets.KeySet(w.Plimsoll.Nodes)))
	if len(nodes) > mostNodes && !s.Wide {
		s.Say(fmt.Sprintf("-o wide lists the %d nodes.", len(nodes)))
	} else if len(nodes) > 0 {
		s.Blank()
		s.Table([]string{"NODE", "POOL", "STOCK", "MEMORY", "CPU", "PLIMSOLL", "MEMORY", "CPU"}, w.rows(nodes))
	}
}

func (w *Workload) rows(nodes []string) (rows []screen.Row) {
	for _, node := range nodes {
		cells := []string{node, cmp.Or(w.Stock.poolOf[node], w.Plimsoll.poolOf[node])}
		for _, o := range []*Outcome{&w.Stock, &w.Plimsoll} {
			cells = append(cells, strconv.Itoa(o.Nodes[node]), fmt.Sprintf("%.0f%%", o.percent(node, cshim.Memory)), fmt.Sprintf("%.0f%%", o.percent(node, cshim.CPU)))
		}
		rows = append(rows, screen.Row{Cells: cells})
	}
	return rows
}

func (o *Outcome) summary() string {
	pools := slices.SortedFunc(maps.Keys(o.Pools), func(a, b string) int { return cmp.Or(cmp.Compare(o.Pools[b], o.Pools[a]), cmp.Compare(a, b)) })
	var parts []string
	for _, pool := range pools[:min(len(pools), 6)] {
		parts = append(parts, fmt.Sprintf("%d %s", o.Pools[pool], pool))
	}
	if more := len(pools) - len(parts); more > 0 {
		parts = append(parts, screen.Count(more, "more pool"))
	}
	if o.Pending > 0 {
		parts = append(parts, fmt.Sprintf("%d Pending", o.Pending))
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}

func (o *Outcome) sentence() string {
	text := o.summary()
	if o.Pending > 0 {
		text += " (" + screen.Clip(o.Why, 300) + ")"
	}
	if len(o.Nodes) > 0 {
		text += fmt.Sprintf("; fullest node %.0f%%, busiest CPU %.0f%%", slices.Max(slices.Collect(maps.Values(o.MemoryPercent))), slices.Max(slices.Collect(maps.Values(o.CPUPercent))))
	}
	return text
}
