package explain

import (
	"context"

	"plimsoll.dev/plimsoll/internal/controller/move"
	"plimsoll.dev/plimsoll/internal/kubectl/moves"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
)

// tellWhyItStays asks the move planner to empty this one node.
func (e *explainer) tellWhyItStays(ctx context.Context, node string) error {
	if e.Lacks("pods") {
		return nil
	}
	// On a copy, whose notes are dropped: they are about the moves of a whole cluster.
	ending, err := moves.ToTheEnd(ctx, e.Copy(), move.PreviewOptions{EmptyNodes: true, Only: node})
	switch {
	case err != nil:
		return err
	case len(ending.Moves) > 0 && ending.Moves[0].Needs != "":
		e.say("Spare", "Other nodes have room for its %s, so %s could empty it.", screen.Count(len(ending.Moves), "pod"), ending.Moves[0].Needs)
	case len(ending.Moves) > 0:
		e.say("Spare", "Other nodes have room for its %s, so it can be emptied.", screen.Count(len(ending.Moves), "pod"))
	case len(ending.Stays) > 0:
		e.say("Stays", "With moves.emptyNodes it stays %s", moves.StayOf(ending.Stays[0], e.World).Sentence())
	}
	return nil
}
