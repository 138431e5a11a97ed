package autoscalers

import (
	"context"
	"os"
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	. "plimsoll.dev/plimsoll/test/cluster"
)

// The pools that both autoscalers are given.
var cloudPools = []struct{ name, capacityType, cpu, memory string }{
	{"small", "on-demand", "4", "8Gi"},
	{"large", "on-demand", "16", "64Gi"},
	{"spot", "spot", "16", "64Gi"},
	{"spare", "on-demand", "500m", "512Mi"},
}

const (
	startupTaint = "startup-taint.cluster-autoscaler.kubernetes.io/booting"
	bootTime     = 5 * time.Second // several of the autoscalers' loops
)

func pathFrom(t *testing.T, variable, what string) string {
	t.Helper()
	if os.Getenv(variable) == "" {
		t.Skipf("set %s to the path of %s", variable, what)
	}
	return os.Getenv(variable)
}

// cloudBed stands in for the kubelets of the nodes that a kwok provider creates.
func cloudBed(t *testing.T) *bed {
	t.Helper()
	b := bedOn(t, New(t, Options{}))
	go wait.UntilWithContext(t.Context(), func(ctx context.Context) {
		for _, node := range b.Nodes() {
			b.boot(ctx, node.DeepCopy())
		}
	}, 100*time.Millisecond)
	return b
}

// boot takes a node one step on. After a conflict the next call tries again.
func (b *bed) boot(ctx context.Context, node *v1.Node) {
	api := b.Client.CoreV1().Nodes()
	booting := slices.IndexFunc(node.Spec.Taints, func(taint v1.Taint) bool { return taint.Key == startupTaint })
	switch {
	case node.Labels[v1.LabelHostname] == "":
		node.Labels[v1.LabelHostname] = node.Name
		_, _ = api.Update(ctx, node, metav1.UpdateOptions{})
	case len(node.Status.Conditions) == 0:
		node.Status.Capacity = node.Status.Allocatable
		node.Status.Conditions = []v1.NodeCondition{{Type: v1.NodeReady, Status: v1.ConditionTrue, LastTransitionTime: metav1.Now()}}
		_, _ = api.UpdateStatus(ctx, node, metav1.UpdateOptions{})
	case booting >= 0 && time.Since(node.CreationTimestamp.Time) > bootTime:
		node.Spec.Taints = slices.Delete(node.Spec.Taints, booting, booting+1)
		_, _ = api.Update(ctx, node, metav1.UpdateOptions{})
	}
}

// reclaim takes a node away with no drain, as a cloud does.
func (b *bed) reclaim(node *v1.Node) {
	b.t.Helper()
	b.Delete("node", node.Name)
	if len(node.Finalizers) > 0 {
		b.Patch("node", node.Name, "metadata: {finalizers: null}")
	}
}

// launch runs an autoscaler that can reach only this cluster, until the test ends.
func (b *bed) launch(environment []string, command ...string) {
	b.t.Helper()
	process, err := StartProcess(b.Dir, "env", slices.Concat([]string{"KUBECONFIG=" + b.Kubeconfig}, environment, command)...)
	b.Must(err)
	b.t.Cleanup(func() {
		process.Kill()
		if b.t.Failed() {
			b.t.Logf("the pools are %v, and the autoscaler's log ends:\n%s", b.poolSizes(), process.LogTail())
		}
	})
}

func (b *bed) freeAddress() string {
	b.t.Helper()
	address, err := FreeAddress()
	b.Must(err)
	return address
}
