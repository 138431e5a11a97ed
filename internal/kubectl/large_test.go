package kubectl

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"plimsoll.dev/plimsoll/internal/kubectl/snapshot"
	"plimsoll.dev/plimsoll/internal/usage"
)

var (
	largeNow     = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	largeTargets = []string{"held", "app-0-5d8f7c9b6-00007", "deployment/app-0"}
)

// saveLarge writes a cluster with ten pods on each node, in Deployments of 50 that have a split,
// a spread rule and an anti-affinity. One more pod, `held`, is over the line everywhere.
func saveLarge(t testing.TB, nodes int) string {
	s := &snapshot.Snapshot{TakenAt: largeNow, Unread: []string{"namespaces", "replicasets"}}
	s.Usage = &usage.Sample{Nodes: map[string]usage.Figure{}, Pods: map[types.NamespacedName]usage.Figure{}}
	at := largeNow.Add(-10 * time.Second).UnixMilli()
	for n := range nodes {
		node := largeNode(n)
		s.Nodes = append(s.Nodes, node)
		s.Usage.Nodes[node.Name] = usage.Figure{MemoryBytes: int64(30<<10+n%8000) << 20, CPUMillis: 4000, AtMillis: at}
	}
	for p := range 10 * nodes {
		pod := largePod(p, s.Nodes[p*7%nodes].Name)
		s.Pods = append(s.Pods, pod)
		s.Usage.Pods[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}] = usage.Figure{MemoryBytes: 2 << 30, CPUMillis: 300, AtMillis: at}
	}
	held := largePod(0, "")
	held.Name, held.UID, held.Status = "held", "held", v1.PodStatus{Phase: v1.PodPending}
	held.OwnerReferences, held.Annotations = nil, map[string]string{"plimsoll.dev/expected-memory": "30Gi"}
	s.Pods = append(s.Pods, held)

	file, err := os.Create(filepath.Join(t.TempDir(), "large.json"))
	must(t, err)
	must(t, s.Write(file, "test"))
	must(t, file.Close())
	return file.Name()
}

func sized(cpu, memory string) v1.ResourceList {
	return v1.ResourceList{v1.ResourceCPU: resource.MustParse(cpu), v1.ResourceMemory: resource.MustParse(memory)}
}

func largeNode(n int) *v1.Node {
	name, size := fmt.Sprintf("node-%05d", n), sized("16", "64Gi")
	size[v1.ResourcePods] = resource.MustParse("110")
	node := &v1.Node{Status: v1.NodeStatus{Capacity: size, Allocatable: size}, ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
		v1.LabelHostname: name, v1.LabelTopologyZone: fmt.Sprint("zone-", n%3), v1.LabelOSStable: "linux", v1.LabelArchStable: "amd64",
		"karpenter.sh/capacity-type": []string{"spot", "on-demand"}[n%2],
	}}}
	if n%50 == 49 {
		node.Spec.Taints = []v1.Taint{{Key: "gpu", Effect: v1.TaintEffectNoSchedule}}
	}
	return node
}

func largePod(p int, node string) *v1.Pod {
	app, started := fmt.Sprint("app-", p/50), metav1.NewTime(largeNow.Add(-time.Hour))
	set, own := app+"-5d8f7c9b6", &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "default", Name: fmt.Sprintf("%s-%05d", set, p), UID: types.UID(fmt.Sprintf("%036d", p)), CreationTimestamp: started,
			Labels:          map[string]string{"app": app, "pod-template-hash": "5d8f7c9b6"},
			Annotations:     map[string]string{"plimsoll.dev/split": "spot=90,on-demand=10"},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: set, UID: types.UID(set), Controller: new(true)}},
		},
		Spec: v1.PodSpec{
			NodeName: node, SchedulerName: "plimsoll",
			Containers:  []v1.Container{{Name: "main", Image: app + ":1", Resources: v1.ResourceRequirements{Requests: sized("500m", "2Gi")}}},
			Tolerations: []v1.Toleration{{Key: v1.TaintNodeNotReady, Operator: v1.TolerationOpExists, Effect: v1.TaintEffectNoExecute}},
			TopologySpreadConstraints: []v1.TopologySpreadConstraint{
				{MaxSkew: 1, TopologyKey: v1.LabelTopologyZone, WhenUnsatisfiable: v1.ScheduleAnyway, LabelSelector: own},
			},
			Affinity: &v1.Affinity{PodAntiAffinity: &v1.PodAntiAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []v1.WeightedPodAffinityTerm{
				{Weight: 100, PodAffinityTerm: v1.PodAffinityTerm{LabelSelector: own, TopologyKey: v1.LabelHostname}},
			}}},
		},
		Status: v1.PodStatus{Phase: v1.PodRunning, StartTime: &started, ContainerStatuses: []v1.ContainerStatus{
			{Name: "main", State: v1.ContainerState{Running: &v1.ContainerStateRunning{StartedAt: started}}},
		}},
	}
}

func explainOnOneScreen(t testing.TB, target, path string) string {
	t.Helper()
	output, status := run(t, "", "explain", target, "--from", path)
	if lines := strings.Count(output, "\n"); status != 0 || lines > 24 {
		t.Fatalf("exit status %d, %d lines:\n%s", status, lines, output)
	}
	return output
}

func TestExplainFitsAScreenAndWideLeavesNothingOut(t *testing.T) {
	const nodes = 150
	path := saveLarge(t, nodes)
	for _, target := range largeTargets {
		t.Log(explainOnOneScreen(t, target, path))
	}
	output, _ := run(t, "", "explain", "held", "-o", "wide", "--from", path)
	if rows := strings.Count(output, "\nnode-"); rows < nodes {
		t.Errorf("-o wide has %d rows for %d nodes", rows, nodes)
	}
}

// BenchmarkExplain is the whole command, from reading the file on, at 5,000 nodes and 50,000 pods.
func BenchmarkExplain(b *testing.B) {
	path := saveLarge(b, 5000)
	for i, name := range []string{"pending", "bound", "workload"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				explainOnOneScreen(b, largeTargets[i], path)
			}
		})
	}
}
