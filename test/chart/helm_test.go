// Package chart tests config/chart and what is rendered from it. No container runs here: the
// kubelets are simulated, and the scheduler is a process with the chart's configuration and token.
package chart

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubernetes/pkg/fieldpath"

	"plimsoll.dev/plimsoll/test/cluster"
)

const (
	home  = "plimsoll" // the release, its namespace, and most of its objects
	image = "registry.invalid/plimsoll:test"
	// The cluster's own scheduler, which places Plimsoll's pods.
	stockConfig = "{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration}"
)

func TestMain(m *testing.M) {
	if os.Getenv(printStockRulesVariable) == "" {
		os.Exit(cluster.Main(m))
	}
	if err := printStockRules(); err != nil {
		log.Fatal(err)
	}
}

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
	t.Cleanup(func() {
		uninstall(c)
		// Helm leaves the history, and the next test's pods would be sized by this one's.
		if err := c.Client.CoreV1().ConfigMaps(home).Delete(context.Background(), store, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
			c.Must(err)
		}
	})
	upgrade(c, values)
	return c
}

func upgrade(c *cluster.Cluster, values string) {
	_, err := helm(c.Kubeconfig, values, chartArgs("upgrade", "--install", "--reset-values")...)
	c.Must(err)
}

// uninstall skips the Job that cleans up, for which Helm would wait in vain: no container runs here.
func uninstall(c *cluster.Cluster) {
	_, err := helm(c.Kubeconfig, "", "uninstall", home, "--ignore-not-found", "--no-hooks")
	c.Must(err)
}

func installedFile(t *testing.T, c *cluster.Cluster, key string) string {
	t.Helper()
	holder, err := c.Client.CoreV1().ConfigMaps(home).Get(c.Context(), home, metav1.GetOptions{})
	c.Must(err)
	return holder.Data[key]
}

// mountedConfig is the file that a kubelet would give a replica now.
func mountedConfig(t *testing.T, c *cluster.Cluster, meta *metav1.ObjectMeta, spec *v1.PodSpec) string {
	t.Helper()
	container := spec.Containers[0]
	mount, volume := container.VolumeMounts[0], spec.Volumes[0]
	if mount.Name != volume.Name || container.Args[0] != "--config="+mount.MountPath+"/scheduler.yaml" {
		t.Fatalf("the first volume does not hold the configuration: %+v", spec)
	}
	if volume.ConfigMap != nil {
		holder, err := c.Client.CoreV1().ConfigMaps(home).Get(c.Context(), volume.ConfigMap.Name, metav1.GetOptions{})
		c.Must(err)
		return holder.Data["scheduler.yaml"]
	}
	item := volume.DownwardAPI.Items[0]
	text, err := fieldpath.ExtractFieldPathAsString(meta, item.FieldRef.FieldPath)
	if err != nil || text == "" || item.Path != "scheduler.yaml" {
		t.Fatalf("the volume %+v gives %q and %v", item, text, err)
	}
	return text
}

// startReplica runs the configuration that a new replica would mount.
func startReplica(t *testing.T, c *cluster.Cluster, kubeconfig string, flags ...string) *cluster.Scheduler {
	t.Helper()
	deployment, err := c.Client.AppsV1().Deployments(home).Get(c.Context(), home, metav1.GetOptions{})
	c.Must(err)
	template := &deployment.Spec.Template
	return startWith(t, c, mountedConfig(t, c, &template.ObjectMeta, &template.Spec), kubeconfig, flags...)
}

// startWith runs a scheduler, and fails the test if it is ever forbidden anything.
func startWith(t *testing.T, c *cluster.Cluster, config, kubeconfig string, flags ...string) *cluster.Scheduler {
	t.Helper()
	replica := c.StartScheduler(cluster.SchedulerOptions{Config: config, Kubeconfig: kubeconfig, LeaderElect: true, Flags: flags})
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
