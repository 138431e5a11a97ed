package move

import (
	"context"

	"plimsoll.dev/plimsoll/cshim"
)

// PlanAtOnce plans as the controller does, and counts the moves. With due it does not wait for
// moves.after. Without, it plans only for emptying, so that no other move fills the gate.
func (pl *Planner) PlanAtOnce(ctx context.Context, due bool) (int, error) {
	settings := pl.settings()
	if due {
		settings.AfterMs = 0
	}
	p, err := pl.begin(ctx, settings)
	if err != nil {
		return 0, err
	}
	defer p.fork.Close()
	if due {
		err = p.plan(ctx)
	} else {
		err = p.planFor(ctx, cshim.CauseEmptyNode)
	}
	return len(p.moves), err
}

// RunOnce is the controller's pass, with every eviction granted. It returns the moves that start.
func (pl *Planner) RunOnce(ctx context.Context) (started []Finding, err error) {
	p, err := pl.begin(ctx, pl.settings())
	if err != nil {
		return nil, err
	}
	defer p.fork.Close()
	defer p.remember()
	for i, w := range p.workloads {
		if p.Workloads[i].History.MovedMs == 0 {
			w.move = nil
		}
	}
	err = p.plan(ctx)
	p.fork.Revert(0)
	for _, move := range p.moves {
		if !p.MayMove(move.Move) {
			continue
		}
		if landing, err := p.fork.Place(ctx, p.lastTrial(move.Move), only(p.nodes[move.Target])); landing.Node == nil {
			if err != nil {
				return nil, err
			}
			continue
		}
		p.fork.Make(p.lastTrial(move.Move), p.nodes[move.Target].Name)
		finding, w := p.finding(move.Pod, move.Cause), p.byKey[p.pods[move.Pod].key]
		finding.To, finding.Surges = p.nodes[move.Target].Name, move.Surges.On()
		w.from, w.move = finding.From, &startedMove{lastMove: lastMove{From: finding.From}, old: finding.Pod, to: finding.To}
		p.count(w)
		p.Record(move.Move, cshim.MoveStarted)
		started = append(started, finding)
	}
	return started, err
}
