package simulate

import (
	"cmp"
	"math"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/kubectl/rules"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
	"plimsoll.dev/plimsoll/internal/nodecache"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// Report is the outcome of `simulate`.
type Report struct {
	Loss      *Loss      `json:"lost,omitempty"`
	Workloads []Workload `json:"workloads"`
	Total     Total      `json:"total"`
}

// Total adds up the workloads.
type Total struct {
	Pods            int `json:"pods"`
	StockPending    int `json:"stockPending"`
	PlimsollPending int `json:"plimsollPending"`
	// Pending counts each workload under the scheduler that its pods go to.
	Pending int `json:"pending"`
}

func (r *Report) addUp() {
	for i := range r.Workloads {
		w := &r.Workloads[i]
		r.Total.Pods += w.Pods
		r.Total.StockPending += w.Stock.Pending
		r.Total.PlimsollPending += w.Plimsoll.Pending
		if w.byPlimsoll {
			r.Total.Pending += w.Plimsoll.Pending
		} else {
			r.Total.Pending += w.Stock.Pending
		}
	}
}

// Workload is where one workload's new pods would go.
type Workload struct {
	workload.ID
	Pods      int          `json:"pods"`
	Displaced bool         `json:"displaced,omitempty"` // they replace pods of a lost pool
	Replaces  int          `json:"replaces,omitempty"`  // how many run under this name now
	PoolLabel string       `json:"poolLabel,omitempty"`
	Rules     []rules.Rule `json:"rules,omitempty"`
	Stock     Outcome      `json:"stock"`
	Plimsoll  Outcome      `json:"plimsoll"`

	byPlimsoll bool
}

// Outcome counts pods under one scheduler.
type Outcome struct {
	Nodes   map[string]int `json:"nodes"`
	Pools   map[string]int `json:"pools"`
	Pending int            `json:"pending"`
	Why     string         `json:"why,omitempty"` // for the first that is Pending

	// These are what each of its nodes is projected to use once every workload is placed.
	MemoryPercent map[string]float64 `json:"memoryPercent"`
	CPUPercent    map[string]float64 `json:"cpuPercent"`

	poolOf  map[string]string
	figures map[string]nodecache.NodeFigures
}

func (s *side) outcome(b *batch, poolLabel string, figures map[string]nodecache.NodeFigures) Outcome {
	o := Outcome{
		Nodes: map[string]int{}, Pools: map[string]int{}, MemoryPercent: map[string]float64{}, CPUPercent: map[string]float64{},
		poolOf: map[string]string{}, figures: figures,
	}
	for _, pod := range b.pods {
		node := s.nodes[pod]
		if node == "" {
			o.Pending, o.Why = o.Pending+1, cmp.Or(o.Why, s.refusals[pod])
			continue
		}
		o.poolOf[node] = cmp.Or(podinfo.PoolLabel(s.world.Node(node), poolLabel), "<none>")
		o.MemoryPercent[node], o.CPUPercent[node] = o.percent(node, cshim.Memory), o.percent(node, cshim.CPU)
		o.Nodes[node]++
		o.Pools[o.poolOf[node]]++
	}
	return o
}

func (o *Outcome) percent(node string, r cshim.Resource) float64 {
	figures := o.figures[node]
	return math.Round(1000*float64(figures.Projected[r])/float64(max(figures.Allocatable[r], 1))) / 10
}
