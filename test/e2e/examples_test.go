package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "plimsoll.dev/plimsoll/test/cluster"
	"plimsoll.dev/plimsoll/test/demo/problems"
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(RepoPath(path))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestEachProblemIsOneForStockAndNotForPlimsoll(t *testing.T) {
	for _, problem := range problems.All() {
		for name, stock := range map[string]bool{"stock": true, "plimsoll": false} {
			t.Run(problem.Name+"/"+name, func(t *testing.T) {
				if outcome := problem.Run(Shared(t), SchedulerOptions{Stock: stock}); outcome.Solved == stock {
					t.Errorf("solved: %t, with %s", outcome.Solved, outcome.Summary)
				}
			})
		}
	}
}

func TestEachExampleBelongsToAProblemWithAPage(t *testing.T) {
	examples, err := filepath.Glob(RepoPath(problems.Manifest("*")))
	if err != nil || len(examples) != len(problems.All()) {
		t.Errorf("the examples are %v (%v): each needs a test that applies it", examples, err)
	}
	for _, problem := range problems.All() {
		if page := "docs/problems/" + problem.Name + ".md"; !strings.Contains(read(t, page), problems.Manifest(problem.Name)) {
			t.Errorf("%s does not name its manifest", page)
		}
	}
}

func TestTableOfSeatsIsWhatHappens(t *testing.T) {
	page := read(t, "docs/problems/spot-split.md")
	b := twoPools(t)
	b.ApplyFile(problems.Manifest("spot-split"))
	b.Settle("web", 10)
	for _, size := range []int{10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10} {
		b.Scale("web", size)
		b.awaitSeats("web")
		placed := b.Placed("web")
		for _, pod := range b.Pods("web") {
			row := fmt.Sprintf("| %d | %s | %d | %d |", size, pod.Spec.NodeName, placed["spot"], placed["on-demand"])
			if Seat(pod) == size && !strings.Contains(page, row) {
				t.Errorf("the page has no row %s", row)
			}
		}
	}
}
