package autoscalers

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	. "plimsoll.dev/plimsoll/test/cluster"
)

const (
	ownMark           = "scale-up.plimsoll.dev/mark"
	scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	doNotDisrupt      = "karpenter.sh/do-not-disrupt"
)

const karpenterDefinition = `
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
 metadata: {name: %[2]s.karpenter.sh},
 spec: {group: karpenter.sh, scope: Cluster, names: {kind: %[1]s, plural: %[2]s},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`

// showSign makes the object by which an autoscaler is found, and returns a function that deletes it.
func (b *bed) showSign(autoscaler string) (hide func()) {
	b.t.Helper()
	if autoscaler == karpenter {
		for kind, plural := range map[string]string{"NodePool": "nodepools", "NodeClaim": "nodeclaims"} {
			b.Apply(fmt.Sprintf(karpenterDefinition, kind, plural))
			b.awaitResource("karpenter.sh/v1", plural)
		}
		b.Apply("{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: default}}")
		return func() { b.Delete("nodepools.karpenter.sh", "default") }
	}
	b.In("autoscaling").Apply(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: cluster-autoscaler-status,
 annotations: {cluster-autoscaler.kubernetes.io/last-updated: %q}}}`, time.Now().UTC()))
	return func() { b.In("autoscaling").Delete("configmap", "cluster-autoscaler-status") }
}

// markedNodes has, for each node that has either autoscaler's annotation or Plimsoll's, those that it has.
func (b *bed) markedNodes() map[string]string {
	marked := map[string]string{}
	for _, node := range b.Nodes() {
		for _, key := range []string{scaleDownDisabled, doNotDisrupt, ownMark} {
			if value, has := node.Annotations[key]; has {
				marked[node.Name] += key + "=" + value + " "
			}
		}
	}
	return marked
}

func markOf(annotation string) string {
	return annotation + "=true " + ownMark + "=" + annotation + " "
}

func (b *bed) awaitMarks(want map[string]string) {
	b.t.Helper()
	b.Eventually(fmt.Sprintf("the marks to be %v", want), func() bool { return maps.Equal(b.markedNodes(), want) })
}

// fill runs a pod on each node that uses more than half of it, and requests next to nothing.
func (b *bed) fill(nodes ...string) {
	for _, name := range nodes {
		b.Metrics.SetAppMemory("on-"+name, "60Gi")
		b.Create(Pod("on-"+name, On(name), Age(time.Hour)))
	}
}

func TestAutoFollowsAnAutoscalerThatComesAndGoes(t *testing.T) {
	forBothAutoscalers(t, func(t *testing.T, autoscaler string) {
		annotation, options := scaleDownDisabled, []NodeOption{}
		if autoscaler == karpenter {
			annotation, options = doNotDisrupt, []NodeOption{NodeLabel("karpenter.sh/nodepool", "default")}
		}
		b := bedOn(t, New(t, Options{}), node("a", options...), node("b", options...))
		b.grantStandIns()
		b.fill("a", "b")
		b.start("headroom: {maxHold: forever}")
		b.Create(Pod("web", hungry))
		b.Decided("web", 1)
		b.awaitPasses()
		if standIns, patches := b.writes("create", "pods", http.StatusCreated), b.writes("patch", "nodes", http.StatusOK); standIns+patches > 0 {
			t.Fatalf("with no autoscaler there were %d stand-ins and %d writes to nodes", standIns, patches)
		}

		hide := b.showSign(autoscaler)
		b.expectWords(b.AwaitEvent("StandInCreated", "web").Message, autoscaler)
		b.awaitMarks(map[string]string{"a": markOf(annotation), "b": markOf(annotation)})
		b.expectWords(b.AwaitEvent("NodeMarked", "a").Message, annotation)
		if found, marked := b.scheduler.Metric("plimsoll_autoscaler", "name="+autoscaler), b.scheduler.Metric("plimsoll_marked_nodes"); found != 1 || marked != 2 {
			t.Errorf("the gauges say %v autoscaler and %v marks", found, marked)
		}

		if autoscaler == karpenter {
			b.Apply(`{apiVersion: karpenter.sh/v1, kind: NodeClaim, metadata: {name: claim},
 status: {nodeName: a, conditions: [{type: Drifted, status: "True"}]}}`)
		} else {
			b.Patch("node", "a", "spec: {unschedulable: true}")
		}
		b.awaitMarks(map[string]string{"b": markOf(annotation)})

		hide()
		b.awaitMarks(nil)
		b.awaitStandIns(0)
		b.Eventually("the labels to go", func() bool {
			return Count(b.Nodes(), func(node *v1.Node) bool { return node.Labels["plimsoll.dev/existing"] != "" }) == 0
		})
	})
}

func TestAutoIsQuietWithoutItsRights(t *testing.T) {
	b := newBed(t, node("a"), node("b"))
	defer b.showSign(clusterAutoscaler)()
	b.fill("a", "b")
	b.start("")
	b.Create(Pod("web", hungry))
	b.Decided("web", 1)
	b.awaitPasses()
	b.awaitPasses()
	if refused := Count(b.Writes(), func(w Write) bool { return w.Code == http.StatusForbidden && w.Resource != "configmaps" }); refused > 0 || len(b.Events("StandInFailed")) > 0 {
		t.Errorf("%d writes were refused, and the events are %v", refused, b.Events("StandInFailed"))
	}
	if lines := strings.Count(b.scheduler.Log(), "needs to find an autoscaler"); lines != 2 {
		t.Errorf("the log names a missing right %d times, want once for each autoscaler", lines)
	}
}

func TestOnlyPlimsollsOwnMarksAreRemoved(t *testing.T) {
	const named = "{moves: {after: 1s}, scaleUp: {autoscaler: ClusterAutoscaler}}"
	b := newBed(t, node("before"), node("changed"), node("taken"), node("needed"), node("spare"))
	b.Patch("node", "before", "metadata: {annotations: {"+scaleDownDisabled+": 'true'}}")
	b.grantStandIns()
	b.fill("before", "changed", "taken", "needed", "spare")
	b.start(named)
	ours := markOf(scaleDownDisabled)
	want := map[string]string{"before": scaleDownDisabled + "=true ", "changed": ours, "taken": ours, "needed": ours, "spare": ours}
	b.awaitMarks(want)

	b.Patch("node", "changed", "metadata: {annotations: {"+scaleDownDisabled+": 'false'}}")
	b.Patch("node", "taken", "metadata: {annotations: {"+ownMark+": null}}")
	b.Metrics.SetAppMemory("on-spare", "5Gi")
	want["changed"], want["taken"] = scaleDownDisabled+"=false ", scaleDownDisabled+"=true "
	delete(want, "spare")
	b.awaitMarks(want)

	b.scheduler.Kill()
	patches := b.writes("patch", "nodes", http.StatusOK)
	b.start(named)
	b.awaitPasses()
	if more := b.writes("patch", "nodes", http.StatusOK) - patches; more > 0 {
		t.Errorf("a new leader wrote to the nodes %d times, though nothing had changed", more)
	}

	for _, off := range []string{"scaleUp: {autoscaler: None}", "{mode: Observe, scaleUp: {autoscaler: ClusterAutoscaler}}"} {
		b.scheduler.Kill()
		b.start(named)
		b.Create(Pod("web", Rule("expected-memory", "90Gi")))
		b.awaitStandIns(1)
		want["needed"] = ours
		b.awaitMarks(want)

		b.scheduler.Kill()
		b.Delete("pod", "web")
		b.start(off)
		delete(want, "needed")
		b.awaitMarks(want)
		b.awaitStandIns(0)
	}
}

func TestOneNodeHasPodsOfTwoProfiles(t *testing.T) {
	b := newBed(t, node("a"), node("b"))
	b.grantStandIns()
	b.fill("a")
	packed := func(template *v1.PodTemplateSpec) { template.Spec.SchedulerName = "plimsoll-pack" }
	// Either of these would fit on a, but not both.
	b.Metrics.SetAppMemory("web", "20Gi")
	b.Metrics.SetAppMemory("batch", "20Gi")
	b.Create(Pod("web", On("b"), Age(time.Hour)), Pod("batch", On("b"), Age(time.Hour), packed))
	b.startAsTheChartDoes("{usage: {interval: 250ms}, moves: {after: 1s}, scaleUp: {autoscaler: ClusterAutoscaler}}")
	b.awaitMarks(map[string]string{"a": markOf(scaleDownDisabled), "b": markOf(scaleDownDisabled)})
	b.Delete("pod", "batch")
	b.awaitMarks(map[string]string{"a": markOf(scaleDownDisabled)})
}

// Without that, every held pod would land on the first node that an autoscaler adds to an empty cluster.
func TestANewNodeIsHeldToEstimatesOnlyBesideAnAutoscaler(t *testing.T) {
	for name, placed := range map[string]int{"none": 3, clusterAutoscaler: 2} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t)
			b.grantStandIns()
			b.Metrics.SetUnmeasured("new")
			b.start("")
			if name == clusterAutoscaler {
				defer b.showSign(name)()
				b.Eventually("the autoscaler to be found", func() bool { return b.scheduler.Metric("plimsoll_autoscaler") == 1 })
			}
			b.Create(node("new"))
			b.Create(Deployment(3, Template("web", hungry)))
			if held := len(b.Decided("web", 3)); held != 3-placed {
				t.Errorf("%d pods are held, want %d", held, 3-placed)
			}
		})
	}
}
