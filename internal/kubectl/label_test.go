package kubectl

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const gkeScheduler = "gke.io/optimize-utilization-scheduler"

func TestCheckKnowsWhichPodsTheLabelSends(t *testing.T) {
	const (
		namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {plimsoll.dev/scheduler: plimsoll}}}\n---\n"
		ordinary  = "schedulerName: default-scheduler"
		rule      = "@preferences: weighted"
		spared    = "NotPlacedByPlimsoll?"
	)
	installedHere := filepath.Join(t.TempDir(), "config.yaml")
	must(t, os.WriteFile(installedHere, []byte(`{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration,
  leaderElection: {resourceNamespace: default}, profiles: [{schedulerName: plimsoll, plugins: {multiPoint: {enabled: [{name: Plimsoll}]}}}]}`), 0o600))
	for name, row := range map[string]struct {
		app
		flags []string
		want  string
	}{
		"an ordinary pod":      {app: app{spec: ordinary}},
		"GKE's default":        {app: app{spec: "schedulerName: " + gkeScheduler}},
		"a high priority":      {app: app{spec: ordinary + ", priorityClassName: high"}},
		"a DaemonSet":          {app: app{kind: "DaemonSet", spec: ordinary}, want: spared},
		"cluster-critical":     {app: app{spec: ordinary + ", priorityClassName: system-cluster-critical"}, want: spared},
		"node-critical":        {app: app{spec: ordinary + ", priorityClassName: system-node-critical"}, want: spared},
		"Plimsoll's namespace": {app{spec: ordinary}, []string{"--config", installedHere}, spared},
	} {
		row.annotations = rule
		if got := found(t, namespace+row.String(), append(row.flags, "--local")...); got != row.want {
			t.Errorf("%s: got %q, want %q", name, got, row.want)
		}
	}
}

func TestGKEsSchedulerCountsAsTheDefault(t *testing.T) {
	rename := func(scheduler string) string {
		text := read(t, version1)
		renamed := strings.NewReplacer(`"schedulerName":"plimsoll"`, `"schedulerName":"`+scheduler+`"`, `"schedulerName":"default-scheduler"`, `"schedulerName":"`+scheduler+`"`).Replace(text)
		if renamed == text {
			t.Fatal("no pod of the snapshot names a scheduler")
		}
		path := filepath.Join(t.TempDir(), "snapshot.json")
		must(t, os.WriteFile(path, []byte(renamed), 0o600))
		return path
	}
	for _, command := range [][]string{{"moves", "--rebalance", "--empty-nodes"}, {"report"}} {
		answer := func(scheduler string) string {
			path := rename(scheduler)
			output, _ := run(t, "", append(command, "--from", path)...)
			return strings.ReplaceAll(output, path, "")
		}
		want := answer("default-scheduler")
		if got := answer(gkeScheduler); got != want {
			t.Errorf("%s says:\n%s\nwant, as for default-scheduler:\n%s", command[0], got, want)
		}
		if answer("another") == want {
			t.Errorf("%s says the same of another scheduler's pods, so this proves nothing", command[0])
		}
	}
}
