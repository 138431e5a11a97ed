package moves

import (
	"fmt"
	"slices"

	"plimsoll.dev/plimsoll/internal/kubectl/screen"
)

const (
	shownMoves   = 20
	shownBlocked = 10
	shownNodes   = 5
)

// Print implements the command's report.
func (r *Result) Print(s *screen.Screen) {
	if count := len(r.NodesOverTheLine); count > 0 {
		s.Hang(screen.Red, "Over the line: ", screen.List(r.NodesOverTheLine, shownNodes)+".")
		s.Blank()
	}
	if len(r.Moves) == 0 {
		s.Say("No pod would move.")
	} else {
		r.printMoves(s)
	}
	if len(r.CannotMove) > 0 {
		s.Blank()
		s.Say(screen.Count(len(r.CannotMove), "pod") + " should move, and cannot:")
		for _, m := range shown(s, r.CannotMove, shownBlocked) {
			s.Hang(screen.Yellow, "  ", fmt.Sprintf("%s/%s should move to %s, but %s.", m.Namespace, m.Pod, m.Purpose, m.Obstacle))
		}
		sayRest(s, r.CannotMove, shownBlocked)
	}
	r.printNodes(s)
}

func (r *Result) printNodes(s *screen.Screen) {
	if len(r.NodesEmptied)+len(r.NodesThatStay) == 0 {
		return
	}
	if s.Blank(); len(r.NodesEmptied) > 0 {
		s.Say(fmt.Sprintf("That empties %s: %s.", screen.Count(len(r.NodesEmptied), "node"), screen.List(r.NodesEmptied, shownNodes)))
	}
	if len(r.NodesThatStay) == 0 {
		return
	}
	s.Say(screen.Count(len(r.NodesThatStay), "node") + " would stay:")
	// Those that the operator can do something about come first.
	stays := slices.Clone(r.NodesThatStay)
	slices.SortStableFunc(stays, func(a, b Stay) int { return min(len(b.Remedy), 1) - min(len(a.Remedy), 1) })
	for _, stay := range shown(s, stays, shownBlocked) {
		s.Hang(screen.Plain, "  ", stay.Node+" stays "+stay.Sentence())
	}
	sayRest(s, stays, shownBlocked)
}

func (r *Result) printMoves(s *screen.Screen) {
	s.Say(screen.Count(len(r.Moves), "pod") + " would move, one of a workload at a time:")
	var rows []screen.Row
	for _, m := range shown(s, r.Moves, shownMoves) {
		rows = append(rows, screen.Row{Cells: []string{m.Namespace, m.Pod, m.From, m.To, "to " + m.Purpose}})
	}
	s.Table([]string{"NAMESPACE", "POD", "FROM", "TO", "WHY"}, rows)
	sayRest(s, r.Moves, shownMoves)

	var needs []string
	for _, m := range r.Moves {
		if m.Needs != "" && !slices.Contains(needs, m.Needs) {
			needs = append(needs, m.Needs)
		}
	}
	if len(needs) > 0 {
		s.Blank()
		s.Say("These moves are not turned on. They need " + screen.List(needs, len(needs)) + ".")
	}
}

func shown[E any](s *screen.Screen, all []E, most int) []E {
	if s.Wide {
		return all
	}
	return all[:min(len(all), most)]
}

func sayRest[E any](s *screen.Screen, all []E, most int) {
	if rest := len(all) - len(shown(s, all, most)); rest > 0 {
		s.Hang(screen.Faint, "", fmt.Sprintf("And %d more, which -o wide lists.", rest))
	}
}
