package placer

import (
	"errors"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/nodecache"
)

// This file serves kubectl plimsoll. Its calls belong between cycles, on the goroutine that runs them.

// Projection is what went into a node's figures, and what came out.
type Projection struct {
	cshim.Node
	cshim.Figures
}

// Projections catches up with the snapshot's nodes, and returns their figures by name.
func (p *Placer) Projections(nodes []fwk.NodeInfo) map[string]Projection {
	p.fleet.Use(func(t *nodecache.Table) { t.Sync(nodes, false) })
	projections := make(map[string]Projection, len(nodes))
	for _, info := range nodes {
		slot, _, _ := p.fleet.Slot(info)
		in, out := p.figures(slot)
		projections[info.Node().Name] = Projection{in, out}
	}
	return projections
}

// Account is what Plimsoll made of the latest cycle. Its methods hold only until the next one.
type Account struct {
	Rules        *cshim.Rules
	Demand       cshim.Demand
	Choice       cshim.Choice
	Terms        []cshim.Term
	AwaitedTerms []v1.NodeSelectorTerm

	placer  *Placer
	cycle   *cycle
	tallies map[int32]map[int32]int32 // by term and domain
}

// Account reads the cycle that has this state. It returns nil if Plimsoll had no part in it,
// as when an earlier PreFilter refused the pod.
func (p *Placer) Account(state fwk.CycleState) *Account {
	v := viewOf(state)
	if v == nil || v.cycle != p.latest {
		return nil
	}
	return &Account{
		Rules: v.rules, Demand: v.demand, Choice: p.sheet.Choice, Terms: p.sheet.Terms(), AwaitedTerms: p.awaitedTerms(v.pod),
		placer: p, cycle: v.cycle, tallies: map[int32]map[int32]int32{},
	}
}

func (a *Account) slot(node string) int32 {
	slot, _ := a.placer.fleet.SlotOf(node)
	return slot
}

// Refusal is why Filter refused a node.
func (a *Account) Refusal(node string) cshim.Verdict { return a.cycle.refusals[a.slot(node)] }

// IsFirstChoice is false only for the nodes that a waiting pod passes over.
func (a *Account) IsFirstChoice(node string) bool {
	return a.cycle.verdicts[a.slot(node)]&cshim.NotFirstChoice == 0
}

// Pool is the pool of the pod's split that a node is in.
func (a *Account) Pool(node string) int32 { return a.Value(cshim.ColumnPool, node) }

// Outranked returns the criterion by which a node loses to a rival, if it does.
func (a *Account) Outranked(node, rival string) (by cshim.Criterion, loses bool) {
	return a.placer.sheet.Outranked(a.slot(node), a.slot(rival))
}

// Value is a node's entry in a column, such as that of a criterion.
func (a *Account) Value(column cshim.Column, node string) int32 {
	return a.placer.sheet.Column(column)[a.slot(node)]
}

// Matches is what a term counts at a node: on the node itself, or for a term about pods, in its domain.
// The node counts for nothing if it has no domain, or lies outside a spread rule.
func (a *Account) Matches(term int32, node string) (count int32, counts bool) {
	columns, slot, kind := a.placer.sheet.TermColumns(term), a.slot(node), a.Terms[term].Kind
	if kind == cshim.NodeAffinity || kind == cshim.SoftTaints {
		return columns.Count[slot], true
	}
	inside := func(slot int) bool {
		return columns.Domain[slot] != 0 && (kind == cshim.PodAffinity || kind == cshim.PodAntiAffinity || columns.Eligible[slot] != 0)
	}
	if a.tallies[term] == nil {
		a.tallies[term] = map[int32]int32{}
		for other, domain := range columns.Domain {
			if inside(other) {
				a.tallies[term][domain] += columns.Count[other]
			}
		}
	}
	return a.tallies[term][columns.Domain[slot]], inside(int(slot))
}

// Hold says what holds a pod that found no node, and names the coolest node if that is the line.
func (a *Account) Hold(statuses fwk.NodeToStatusReader) (hold cshim.Hold, coolest string, err error) {
	if hold, err = a.placer.diagnose(a.cycle, statuses); err == nil && hold.Coolest >= 0 {
		coolest = a.placer.fleet.Info(hold.Coolest).Node().Name
	}
	return hold, coolest, err
}

// Relief finds by trial how far a node's projected use must fall for the line to admit the pod.
// It is negative if even an idle node would not do.
func (a *Account) Relief(node string, r cshim.Resource) (relief int64, err error) {
	in, out := a.placer.figures(a.slot(node))
	in.Capacity, in.Usage.AtMs = in.Allocatable, a.Demand.NowMs // with no pods, its figure is then its projection
	board, verdicts := cshim.NewBoard(&a.placer.args.Settings, 1), []cshim.Verdict{0}
	over := [cshim.Measured]cshim.Verdict{cshim.Memory: cshim.OverMemory, cshim.CPU: cshim.OverCPU}[r]

	admitted, refused := int64(-1), min(out.Projected[r], in.Allocatable[r])+1
	for refused-admitted > 1 && err == nil {
		tried := admitted + (refused-admitted)/2
		in.Usage.Amount[r] = tried
		err = errors.Join(board.Project(0, &in, nil, &cshim.Figures{}), board.Admit(&a.Demand, verdicts))
		if verdicts[0]&over == 0 {
			admitted = tried
		} else {
			refused = tried
		}
	}
	if admitted < 0 {
		return -1, err
	}
	return out.Projected[r] - admitted, err
}

// FreedWhenOverdue says whether, on today's figures, a node that the line refuses would take the pod after maxHold.
func (a *Account) FreedWhenOverdue() (freed bool, err error) {
	demand, settings := a.Demand, &a.placer.args.Settings
	demand.HeldSinceMs = max(demand.NowMs-settings.MaxHoldMs, 1)
	settings.Estimate(&a.cycle.figures, &demand)
	verdicts := make([]cshim.Verdict, len(a.cycle.refusals))
	a.placer.fleet.Use(func(t *nodecache.Table) { err = t.Board().Admit(&demand, verdicts) })
	for slot, refusal := range a.cycle.refusals {
		freed = freed || refusal != 0 && refusal&^cshim.OverLine == 0 && verdicts[slot]&cshim.OverLine == 0
	}
	return freed, err
}
