// Package chart tests config/chart and what is rendered from it. No container runs here: the
// kubelets are simulated, and the scheduler is a process with the chart's configuration and token.
package chart

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"plimsoll.dev/plimsoll/test/cluster"
)

const (
	home  = "plimsoll" // the release, its namespace, and most of its objects
	image = "registry.invalid/plimsoll:test"
	// The cluster's own scheduler, which places Plimsoll's pods.
	stockConfig = "{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration}"
)

func TestMain(m *testing.M) { os.Exit(cluster.Main(m)) }

// helm runs in the release's namespace, with none of the developer's own settings.
func helm(kubeconfig, values string, args ...string) (string, error) {
	command := exec.Command("helm", append(args, "--namespace", home)...)
	command.Env = []string{"KUBECONFIG=" + kubeconfig, "HOME=" + os.TempDir()}
	command.Stdin = strings.NewReader(values)
	var complaint strings.Builder
	command.Stderr = &complaint
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("helm %s (`.ci/need helm` installs it): %w\n%s", args[0], err, &complaint)
	}
	return string(output), nil
}

func chartArgs(command ...string) []string {
	return append(command, home, cluster.RepoPath("config/chart"), "--set", "image="+image, "--values", "-")
}

// restrictedHome makes the release's namespace, at the strictest Pod Security level.
func restrictedHome(c *cluster.Cluster) *cluster.Cluster {
	inHome := c.In(home)
	c.Patch("namespaces", home, "metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}")
	return inHome
}

// install puts the chart, with these values in YAML, into the shared cluster for one test.
func install(t *testing.T, values string) *cluster.Cluster {
	t.Helper()
	c := cluster.Shared(t)
	restrictedHome(c)
	t.Cleanup(func() { uninstall(c) })
	upgrade(c, values)
	return c
}

func upgrade(c *cluster.Cluster, values string) {
	_, err := helm(c.Kubeconfig, values, chartArgs("upgrade", "--install", "--reset-values")...)
	c.Must(err)
}

func uninstall(c *cluster.Cluster) {
	_, err := helm(c.Kubeconfig, "", "uninstall", home, "--ignore-not-found")
	c.Must(err)
}

// installedFile reads the ConfigMap as kubectl-plimsoll finds it.
func installedFile(t *testing.T, c *cluster.Cluster, key string) string {
	t.Helper()
	list, err := c.Client.CoreV1().ConfigMaps(home).List(c.Context(), metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=plimsoll"})
	c.Must(err)
	if len(list.Items) != 1 || list.Items[0].Data[key] == "" {
		t.Fatalf("want one labelled ConfigMap with %s, got %v", key, list.Items)
	}
	return list.Items[0].Data[key]
}

// startReplica runs the installed configuration, and fails the test if it is ever forbidden anything.
func startReplica(t *testing.T, c *cluster.Cluster, kubeconfig string, flags ...string) *cluster.Scheduler {
	t.Helper()
	replica := c.StartScheduler(cluster.SchedulerOptions{
		Config: installedFile(t, c, "scheduler.yaml"), Kubeconfig: kubeconfig, LeaderElect: true, Flags: flags,
	})
	t.Cleanup(func() {
		stop(replica)
		for line := range strings.Lines(replica.Log()) {
			if strings.Contains(strings.ToLower(line), "forbidden") {
				t.Errorf("the chart grants too little: %s", line)
				return
			}
		}
	})
	return replica
}

// stop ends a replica as a kubelet would, so that it gives up the lease.
func stop(replica *cluster.Scheduler) {
	_ = replica.Signal(syscall.SIGTERM) // it may be dead already
	<-replica.Done()
}
