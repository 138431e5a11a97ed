// Package release tests what is shipped: the scheduler's start-up against old, absent and unwilling
// servers, the image, and the packages. `make test-release` builds the last two, and only it
// compiles their tests, with the build tag `shipped`.
package release

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/component-base/cli"
	apiserver "k8s.io/kubernetes/cmd/kube-apiserver/app"

	"plimsoll.dev/plimsoll/test/cluster"
)

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == apiServerName {
		os.Exit(cli.Run(apiserver.NewAPIServerCommand()))
	}
	os.Exit(cluster.Main(m))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// run runs a program in dir, and ends the test if it fails.
func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir = dir
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
	return string(output)
}

func expectText(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

// exercise has a scheduler show each way in which it depends on the server: it reads metrics and
// holds the line, writes seats that the ReplicaSet controller heeds, and records events.
func exercise(t *testing.T, c *cluster.Cluster, options cluster.SchedulerOptions) *cluster.Scheduler {
	t.Helper()
	spot := cluster.NodeLabel(cluster.CapacityType, "spot")
	c.Create(cluster.Node("spot-hot", "16", "16Gi", spot), cluster.Node("spot-cool", "4", "16Gi", spot),
		cluster.Node("on-demand", "16", "16Gi", cluster.NodeLabel(cluster.CapacityType, "on-demand")))
	c.Metrics.SetNodeMemory("spot-hot", "15Gi")
	scheduler := c.StartScheduler(options)
	scheduler.AwaitSample()

	c.Create(cluster.Deployment(8, cluster.Template("web", cluster.Rule("split", "spot=75,on-demand=25"))))
	c.Settle("web", 8)
	c.Placed("web").Expect(t, cluster.Counts{"spot-cool": 6, "on-demand": 2})
	c.Scale("web", 4)
	c.Placed("web").Expect(t, cluster.Counts{"spot-cool": 3, "on-demand": 1})

	c.Create(cluster.Pod("eager", cluster.PreferNodes(100, "kubernetes.io/hostname", "spot-hot")))
	c.AwaitEvent("PreferenceNotMet", "eager")

	c.Create(cluster.Pod("held", cluster.OnlyOn("kubernetes.io/hostname", "spot-hot")))
	if pending := c.Decided("held", 1); len(pending) != 1 {
		t.Fatal("a pod was placed over the line")
	}
	c.Metrics.SetNodeMemory("spot-hot", "1Gi")
	c.Settle("held", 1)
	return scheduler
}
