// Package real plays cases on two real kubelets, under the stock scheduler and under Plimsoll, and
// counts the pods that the kubelets evict and the kernels kill. Run it with `make test-real`.
//
// The control plane and metrics-server run here. Each kubelet runs in a QEMU guest, and Plimsoll
// in a pod there, installed by the chart.
package real

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/test/cluster"
)

// The nodes.
const (
	hot  = "hot"
	cool = "cool"
)

// patience bounds every wait. Emulation on a busy machine is very slow.
const patience = 15 * time.Minute

const stockConfig = "{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration}"

// Bed is the cluster. Cases take turns on it.
type Bed struct {
	plane  *cluster.ControlPlane
	guests []*guest

	installed bool // the chart
}

// Start returns when both nodes are ready and the stock scheduler runs.
func Start(t *testing.T) *Bed {
	t.Helper()
	buildNetwork(t)
	c := cluster.New(t, cluster.Options{RealNodesAt: serviceAddress + ":443"})
	b := &Bed{plane: c.ControlPlane, guests: []*guest{
		boot(t, c, hot, addLink(t, 1), map[string]string{"kubeconfig": c.Kubeconfig}),
		boot(t, c, cool, addLink(t, 2), map[string]string{
			"kubeconfig": c.Kubeconfig, "images/plimsoll.tar": cluster.RepoPath("dist/plimsoll-oci.tar"),
		}),
	}}
	b.await(t, "the nodes to be ready", b.nodesAreHealthy)
	c.StartMetricsServer(built("metrics-server"))
	c.StartScheduler(cluster.SchedulerOptions{Config: stockConfig})
	for _, node := range c.Nodes() {
		t.Logf("%s: kubelet %s, %s, Linux %s, %dMi allocatable", node.Name, node.Status.NodeInfo.KubeletVersion,
			node.Status.NodeInfo.ContainerRuntimeVersion, node.Status.NodeInfo.KernelVersion, b.allocatable(node.Name)/mi)
	}
	return b
}

func (b *Bed) nodesAreHealthy() bool {
	return len(b.guests) == cluster.Count(b.plane.Nodes(), func(node *v1.Node) bool {
		return len(node.Spec.Taints) == 0 && slices.ContainsFunc(node.Status.Conditions, func(c v1.NodeCondition) bool {
			return c.Type == v1.NodeReady && c.Status == v1.ConditionTrue
		})
	})
}

func (b *Bed) pods(namespace string) []*v1.Pod {
	return slices.DeleteFunc(b.plane.AllPods(), func(pod *v1.Pod) bool { return pod.Namespace != namespace })
}

func (b *Bed) allocatable(node string) int64 {
	return b.plane.Node(node).Status.Allocatable.Memory().Value()
}

func isReady(pod *v1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c v1.PodCondition) bool {
		return c.Type == v1.PodReady && c.Status == v1.ConditionTrue
	})
}

// await is Cluster.Eventually at the pace of a guest. It also notices that one has died.
func (b *Bed) await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	start := time.Now()
	for !holds() {
		for _, g := range b.guests {
			if g.Exited() {
				t.Fatalf("the guest %s stopped: %v\n%s", g.name, g.Err(), g.LogTail())
			}
		}
		if time.Since(start) > patience {
			t.Fatalf("gave up waiting for %s\n%s", what, b.describe())
		}
		time.Sleep(time.Second)
	}
	t.Logf("waited %s for %s", time.Since(start).Round(time.Second), what)
}

// describe says how the nodes and every pod stand.
func (b *Bed) describe() string {
	var text strings.Builder
	for _, node := range b.plane.Nodes() {
		fmt.Fprintf(&text, "node %s, with taints %v\n", node.Name, node.Spec.Taints)
	}
	for _, pod := range b.plane.AllPods() {
		fmt.Fprintf(&text, "%s/%s, made at %s, on %q: %s %s%s", pod.Namespace, pod.Name, pod.CreationTimestamp.Format(time.TimeOnly),
			pod.Spec.NodeName, pod.Status.Phase, pod.Status.Message, cluster.WhyPending(pod))
		for _, container := range pod.Status.ContainerStatuses {
			if waiting := container.State.Waiting; waiting != nil {
				fmt.Fprintf(&text, " %s %s", waiting.Reason, waiting.Message)
			}
			if last := container.LastTerminationState.Terminated; last != nil {
				fmt.Fprintf(&text, " (%d restarts, the last after %s)", container.RestartCount, last.Reason)
			}
		}
		text.WriteByte('\n')
	}
	return text.String()
}
