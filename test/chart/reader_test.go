package chart

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"plimsoll.dev/plimsoll/test/cluster"
)

// shortWaits is all that the test adds to the page's commands. Later upgrades reuse these values.
const shortWaits = `helm() {
	if [[ $1 == install ]]; then set -- "$@" --set usage.interval=250ms,moves.after=1s,resize.after=1s; fi
	command helm "$@"
}
`

// block is the commands of one fence, and the output that the page shows for them.
type block struct {
	commands []string
	shows    string
}

// reader does what docs/walkthrough.md says, in a shell outside the checkout.
type reader struct {
	t      *testing.T
	c      *cluster.Cluster
	page   map[string][]block // those of each step that have yet to be run
	folder string
	leader *cluster.Scheduler
}

func newReader(t *testing.T, c *cluster.Cluster) *reader {
	r := &reader{t: t, c: c, page: map[string][]block{}, folder: t.TempDir()}
	r.unpack()
	t.Setenv(cluster.EnvScheduler, filepath.Join(r.folder, "bin/plimsoll-scheduler"))
	text, err := os.ReadFile(filepath.Join(r.folder, "docs/walkthrough.md"))
	c.Must(err)
	var step string
	for _, part := range regexp.MustCompile("(?ms)^## \\d\\. (\\w+)$|^```(\\w*)\n(.*?)\n```$").FindAllStringSubmatch(string(text), -1) {
		switch heading, language, body := part[1], part[2], part[3]; {
		case heading != "":
			step = heading
		case language == "sh":
			r.page[step] = append(r.page[step], block{commands: strings.Split(strings.ReplaceAll(body, "\\\n", ""), "\n")})
		case language == "text" && len(r.page[step]) > 0:
			r.page[step][len(r.page[step])-1].shows = body
		default:
			t.Fatalf("this test cannot follow %q", part[0])
		}
	}
	return r
}

// unpack takes the tarball that `make test-release` names, or else copies the same files from the checkout.
func (r *reader) unpack() {
	command := exec.Command("cp", "-RL", "--parents", "bin", "config/chart", "docs", r.folder)
	if tarball := os.Getenv("PLIMSOLL_TARBALL"); tarball != "" {
		command = exec.Command("tar", "--strip-components=1", "-xzf", tarball, "-C", r.folder)
	}
	command.Dir = cluster.RepoPath(".")
	if output, err := command.CombinedOutput(); err != nil {
		r.t.Fatalf("%s: %v\n%s", command, err, output)
	}
}

func (r *reader) try(line string) (string, error) {
	ctx, cancel := context.WithTimeout(r.t.Context(), cluster.Patience)
	defer cancel()
	command := exec.CommandContext(ctx, "bash", "-euc", shortWaits+line)
	command.Dir, command.WaitDelay = r.folder, cluster.SampleInterval
	command.Env = []string{
		"PATH=" + filepath.Join(r.folder, "bin") + ":" + os.Getenv("PATH"), "HOME=" + r.folder,
		"KUBECONFIG=" + r.c.Kubeconfig, "CHART=config/chart", "IMAGE=" + image,
	}
	var complaint strings.Builder
	command.Stderr = &complaint
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", line, err, output, &complaint)
	}
	return string(output), nil
}

func (r *reader) run(line string) string {
	r.t.Helper()
	output, err := r.try(line)
	r.c.Must(err)
	r.t.Logf("$ %s\n%s", line, output)
	return output
}

// runHelm also does the part of the containers, which the simulated kubelets do not run.
func (r *reader) runHelm(line string) {
	r.t.Helper()
	if r.leader != nil {
		stop(r.leader)
	}
	if strings.HasPrefix(line, "helm uninstall") {
		playHook(r.t, r.c, func() error { _, err := r.try(line); return err })
		return
	}
	r.run(line)
	r.leader = startReplica(r.t, r.c, r.c.KubeconfigFor(home, home))
	// The API server takes a moment to load the chart's policy, which no person could outrun.
	awaitRedirect(labelled(r.c, "probe", home), home)
}

// follow runs the next block of a step, and returns what it printed.
func (r *reader) follow(step string) (output string) {
	r.t.Helper()
	if len(r.page[step]) == 0 {
		r.t.Fatalf("the page has no more commands under %s", step)
	}
	next := r.page[step][0]
	r.page[step] = r.page[step][1:]
	for _, line := range next.commands {
		if strings.HasPrefix(line, "helm ") {
			r.runHelm(line)
		} else {
			output += r.run(line)
		}
	}
	if !strings.Contains(output, next.shows) {
		r.t.Errorf("under %s the page shows %q, which was not printed", step, next.shows)
	}
	return output
}
