package capacity

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// Totals are sums over some nodes.
type Totals struct {
	Nodes       Counts  `json:"nodes"`
	SpotNodes   Counts  `json:"spotNodes"`
	SpotPercent float64 `json:"spotPercent"` // of the nodes, now
	Pods        int     `json:"pods"`
	Memory      Memory  `json:"memory"`
	CPU         CPU     `json:"cpu"`
}

// Pool is the nodes with one value of the pool label.
type Pool struct {
	Name string `json:"name"`
	Totals
	Price *float64 `json:"price,omitempty"`
}

// Counts are numbers of nodes.
type Counts struct {
	Now             int `json:"now"`
	Needed          int `json:"needed"`
	NeededIfResized int `json:"neededIfResized"`
}

// Memory is summed over nodes. One with no usage figure counts at its pods' estimates.
type Memory struct {
	AllocatableBytes int64 `json:"allocatableBytes"`
	RequestedBytes   int64 `json:"requestedBytes"`
	UsedBytes        int64 `json:"usedBytes"`
	PeakBytes        int64 `json:"peakBytes"`
}

// CPU is summed like Memory.
type CPU struct {
	AllocatableMillis int64 `json:"allocatableMillis"`
	RequestedMillis   int64 `json:"requestedMillis"`
	UsedMillis        int64 `json:"usedMillis"`
	PeakMillis        int64 `json:"peakMillis"`
}

// accumulate saturates, since a node may claim any size.
func accumulate(sum *int64, amount int64) { *sum += min(max(amount, 0), math.MaxInt64-*sum) }

func (n *node) usedOr(estimate int64, r cshim.Resource) int64 {
	if n.measured() {
		return n.Used[r]
	}
	return estimate
}

func (m *Memory) add(n *node) {
	accumulate(&m.AllocatableBytes, n.Allocatable[cshim.Memory])
	accumulate(&m.RequestedBytes, n.Requested[cshim.Memory])
	accumulate(&m.UsedBytes, n.usedOr(n.Highest, cshim.Memory))
	accumulate(&m.PeakBytes, n.Highest)
}

func (c *CPU) add(n *node) {
	accumulate(&c.AllocatableMillis, n.Allocatable[cshim.CPU])
	accumulate(&c.RequestedMillis, n.Requested[cshim.CPU])
	accumulate(&c.UsedMillis, n.usedOr(n.Projected[cshim.CPU], cshim.CPU))
	accumulate(&c.PeakMillis, n.Peak[cshim.CPU])
}

// addUp returns the cluster's totals, and the pools, the largest first.
func (f *forecast) addUp() (all Totals, pools []Pool) {
	byName := map[string]*Totals{}
	count := func(n *node, field func(*Counts) *int) {
		for _, t := range []*Totals{&all, byName[n.pool]} {
			*field(&t.Nodes)++
			if podinfo.CapacityType(n.Object) == podinfo.Spot {
				*field(&t.SpotNodes)++
			}
			t.SpotPercent = math.Round(1000*float64(t.SpotNodes.Now)/float64(t.Nodes.Now)) / 10
		}
	}
	for _, n := range f.nodes {
		byName[n.pool] = cmp.Or(byName[n.pool], &Totals{})
		count(n, func(c *Counts) *int { return &c.Now })
		for _, t := range []*Totals{&all, byName[n.pool]} {
			t.Pods += len(n.pods)
			t.Memory.add(n)
			t.CPU.add(n)
		}
	}
	for _, n := range f.packed.needed {
		count(n, func(c *Counts) *int { return &c.Needed })
	}
	for _, n := range f.resized.needed {
		count(n, func(c *Counts) *int { return &c.NeededIfResized })
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		pools = append(pools, Pool{Name: name, Totals: *byName[name]})
	}
	slices.SortStableFunc(pools, func(a, b Pool) int { return cmp.Compare(b.Nodes.Now, a.Nodes.Now) })
	return all, pools
}
