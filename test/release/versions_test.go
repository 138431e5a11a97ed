package release

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	utilversion "k8s.io/apimachinery/pkg/util/version"
	kubeversion "k8s.io/component-base/version"

	"plimsoll.dev/plimsoll/test/cluster"
)

var (
	built           = utilversion.MustParse(kubeversion.DefaultKubeBinaryVersion)
	oldestSupported = utilversion.MajorMinor(1, 29)
)

// apiServerName is the name under which this test binary acts as kube-apiserver.
const apiServerName = "kube-apiserver"

// emulating starts a cluster whose server has only the APIs and features of an older minor. Feature
// gates are global, so that server needs a process of its own.
func emulating(t *testing.T, version *utilversion.Version) *cluster.Cluster {
	t.Helper()
	self, err := os.Executable()
	check(t, err)
	binary := filepath.Join(t.TempDir(), apiServerName)
	check(t, os.Symlink(self, binary))
	return cluster.New(t, cluster.Options{
		APIServerBinary: binary,
		APIServerFlags:  []string{"--emulated-version=" + version.String()},
	})
}

// TestVersions is the table in docs/versions.md. The scheduler gets no flag for any server.
func TestVersions(t *testing.T) {
	for back := range uint(4) {
		version := built.SubtractMinor(back)
		t.Run("embedded as "+version.String(), func(t *testing.T) {
			scheduler := exercise(t, emulating(t, version), cluster.SchedulerOptions{})
			expectText(t, scheduler.Log(), fmt.Sprintf("emulatedVersion=%q", version))
		})
	}
	for _, binary := range strings.Fields(os.Getenv("PLIMSOLL_APISERVERS")) {
		binary = cluster.RepoPath(binary)
		version, err := utilversion.ParseGeneric(strings.TrimSpace(strings.TrimPrefix(run(t, "", binary, "--version"), "Kubernetes")))
		check(t, err)
		t.Run(version.String(), func(t *testing.T) {
			c := cluster.New(t, cluster.Options{APIServerBinary: binary})
			if version.LessThan(oldestSupported) {
				expectRefusal(t, c, c.LaunchScheduler(cluster.SchedulerOptions{}), "too old", "Upgrade the cluster")
			} else {
				exercise(t, c, cluster.SchedulerOptions{})
			}
		})
	}
}
