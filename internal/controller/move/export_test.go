package move

import "context"

// PlanAtOnce plans as the controller does, and counts the moves. With due it does not wait for moves.after.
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
	err = p.plan(ctx)
	return len(p.moves), err
}
