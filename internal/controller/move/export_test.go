package move

import (
	"context"

	"plimsoll.dev/plimsoll/cshim"
)

// PlanAtOnce plans as the controller does, without its wait for moves.after, and counts the moves.
func (pl *Planner) PlanAtOnce(ctx context.Context, between Between) (int, error) {
	settings := pl.settings()
	settings.AfterMs = 0
	p, err := pl.begin(ctx, between, settings, nil)
	if err != nil {
		return 0, err
	}
	p.allowed = func(cshim.Move) bool { return true }
	err = p.plan(ctx)
	return len(p.Moves()), err
}
