// Package autoscalers checks stand-ins and rebalancing, through the built scheduler and a real
// control plane. Some tests also need the real autoscalers: see docs/autoscalers.md.
package autoscalers

import (
	"os"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	. "plimsoll.dev/plimsoll/test/cluster"
)

func TestMain(m *testing.M) { os.Exit(Main(m)) }

const (
	clusterAutoscaler = "ClusterAutoscaler"
	karpenter         = "Karpenter"
	home              = "plimsoll" // the scheduler's namespace, its account, and where stand-ins live
)

// The rights that the chart adds for scaleUp and for moves.
const (
	scaleUpBindings = `
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: "plimsoll:stand-ins", namespace: plimsoll},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "plimsoll:stand-ins"},
 subjects: [{kind: ServiceAccount, name: plimsoll, namespace: plimsoll}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: "plimsoll:scale-up"},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "plimsoll:scale-up"},
 subjects: [{kind: ServiceAccount, name: plimsoll, namespace: plimsoll}]}`
	movesRole = `
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "plimsoll:moves"}, rules: [
 {apiGroups: [""], resources: [pods/eviction], verbs: [create]},
 {apiGroups: [apps], resources: [deployments], verbs: [get]}, {apiGroups: [apps], resources: [daemonsets], verbs: [list]}]}`
)

func movesBinding(kind string) string {
	return `{apiVersion: rbac.authorization.k8s.io/v1, kind: ` + kind + `, metadata: {name: "plimsoll:moves"},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "plimsoll:moves"},
 subjects: [{kind: ServiceAccount, name: plimsoll, namespace: plimsoll}]}`
}

// bed is a cluster whose scheduler has the rights of the plain manifests, but those for scaleUp only once they are granted.
type bed struct {
	*Cluster
	t         *testing.T
	scheduler *Scheduler
}

func newBed(t *testing.T, objects ...runtime.Object) *bed {
	t.Helper()
	return bedOn(t, Shared(t), objects...)
}

func bedOn(t *testing.T, c *Cluster, objects ...runtime.Object) *bed {
	t.Helper()
	b := &bed{Cluster: c, t: t}
	b.ApplyFile("config/manifests/namespace.yaml")
	b.ApplyFile("config/manifests/rendered.yaml")
	b.Patch("namespace", home, "metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}")
	b.In(home).Delete("deployment", home)
	b.In(home).Delete("rolebinding", "plimsoll:stand-ins")
	b.Delete("clusterrolebinding", "plimsoll:moves", "plimsoll:scale-up")
	b.Create(objects...)
	return b
}

func (b *bed) grantEviction() {
	b.t.Helper()
	b.Apply(movesRole)
	b.Apply(movesBinding("ClusterRoleBinding"))
}

func (b *bed) grantStandIns() { b.t.Helper(); b.Apply(scaleUpBindings) }

func (b *bed) start(args string) {
	b.t.Helper()
	b.scheduler = b.StartScheduler(SchedulerOptions{Args: args, Kubeconfig: b.KubeconfigFor(home, home)})
}

// startAsTheChartDoes runs the two profiles of the chart's default values.
func (b *bed) startAsTheChartDoes(args string) {
	b.t.Helper()
	config, err := os.ReadFile(RepoPath("config/manifests/scheduler.yaml"))
	b.Must(err)
	b.scheduler = b.StartScheduler(SchedulerOptions{Config: string(config), Args: args, Kubeconfig: b.KubeconfigFor(home, home)})
}

func (b *bed) startFor(autoscaler string) {
	b.t.Helper()
	b.grantStandIns()
	b.start("{headroom: {maxHold: forever}, scaleUp: {autoscaler: " + autoscaler + "}}")
}

func (b *bed) standIns() []*v1.Pod {
	return slices.DeleteFunc(b.AllPods(), func(pod *v1.Pod) bool {
		_, labelled := pod.Labels["plimsoll.dev/stand-in"]
		return !labelled
	})
}

func (b *bed) expectWords(text string, words ...string) {
	b.t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			b.t.Errorf("%q is missing from: %s", word, text)
		}
	}
}

// writes counts the scheduler's requests of one kind that got this HTTP status.
func (b *bed) writes(verb, resource string, code int32) int {
	b.t.Helper()
	return Count(b.Writes(), func(write Write) bool {
		return strings.HasSuffix(write.User, ":"+home) && write.Verb == verb && write.Resource == resource && write.Code == code
	})
}

// Nodes have 100Gi and 100 cores, so an amount is also a percentage.
func node(name string, options ...NodeOption) *v1.Node { return Node(name, "100", "100Gi", options...) }

func spot(name string, options ...NodeOption) *v1.Node {
	return node(name, append(options, NodeLabel(CapacityType, "spot"))...)
}

func onDemand(name string, options ...NodeOption) *v1.Node {
	return node(name, append(options, NodeLabel(CapacityType, "on-demand"))...)
}

func pool(name string) NodeOption { return NodeLabel("pool", name) }
func zone(name string) NodeOption { return NodeLabel(v1.LabelTopologyZone, name) }
