// Package kubectl tests bin/kubectl-plimsoll against a real API server and a running scheduler.
package kubectl

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"plimsoll.dev/plimsoll/test/cluster"
)

func TestMain(m *testing.M) { os.Exit(cluster.Main(m)) }

// user runs the program with one kubeconfig.
type user struct {
	*testing.T
	kubeconfig string
}

type result struct {
	stdout, stderr string
	status         int
}

func (u user) try(stdin string, arguments ...string) result {
	u.Helper()
	command := exec.CommandContext(u.Context(), cluster.RepoPath("bin/kubectl-plimsoll"), append(arguments, "--kubeconfig", u.kubeconfig)...)
	var stdout, stderr bytes.Buffer
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(stdin), &stdout, &stderr
	var exit *exec.ExitError
	if err := command.Run(); err != nil && !errors.As(err, &exit) {
		u.Fatalf("%v: run `make bin/kubectl-plimsoll`", err)
	}
	u.Logf("$ kubectl plimsoll %s\n%s%s", strings.Join(arguments, " "), clip(stdout.String()), &stderr)
	return result{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

func clip(text string) string {
	if strings.HasPrefix(text, "{") {
		return text[:min(len(text), 200)]
	}
	return text
}

func (u user) run(arguments ...string) string {
	u.Helper()
	r := u.try("", arguments...)
	if r.status != 0 {
		u.Fatalf("exit status %d", r.status)
	}
	return r.stdout
}

func decode[T any](u user, text string) (report T) {
	u.Helper()
	if err := json.Unmarshal([]byte(text), &report); err != nil {
		u.Fatal(err)
	}
	return report
}

func unbroken(text string) string { return strings.Join(strings.Fields(text), " ") }

func (u user) says(text string, phrases ...string) {
	u.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(unbroken(text), phrase) {
			u.Errorf("it does not say %q", phrase)
		}
	}
}
