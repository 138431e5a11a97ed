package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// Node is what became of one node. Its amounts are of memory and CPU, with the pod on it.
type Node struct {
	Name              string `json:"name"`
	Pool              string `json:"pool"`
	Rule              string `json:"rule"`
	Verdict           string `json:"verdict"`
	AllocatableBytes  int64  `json:"allocatableBytes"`
	RequestedBytes    int64  `json:"requestedBytes"`
	ProjectedBytes    int64  `json:"projectedBytes"`
	AllocatableMillis int64  `json:"allocatableMillis"`
	RequestedMillis   int64  `json:"requestedMillis"`
	ProjectedMillis   int64  `json:"projectedMillis"`
	Score             *int64 `json:"score,omitempty"`
	StockScore        *int64 `json:"stockScore,omitempty"`
	StockRefuses      bool   `json:"stockRefuses,omitempty"`

	reason string // the verdict, without the figures that set like nodes apart
}

func (c *comparison) row(node string) Node {
	row := Node{Name: node, StockRefuses: c.stock.refused[node] != nil, Score: c.plimsoll.total(node), StockScore: c.stock.total(node)}
	row.Rule, row.reason = c.verdict(node)
	row.Verdict = cmp.Or(c.shortfall(node), row.reason)
	row.RequestedBytes, row.ProjectedBytes, row.AllocatableBytes = c.withPod(node, cshim.Memory)
	row.RequestedMillis, row.ProjectedMillis, row.AllocatableMillis = c.withPod(node, cshim.CPU)
	return row
}

func (e *explainer) addNodes(c *comparison) {
	poolLabel := workload.PoolLabel(c.pod, e.World.Rules().Of(c.pod).Rules, e.World.Nodes)
	for _, node := range e.World.Nodes {
		row := c.row(node.Name)
		row.Pool = podinfo.PoolLabel(node, poolLabel)
		e.Nodes = append(e.Nodes, row)
	}
	slices.SortStableFunc(e.Nodes, compareNodes)
}

// compareNodes puts first the nodes that came nearest.
func compareNodes(a, b Node) int {
	distance := func(n Node) uint { return uint(slices.Index(rulesByRank, n.Rule)) } // a stock filter's -1 is the furthest
	heat := func(n Node) float64 { return float64(n.ProjectedBytes) / float64(max(n.AllocatableBytes, 1)) }
	return cmp.Or(cmp.Compare(distance(a), distance(b)), cmp.Compare(a.Rule, b.Rule),
		cmp.Compare(ptr.Deref(b.Score, 0), ptr.Deref(a.Score, 0)), cmp.Compare(heat(a), heat(b)))
}

// countReasons counts nodes by why they lost, the commonest reason first.
func countReasons(nodes []Node) string {
	return countBy(nodes, func(n Node) string { return screen.Clip(n.reason, 80) }, func(reason string, count int) string {
		return fmt.Sprintf("%s (%s)", reason, screen.Count(count, "node"))
	})
}

func countBy(nodes []Node, key func(Node) string, word func(string, int) string) string {
	const most = 3
	counts := map[string]int{}
	for _, node := range nodes {
		counts[key(node)]++
	}
	keys := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
	var parts []string
	rest := len(nodes)
	for _, key := range keys[:min(len(keys), most)] {
		parts, rest = append(parts, word(key, counts[key])), rest-counts[key]
	}
	if rest > 0 {
		parts = append(parts, word("other reasons", rest))
	}
	return strings.Join(parts, "; ")
}

// pick chooses the rows to show: the nodes that the sentences name, then the nearest of each rule in turn.
func (r *Report) pick(room int) (shown, hidden []Node) {
	turns, seen := make([]int, len(r.Nodes)), map[string]int{}
	for i, node := range r.Nodes {
		if seen[node.Rule]++; !slices.Contains([]string{r.Node, r.Choice, r.StockChoice}, node.Name) {
			turns[i] = seen[node.Rule]*len(r.Nodes) + i
		}
	}
	last := slices.Sorted(slices.Values(turns))[min(room, len(turns))-1]
	for i, node := range r.Nodes {
		if turns[i] <= last {
			shown = append(shown, node)
		} else {
			hidden = append(hidden, node)
		}
	}
	return shown, hidden
}

func (r *Report) printNodes(s *screen.Screen) {
	const fewest, frame = 3, 2 // a blank line and the header
	room := max(s.Room()-frame, fewest)
	if s.Wide {
		room = len(r.Nodes)
	} else if room < len(r.Nodes) {
		room = max(room-2, fewest) // for the count of the rest
	}
	shown, hidden := r.pick(room)
	var rows []screen.Row
	for i := range shown {
		rows = append(rows, r.cells(&shown[i], s.Wide))
	}
	s.Blank()
	s.Table([]string{"NODE", "POOL", "REQUESTED", "PROJECTED", "CPU", "STOCK", "PLIMSOLL"}, rows)
	if len(hidden) > 0 {
		rules := countBy(hidden, func(n Node) string { return n.Rule }, func(rule string, count int) string { return fmt.Sprintf("%d for %s", count, rule) })
		s.Say(fmt.Sprintf("-o wide lists the rest: %s.", rules))
	}
}

func (r *Report) cells(n *Node, wide bool) screen.Row {
	stock, verdict := "fits", n.Verdict
	if n.StockRefuses {
		stock = "no"
	} else if n.StockScore != nil {
		stock = strconv.FormatInt(*n.StockScore, 10)
	}
	if !wide {
		verdict = screen.Clip(verdict, 60)
	}
	row := screen.Row{Cells: []string{
		n.Name + when(n.Name == r.Node, " (here)"), cmp.Or(n.Pool, "<none>"),
		screen.Percent(n.RequestedBytes, n.AllocatableBytes), screen.Percent(n.ProjectedBytes, n.AllocatableBytes),
		screen.Percent(n.ProjectedMillis, n.AllocatableMillis), stock, verdict,
	}}
	switch n.Rule {
	case chosen, tied:
		row.Colour = screen.Green
	case memoryLine, cpuLine:
		row.Colour = screen.Red
	}
	return row
}
