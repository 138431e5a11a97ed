package real

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"plimsoll.dev/plimsoll/test/cluster"
)

const (
	release = "plimsoll" // and its namespace, and its Deployment

	movingProfile = "plimsoll-moves"

	// The other profiles' arguments are the chart's own. The pod has no node until slowNodePatch.
	// While it is young it counts at its request, and the chart's would take a replica's room from the first case.
	chartValues = `
replicas: 1
resources: {requests: {memory: 32Mi}}
profiles: {` + movingProfile + `: {moves: {hotNodes: true, after: 15s}}}
nodeSelector: {kubernetes.io/hostname: none-yet}
leaderElection: {leaseDuration: 10m, renewDeadline: 9m, retryPeriod: 30s}
`
	// The chart's probes would kill a scheduler that is merely emulated on a busy machine.
	slowNodePatch = `
spec:
  template:
    spec:
      nodeSelector: {kubernetes.io/hostname: ` + cool + `}
      containers:
        - name: scheduler
          startupProbe: {periodSeconds: 10, timeoutSeconds: 60}
          livenessProbe: {periodSeconds: 120, timeoutSeconds: 120}
          readinessProbe: {periodSeconds: 30, timeoutSeconds: 120}
`
)

// installPlimsoll installs the chart for the first case that needs it, and waits for its pod.
func (b *Bed) installPlimsoll(t *testing.T) {
	t.Helper()
	if !b.installed {
		version := os.Getenv("PLIMSOLL_VERSION")
		if version == "" {
			t.Fatal("PLIMSOLL_VERSION must name the image's version: run `make test-real`")
		}
		helm := exec.Command("helm", "install", release, cluster.RepoPath("config/chart"), "--namespace", release, "--create-namespace",
			"--set", "image=docker.io/library/plimsoll:"+strings.ReplaceAll(version, "+", "_"), "--values", "-")
		helm.Env = []string{"KUBECONFIG=" + b.plane.Kubeconfig, "HOME=" + b.plane.Dir}
		helm.Stdin = strings.NewReader(chartValues)
		run(t, helm)

		c := b.plane.For(t)
		patch, err := yaml.YAMLToJSON([]byte(slowNodePatch))
		c.Must(err)
		_, err = c.Client.AppsV1().Deployments(release).Patch(t.Context(), release, types.StrategicMergePatchType, patch, metav1.PatchOptions{})
		c.Must(err)
		b.installed = true
	}
	b.await(t, "Plimsoll's pod to be ready", func() bool { return slices.ContainsFunc(b.pods(release), isReady) })
}
