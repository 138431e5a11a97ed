// Package capacity answers "what would this save, and what is at risk?" for `report`.
package capacity

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/trial"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// noPool is the pool of the nodes that lack the label.
const noPool = "<none>"

// Question is what to report on.
type Question struct {
	PoolLabel string
	Prices    Prices
	Progress  func(string) // is told what is being worked on
}

// Report is the outcome of `report`.
type Report struct {
	Totals
	Cost          *Cost      `json:"cost,omitempty"`
	Pools         []Pool     `json:"pools"`
	Plan          Outcome    `json:"plan"`
	PlanIfResized Outcome    `json:"planIfResized"`
	MarginPercent int        `json:"marginPercent"`
	Workloads     Workloads  `json:"workloads"`
	NodesAtRisk   []RiskNode `json:"nodesAtRisk"`
	History       History    `json:"history"`

	measuredNodes []*node
}

// History says what the figures rest on.
type History struct {
	// Since is when the scheduler began to keep peaks. Without it, a peak is one sample.
	Since         *time.Time `json:"since,omitempty"`
	Seconds       int64      `json:"seconds"`
	MeasuredNodes int        `json:"measuredNodes"`
	MeasuredPods  int        `json:"measuredPods"`
}

// RiskNode is a node whose memory is over its line, or would be with its pods at their peaks.
type RiskNode struct {
	Name        string  `json:"name"`
	Pool        string  `json:"pool"`
	Risk        string  `json:"risk"`
	Memory      Memory  `json:"memory"`
	LinePercent float64 `json:"linePercent"` // 0 if it is off
	// Pod is the one whose peak is furthest over its request, as namespace/name.
	Pod          string `json:"pod,omitempty"`
	PodOverBytes int64  `json:"podOverBytes,omitempty"`
}

var riskNames = map[cshim.Risk]string{cshim.PeakOverLine: "PeakOverLine", cshim.PeakOverAllocatable: "PeakOverAllocatable"}

// Run places the cluster's pods twice: with their requests as they are, and resized.
func Run(ctx context.Context, world *trial.World, q Question) (*Report, error) {
	if err := check(world, q); err != nil {
		return nil, err
	}
	q.Progress("Working out the peaks")
	in, err := takeInventory(ctx, world, q.PoolLabel)
	if err != nil {
		return nil, err
	}
	r := &Report{MarginPercent: cshim.MemoryMarginPercent, Workloads: in.sizeRequests(), NodesAtRisk: nodesAtRisk(in), History: historyOf(in)}
	set := &filterSet{world: world, byName: map[string]*filters{}}
	asIs, err := makePlan(ctx, in, set, false, func(step string) { q.Progress("Placing the pods as they are: " + step) })
	if err != nil {
		return nil, err
	}
	resized := asIs
	if slices.ContainsFunc(in.pods, func(p *pod) bool { return p.resized > 0 }) {
		if resized, err = makePlan(ctx, in, set, true, func(step string) { q.Progress("Placing the pods resized: " + step) }); err != nil {
			return nil, err
		}
	}
	r.Plan, r.PlanIfResized = asIs.outcome(), resized.outcome()
	r.Totals, r.Pools = addUp(in, asIs, resized)
	r.Cost = q.Prices.costOf(r.Pools)
	r.measuredNodes = slices.DeleteFunc(slices.Clone(in.nodes), func(n *node) bool { return !n.measured })
	world.Note(r.caveats(in)...)
	return r, nil
}

func check(world *trial.World, q Question) error {
	if err := world.NeedNodes(); err != nil {
		return err
	}
	if world.Lacks("pods") || slices.Contains(world.Partial, "pods") {
		return errors.New("this needs the pods of every namespace, which could not be listed: without them, nodes would look spare that are not")
	}
	pools := sets.New[string]()
	for _, node := range world.Nodes {
		pools.Insert(cmp.Or(podinfo.PoolLabel(node, q.PoolLabel), noPool))
	}
	if err := world.NeedPoolLabel(q.PoolLabel); err != nil {
		return err
	}
	return q.Prices.check(slices.Sorted(maps.Keys(pools)))
}

func historyOf(in *inventory) (h History) {
	for _, n := range in.nodes {
		if n.measured {
			h.MeasuredNodes++
		}
	}
	for _, p := range in.pods {
		if p.measured {
			h.MeasuredPods++
		}
	}
	if in.records == nil {
		return h
	}
	if since := in.records.Since().UTC(); since.Before(in.world.TakenAt) {
		h.Since = &since
		h.Seconds = int64(min(in.world.TakenAt.Sub(since), in.world.Setup.For("").Args.History.Period).Seconds())
	}
	return h
}

func nodesAtRisk(in *inventory) []RiskNode {
	nodes := slices.DeleteFunc(slices.Clone(in.nodes), func(n *node) bool { return !n.measured || riskNames[n.load.Risk()] == "" })
	slices.SortStableFunc(nodes, func(a, b *node) int { return cmp.Compare(b.peakShare(), a.peakShare()) })
	rows := []RiskNode{}
	for _, n := range nodes {
		row := RiskNode{Name: n.Name, Pool: n.pool, Risk: riskNames[n.load.Risk()], LinePercent: float64(n.load.CeilingBp[cshim.Memory]) / 100}
		row.Memory.add(n)
		for _, p := range n.pods {
			if over := p.load.Peak[cshim.Memory] - p.load.Request[cshim.Memory]; over > row.PodOverBytes {
				row.Pod, row.PodOverBytes = p.Namespace+"/"+p.Name, over
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func (n *node) peakShare() float64 {
	return float64(n.load.Peak[cshim.Memory]) / float64(max(n.load.Allocatable[cshim.Memory], 1))
}

// caveats are what the counts leave out, in this cluster.
func (r *Report) caveats(in *inventory) (notes []string) {
	note := func(applies bool, format string, values ...any) {
		if applies {
			notes = append(notes, fmt.Sprintf(format, values...))
		}
	}
	unmeasured := r.Nodes.Now - r.History.MeasuredNodes
	note(in.measured && unmeasured > 0, "With no fresh usage figure, and so left as found: %s.", screen.Count(unmeasured, "node"))
	note(len(r.Plan.Unplaced) > 0, "Pending and not counted, since no node like the cluster's would do: %s.", screen.List(r.Plan.Unplaced, 3))
	var others []string
	for _, p := range in.notPlaced {
		others = append(others, p.Namespace+"/"+p.Name)
	}
	note(len(others) > 0, "Pending and not counted, for a gate, a DaemonSet, another scheduler or claims that cannot be checked: %s.", screen.List(others, 3))
	note(len(r.Plan.StillAtRisk) > 0, "No move would take %s out of risk.", screen.List(r.Plan.StillAtRisk, 3))
	onlyResized := sets.List(sets.New(r.PlanIfResized.StillAtRisk...).Delete(r.Plan.StillAtRisk...))
	note(len(onlyResized) > 0, "If resized, the pods that must stay on %s would need a larger node.", screen.List(onlyResized, 3))
	unplaced := sets.List(sets.New(r.PlanIfResized.Unplaced...).Delete(r.Plan.Unplaced...))
	note(len(unplaced) > 0, "If resized, no node would take %s.", screen.List(unplaced, 3))
	note(r.Plan.CutShort || r.PlanIfResized.CutShort, "The search stopped at its limit of work, so it may have missed nodes that could go.")
	if r.Cost != nil {
		note(len(r.Cost.UnpricedPools) > 0, "The cost leaves out %s, for want of a price. Pods may have moved there, so no saving is given.", screen.List(r.Cost.UnpricedPools, 4))
	}
	return notes
}
