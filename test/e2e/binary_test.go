package e2e

import (
	"bytes"
	"os"
	"testing"

	. "plimsoll.dev/plimsoll/test/cluster"
)

// A template can call any method by name. So once an import can run one, the linker keeps every method,
// and the program grows by half. `go build -ldflags=-dumpdep` shows what leads to it.
func TestTheSchedulerRunsNoTemplate(t *testing.T) {
	for program, want := range map[string]bool{"bin/plimsoll-scheduler": false, "bin/kubectl-plimsoll": true} {
		binary, err := os.ReadFile(RepoPath(program))
		if err != nil {
			t.Fatal(err)
		}
		if got := bytes.Contains(binary, []byte("text/template.(*state).evalField")); got != want {
			t.Errorf("%s can run a template: %v, want %v", program, got, want)
		}
	}
}
