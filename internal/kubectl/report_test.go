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
	says(t, output, "only json, yaml, wide, html, csv and patch")
	for want, arguments := range map[string][]string{
		"only -o patch takes the names":                  {"deployment/web"},
		`"web" is not KIND/NAME`:                         {"-o", "patch", "web"},
		"no pod of deployment/web in the namespace shop": {"-o", "patch", "-n", "shop", "deploy/web"},
		"pod/cache has no template":                      {"-o", "patch", "pod/cache"},
		"--by has no part in -o patch":                   {"-o", "patch", "--by", "team"},
		"nor its namespace, has the label taem":          {"-o", "csv", "--by", "taem"},
	} {
		output, status := run(t, "", append([]string{"report", "--from", version1}, arguments...)...)
		if says(t, output, want); status != statusFailure {
			t.Errorf("%v: exit status %d", arguments, status)
		}
	}
	output, _ = run(t, "", "nodes", "--from", version1, "-o", "html")
	says(t, output, "only json, yaml and wide")
}

func TestProgressIsErasedAndOnlyForATerminal(t *testing.T) {
	var terminal strings.Builder
	p := &progress{terminal: &terminal, width: 36}
	p.show("Reading", 0, 0)
	p.show("Emptying nodes", 1, 4)
	p.clear()
	p.clear()
	if got, want := terminal.String(), eraseLine+"Reading..."+eraseLine+"[######------------------] Empty..."+eraseLine; got != want {
		t.Errorf("got %q, want %q", got, want)
	}

	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	defer file.Close()
	p = newProgress(file)
	p.show("Reading", 0, 0)
	p.clear()
	if got := read(t, file.Name()); got != "" {
		t.Errorf("a file got %q", got)
	}
}
