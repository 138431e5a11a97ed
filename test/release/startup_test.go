package release

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubernetes/cmd/kube-scheduler/app"

	"plimsoll.dev/plimsoll/test/cluster"
)

func schedulerBinary() string { return cluster.RepoPath("bin/plimsoll-scheduler") }

// awaitLines waits until the log has this many lines that hold all the phrases.
func awaitLines(c *cluster.Cluster, scheduler *cluster.Scheduler, count int, phrases ...string) {
	c.Eventually(fmt.Sprintf("%d log lines with %q", count, phrases), func() bool {
		return count <= cluster.Count(strings.Split(scheduler.Log(), "\n"), func(line string) bool {
			return !slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(line, phrase) })
		})
	})
}

func expectRefusal(t *testing.T, c *cluster.Cluster, scheduler *cluster.Scheduler, phrases ...string) {
	t.Helper()
	c.Eventually("the scheduler to exit", scheduler.Exited)
	if scheduler.Err() == nil {
		t.Error("the exit status was 0")
	}
	expectText(t, scheduler.Log(), phrases...)
}

func expectVersion(t *testing.T, binary string) {
	t.Helper()
	output := run(t, t.TempDir(), binary, "--version")
	if !regexp.MustCompile(`^Plimsoll \S+\nKubernetes v` + built.String() + `\.\d+\n$`).MatchString(output) {
		t.Errorf("--version printed %q", output)
	}
}

func TestVersionNamesBoth(t *testing.T) { expectVersion(t, schedulerBinary()) }

func TestHelpHasEveryUpstreamFlag(t *testing.T) {
	flags := regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[\w-]+)`).FindAllStringSubmatch(app.NewSchedulerCommand().UsageString(), -1)
	if len(flags) < 40 {
		t.Fatalf("found only %d of upstream's flags", len(flags))
	}
	help := run(t, "", schedulerBinary(), "--help")
	for _, flag := range flags {
		if !strings.Contains(help, flag[1]) {
			t.Errorf("%s is missing", flag[1])
		}
	}
}

func TestWriteConfigNeedsNoServer(t *testing.T) {
	nobody, err := cluster.FreeAddress()
	check(t, err)
	written := filepath.Join(t.TempDir(), "config.yaml")
	run(t, "", schedulerBinary(), "--config="+cluster.RepoPath("config/scheduler.yaml"),
		"--master=https://"+nobody, "--secure-port=0", "--write-config-to="+written)
	text, err := os.ReadFile(written)
	check(t, err)
	expectText(t, string(text), "schedulerName: plimsoll", "name: Plimsoll")
}

func TestTooOldAServerStopsStartUp(t *testing.T) {
	old := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, `{"major": "1", "minor": "25+", "gitVersion": "v1.25.16-eks-1"}`)
	}))
	defer old.Close()
	c := cluster.Shared(t)
	scheduler := c.LaunchScheduler(cluster.SchedulerOptions{Flags: []string{"--master=" + old.URL}})
	expectRefusal(t, c, scheduler, "too old", "Kubernetes 1.25", "Upgrade the cluster")
}

func TestWhileTheServerIsDown(t *testing.T) {
	c := emulating(t, built.SubtractMinor(1))
	c.StopAPIServer()

	mistaken := c.LaunchScheduler(cluster.SchedulerOptions{Args: "shortlist: -1"})
	expectRefusal(t, c, mistaken, "shortlist")

	stopped, patient := c.LaunchScheduler(cluster.SchedulerOptions{}), c.LaunchScheduler(cluster.SchedulerOptions{})
	awaitLines(c, stopped, 1, "Not scheduling yet")
	check(t, stopped.Signal(syscall.SIGTERM))
	c.Eventually("SIGTERM to end the wait", stopped.Exited)
	check(t, stopped.Err())

	awaitLines(c, patient, 2, "Not scheduling yet", c.Config.Host, "connection refused")
	c.RestartAPIServer()
	patient.AwaitReady()
}

func TestAMissingAPIIsNamed(t *testing.T) {
	c := emulating(t, built.SubtractMinor(3))
	// The operator's choice stands, even when it cannot work.
	scheduler := c.LaunchScheduler(cluster.SchedulerOptions{Flags: []string{"--emulated-version=" + built.String()}})
	awaitLines(c, scheduler, 2, "Not scheduling yet", "resource.k8s.io/v1/devicetaintrules", "drop the --emulated-version")
}

func TestAMissingPermissionIsNamed(t *testing.T) {
	c := cluster.Shared(t).In("powerless")
	c.Create(&v1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "nobody"}})
	scheduler := c.LaunchScheduler(cluster.SchedulerOptions{Kubeconfig: c.KubeconfigFor(c.Namespace, "nobody")})
	for _, resource := range []string{"v1/nodes", "storage.k8s.io/v1/csistoragecapacities"} {
		awaitLines(c, scheduler, 1, "Not scheduling yet", resource, "system:serviceaccount:powerless:nobody", "grant")
	}
}
