// Package e2e checks what Plimsoll promises, through the built scheduler and a real control plane.
//
// Most nodes have 100Gi and 100 cores, so an amount is also a percentage.
package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/rand"

	. "plimsoll.dev/plimsoll/test/cluster"
)

func TestMain(m *testing.M) { os.Exit(Main(m)) }

// Schedulers run with the rights that the chart gives, and no more.
const chartUser = "system:serviceaccount:plimsoll:plimsoll"

var chartKubeconfig string

// bed is an empty cluster and, after start, its scheduler.
type bed struct {
	*Cluster
	t         *testing.T
	scheduler *Scheduler
}

func newBed(t *testing.T, objects ...runtime.Object) *bed {
	t.Helper()
	b := &bed{Cluster: Shared(t), t: t}
	if chartKubeconfig == "" {
		b.ApplyFile("config/manifests/namespace.yaml")
		b.ApplyFile("config/manifests/rendered.yaml")
		chartKubeconfig = b.KubeconfigFor("plimsoll", "plimsoll")
		b.Reset() // keeps the roles
	}
	b.Create(objects...)
	return b
}

// start runs the recommended profile with these changes to its arguments.
func (b *bed) start(args string) { b.t.Helper(); b.startWith(SchedulerOptions{Args: args}) }

// startWith lets the pods that are already bound start first, so that the first sample has them.
func (b *bed) startWith(options SchedulerOptions) {
	b.t.Helper()
	b.Eventually("the bound pods to start", func() bool {
		return Count(b.AllPods(), func(pod *v1.Pod) bool { return IsBound(pod) && pod.Status.Phase == v1.PodPending }) == 0
	})
	options.Kubeconfig = chartKubeconfig
	b.scheduler = b.StartScheduler(options)
}

// run is a subtest in the same cluster.
func (b *bed) run(name string, test func(*bed)) {
	b.t.Run(name, func(t *testing.T) { test(&bed{Cluster: b.For(t), t: t, scheduler: b.scheduler}) })
}

func node(name string, options ...NodeOption) *v1.Node { return Node(name, "100", "100Gi", options...) }

func spot(name string, options ...NodeOption) *v1.Node {
	return node(name, append(options, NodeLabel(CapacityType, "spot"))...)
}

func onDemand(name string, options ...NodeOption) *v1.Node {
	return node(name, append(options, NodeLabel(CapacityType, "on-demand"))...)
}

func zone(name string) NodeOption { return NodeLabel(v1.LabelTopologyZone, name) }
func pool(name string) NodeOption { return NodeLabel("pool", name) }
func cordoned(n *v1.Node)         { n.Spec.Unschedulable = true }

func pinnedTo(node string) PodOption { return OnlyOn(v1.LabelHostname, node) }

func slowToStop(p *v1.PodTemplateSpec) { p.Spec.TerminationGracePeriodSeconds = new(int64(3600)) }

// busy fills most of a node honestly, so that the score would send pods elsewhere.
func busy(node string) *v1.Pod { return Pod("busy-"+node, On(node), Requests("70", "70Gi")) }

// deploy creates a Deployment and returns where its pods run.
func (b *bed) deploy(replicas int32, app string, options ...PodOption) Counts {
	b.t.Helper()
	b.Create(Deployment(replicas, Template(app, options...)))
	b.Settle(app, int(replicas))
	return b.Placed(app)
}

// try creates a pod and returns it once it is bound or found unschedulable.
func (b *bed) try(app string, options ...PodOption) *v1.Pod {
	b.t.Helper()
	b.Create(Pod(app, options...))
	b.Decided(app, 1)
	return b.Pod(app)
}

// expectOn creates a pod, which must be bound to this node at the first try.
func (b *bed) expectOn(node, app string, options ...PodOption) {
	b.t.Helper()
	if pod := b.try(app, options...); pod.Spec.NodeName != node {
		b.t.Errorf("%s is on %q, want %s. %s", app, pod.Spec.NodeName, node, WhyPending(pod))
	}
}

// expectHeld checks that a pod is Pending, with a message that has all these words.
func (b *bed) expectHeld(pod *v1.Pod, words ...string) {
	b.t.Helper()
	if IsBound(pod) {
		b.t.Fatalf("%s was bound to %s, and should have been held", pod.Name, pod.Spec.NodeName)
	}
	b.expectWords(WhyPending(pod), words...)
}

// awaitOn waits for a Pending pod to run, which must be on this node.
func (b *bed) awaitOn(node, app string) {
	b.t.Helper()
	b.Settle(app, 1)
	b.Placed(app).Expect(b.t, Counts{node: 1})
}

// remove deletes a pod and waits until it is gone, or another has its name.
func (b *bed) remove(pod *v1.Pod) {
	b.t.Helper()
	b.Delete("pod", pod.Name)
	b.Eventually(pod.Name+" to go", func() bool {
		now := b.Pod(pod.Name)
		return now == nil || now.UID != pod.UID
	})
}

func (b *bed) expectWords(text string, words ...string) {
	b.t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			b.t.Errorf("%q is missing from: %s", word, text)
		}
	}
	if strings.Contains(text, "%!") {
		b.t.Errorf("garbled: %s", text)
	}
}

func (b *bed) expectWarning(reason, namePrefix string, words ...string) {
	b.t.Helper()
	event := b.AwaitEvent(reason, namePrefix)
	if event.Type != v1.EventTypeWarning {
		b.t.Errorf("%s has type %s", reason, event.Type)
	}
	b.expectWords(event.Message, words...)
}

// eventsAbout first has one more pod scheduled, so that the events of earlier pods have arrived.
func (b *bed) eventsAbout(reason, namePrefix string) (events []v1.Event) {
	b.t.Helper()
	marker := b.try(uniqueName("marker"), pinnedTo("no-such-node"))
	b.AwaitEvent("FailedScheduling", marker.Name)
	b.remove(marker)
	for _, event := range b.Events(reason) {
		if strings.HasPrefix(event.InvolvedObject.Name, namePrefix) {
			events = append(events, event)
		}
	}
	return events
}

func (b *bed) expectNoEvent(reason, namePrefix string) {
	b.t.Helper()
	if events := b.eventsAbout(reason, namePrefix); len(events) > 0 {
		b.t.Errorf("%s about %s: %s", reason, events[0].InvolvedObject.Name, events[0].Message)
	}
}

func (b *bed) awaitMetric(want float64, name string, labels ...string) {
	b.t.Helper()
	b.Eventually(fmt.Sprintf("%s%v to be %v", name, labels, want), func() bool { return b.scheduler.Metric(name, labels...) == want })
}

// expectWaited checks the time from a pod's creation to its start. Both are cut to the second.
func (b *bed) expectWaited(pod *v1.Pod, least time.Duration) {
	b.t.Helper()
	if waited := pod.Status.StartTime.Sub(pod.CreationTimestamp.Time); waited < least {
		b.t.Errorf("%s started after %v, want %v or more", pod.Name, waited, least)
	}
}

// highPriority preempts ordinary pods.
func (b *bed) highPriority() PodOption {
	b.t.Helper()
	b.Apply("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1000}")
	b.Eventually("the priority class to be admitted", func() bool {
		_, err := b.Client.CoreV1().Pods(b.Namespace).Create(b.Context(), Pod("trial", Priority("high")), metav1.CreateOptions{DryRun: dryRun})
		return err == nil
	})
	return Priority("high")
}

var dryRun = []string{metav1.DryRunAll}

func uniqueName(prefix string) string { return prefix + "-" + rand.String(6) }
