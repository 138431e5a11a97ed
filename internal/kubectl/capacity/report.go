// Package capacity answers "what would this save, what is at risk, and what is there to do?" for `report`.
// It has no planner and no sizing rule of its own: it runs the scheduler's.
package capacity

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/trial"
)

// unlabelled is the pool of the nodes that lack a label, and the holder of such pods.
const unlabelled = "<none>"

// Progress is told what is being worked on, and how far that has come. The whole is 0 if it is not known.
type Progress func(what string, done, whole int)

// Question is what to report on.
type Question struct {
	PoolLabel string
	By        string // empty if the user did not ask who holds the idle room
	Prices    Prices
	Progress  Progress
}

// Report is the outcome of `report`.
type Report struct {
	Totals
	Cost          *Cost      `json:"cost,omitempty"`
	Pools         []Pool     `json:"pools"`
	Plan          Outcome    `json:"plan"`
	PlanIfResized Outcome    `json:"planIfResized"`
	MarginPercent int        `json:"marginPercent"` // of memory
	Workloads     Workloads  `json:"workloads"`
	IdleRoom      *IdleRoom  `json:"idleRoom"`
	NodesAtRisk   []RiskNode `json:"nodesAtRisk"`
	History       History    `json:"history"`
	Steps         []Step     `json:"steps"`
	// Rest is what keeps the cluster's nodes after the last step.
	Rest []Kept `json:"rest"`

	last          Outcome
	askedBy       bool
	measuredNodes []*node
}

// History says what the figures rest on.
type History struct {
	// Since is when the scheduler began to keep peaks. Without it, a peak is one sample.
	Since         *time.Time `json:"since,omitempty"`
	Seconds       int64      `json:"seconds"`
	MeasuredNodes int        `json:"measuredNodes"`
	MeasuredPods  int        `json:"measuredPods"`

	pods        int
	resizeAfter time.Duration
}

// RiskNode is a node whose memory is over its line, or would be with its pods at their peaks.
type RiskNode struct {
	Name        string  `json:"name"`
	Pool        string  `json:"pool"`
	Risk        string  `json:"risk"`
	Memory      Memory  `json:"memory"`
	CPU         CPU     `json:"cpu"`
	LinePercent float64 `json:"linePercent"` // 0 if it is off
	// Pod is the one whose peak is furthest over its request, as namespace/name.
	Pod          string `json:"pod,omitempty"`
	PodOverBytes int64  `json:"podOverBytes,omitempty"`
}

// Run makes the whole report.
func Run(ctx context.Context, world *trial.World, q Question) (*Report, error) {
	q.Progress("Working out the peaks", 0, 0)
	in, err := takeInventory(ctx, world, q.PoolLabel)
	if err != nil {
		return nil, err
	}
	pools := sets.New[string]()
	for _, n := range in.nodes {
		pools.Insert(n.pool)
	}
	if err := cmp.Or(world.NeedPoolLabel(q.PoolLabel), q.Prices.check(sets.List(pools))); err != nil {
		return nil, err
	}
	r := &Report{MarginPercent: cshim.MemoryMarginPercent, Workloads: in.workloads(), NodesAtRisk: in.nodesAtRisk(), History: in.history(), askedBy: q.By != ""}
	if r.IdleRoom, err = in.idleRoom(q.By); err != nil {
		return nil, err
	}
	f, err := makeForecast(ctx, in, q.Progress)
	if err != nil {
		return nil, err
	}
	r.Plan, r.PlanIfResized, r.last, r.Rest = f.packed.Outcome, f.resized.Outcome, f.last().Outcome, f.last().Kept
	r.Totals, r.Pools = f.addUp()
	r.Cost, r.Steps = q.Prices.costOf(r.Pools), f.steps(q.Prices)
	r.measuredNodes = slices.DeleteFunc(slices.Clone(in.nodes), func(n *node) bool { return !n.measured() })
	if len(in.groups) > 0 {
		world.NeedScalers()
	}
	world.Note(r.caveats(in)...)
	return r, nil
}

func (in *inventory) history() History {
	h := History{resizeAfter: in.sizer.Args.Resize.After}
	for _, n := range in.nodes {
		if h.pods += len(n.pods); n.measured() {
			h.MeasuredNodes++
		}
	}
	for _, p := range in.pods {
		if p.measured() {
			h.MeasuredPods++
		}
	}
	if in.records == nil {
		return h
	}
	if since := in.records.Since().UTC(); since.Before(in.world.TakenAt) {
		h.Since = &since
		h.Seconds = int64(min(in.world.TakenAt.Sub(since), in.sizer.Args.History.Period).Seconds())
	}
	return h
}

func (in *inventory) nodesAtRisk() []RiskNode {
	nodes := slices.DeleteFunc(slices.Clone(in.nodes), func(n *node) bool { return riskOf(&n.NodeFigures) == "" })
	slices.SortStableFunc(nodes, func(a, b *node) int { return cmp.Compare(b.peakShare(), a.peakShare()) })
	rows := []RiskNode{}
	for _, n := range nodes {
		row := RiskNode{Name: n.Object.Name, Pool: n.pool, Risk: riskOf(&n.NodeFigures), LinePercent: float64(n.CeilingBp[cshim.Memory]) / 100}
		row.Memory.add(n)
		row.CPU.add(n)
		for _, p := range n.pods {
			if over := p.Highest - p.Request[cshim.Memory]; over > row.PodOverBytes {
				row.Pod, row.PodOverBytes = p.Pod.Namespace+"/"+p.Pod.Name, over
			}
		}
		rows = append(rows, row)
	}
	return rows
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
	for _, p := range in.pods {
		if p.home == nil && !in.canBePlaced(p.Pod) {
			others = append(others, p.Pod.Namespace+"/"+p.Pod.Name)
		}
	}
	note(len(others) > 0, "Pending and not counted, for a gate, a DaemonSet, another scheduler or claims that cannot be checked: %s.", screen.List(others, 3))
	note(len(r.last.StillAtRisk) > 0, "No step would take %s out of risk.", screen.List(r.last.StillAtRisk, 3))
	note(r.Plan.CutShort || r.PlanIfResized.CutShort || r.last.CutShort, "The moves did not come to rest, so more nodes may be spare.")
	note(r.Plan.MovedPods+r.last.MovedPods > 0 && in.world.Lacks("poddisruptionbudgets"), "The disruption budgets are not known, and one may keep a node that is counted as spare.")
	lone := slices.ContainsFunc(r.Rest, func(k Kept) bool { return k.Reason == "LoneReplica" })
	note(lone && in.world.Lacks("replicasets"), "Without the ReplicaSets, it is not known which lone replicas could move. More nodes may be spare.")
	if r.Cost != nil {
		note(len(r.Cost.UnpricedPools) > 0, "The cost leaves out %s, for want of a price. Pods may have moved there, so no saving is given.", screen.List(r.Cost.UnpricedPools, 4))
	}
	return notes
}
