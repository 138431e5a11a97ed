package kubectl

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReportFormats(t *testing.T) {
	output, _ := run(t, "", "report", "--from", version1, "-o", "html")
	if !strings.HasPrefix(output, "<!DOCTYPE html>") || !strings.HasSuffix(output, "</html>\n") {
		t.Errorf("it should be the page and nothing else:\n%s", output)
	}
	output, _ = run(t, "", "report", "--from", version1, "-o", "yaml", "--price", "spot=1")
	says(t, output, "neededIfResized:", "unpricedPools: - on-demand")
	output, _ = run(t, "", "report", "--from", version1, "-o", "pdf")
	says(t, output, "only json, yaml, wide and html")
	output, _ = run(t, "", "nodes", "--from", version1, "-o", "html")
	says(t, output, "only json, yaml and wide")
}

func TestProgressIsErasedAndOnlyForATerminal(t *testing.T) {
	var terminal strings.Builder
	p := &progress{terminal: &terminal}
	p.show("Reading")
	p.clear()
	p.clear()
	if got, want := terminal.String(), eraseLine+"Reading..."+eraseLine; got != want {
		t.Errorf("got %q, want %q", got, want)
	}

	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	defer file.Close()
	p = newProgress(file)
	p.show("Reading")
	p.clear()
	if got := read(t, file.Name()); got != "" {
		t.Errorf("a file got %q", got)
	}
}
