package e2e

import (
	"context"
	"fmt"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	. "plimsoll.dev/plimsoll/test/cluster"
)

var (
	forever = Rule("wait", "forever")
	small   = PreferNodes(100, "pool", "small")
	large   = PreferNodes(90, "pool", "large")
)

func TestEmptyPoolIsWaitedForThroughItsFirstNodesStart(t *testing.T) {
	for _, taint := range []string{
		v1.TaintNodeNotReady, "node.cloudprovider.kubernetes.io/uninitialized", "karpenter.sh/unregistered",
		"startup-taint.cluster-autoscaler.kubernetes.io/agent", "node.cilium.io/agent-not-ready",
	} {
		t.Run(taint, func(t *testing.T) {
			b := newBed(t, onDemand("large", pool("large")))
			b.start("")
			b.expectHeld(b.try("affinity", small, large, forever), "wait")
			b.Create(Deployment(4, Template("split", threeToOne, forever)))
			b.Decided("split", 4)
			b.Placed("split").Expect(t, Counts{"large": 1})
			b.awaitMetric(4, "plimsoll_held_pods", "reason=wait")

			b.Create(spot("small", pool("small"), Taint(taint, v1.TaintEffectNoSchedule)))
			b.awaitMetric(2, "scheduler_cache_size", "type=nodes")
			b.expectHeld(b.try("latecomer", small, large, forever), "wait")
			b.Patch("node", "small", "spec: {taints: null}")
			b.awaitOn("small", "affinity")
			b.awaitOn("small", "latecomer")
			b.Settle("split", 4)
			b.Placed("split").Expect(t, Counts{"small": 3, "large": 1})
		})
	}
}

func TestCordonedNodeCountsAsAbsent(t *testing.T) {
	b := newBed(t, node("small", pool("small"), cordoned), node("large", pool("large")))
	b.start("")
	b.expectHeld(b.try("worker", small, large, forever), "wait")
	b.Patch("node", "small", "spec: {unschedulable: false}")
	b.awaitOn("small", "worker")
}

func TestWaitEndsByItself(t *testing.T) {
	b := newBed(t, onDemand("large", pool("large")))
	b.start("usage: {source: None}") // so that no sample wakes the pods
	b.Create(Pod("affinity", small, large, Rule("wait", "3s")), Deployment(1, Template("split", threeToOne, Rule("wait", "3s"))))
	for _, app := range []string{"affinity", "split"} {
		b.awaitOn("large", app)
		b.expectWaited(b.Pods(app)[0], 3*time.Second)
	}
	b.expectWarning("PreferenceNotMet", "split", "spot")
	b.awaitMetric(0, "plimsoll_held_pods")
}

func TestPodThatCouldNeverUseItsPoolDoesNotWait(t *testing.T) {
	b := newBed(t, Node("small", "4", "16Gi", pool("small"), zone("a"), Taint("dedicated", v1.TaintEffectNoSchedule)),
		node("large", pool("large"), zone("b")), Pod("filler", On("small"), Requests("4", "1Gi")))
	elsewhere := b.zonalVolume("b")
	b.start("")
	tolerant := Tolerate("dedicated")
	b.expectHeld(b.try("fits", small, large, forever, tolerant), "wait")
	b.expectOn("large", "intolerant", small, large, forever)
	b.expectOn("large", "too-large", small, large, forever, tolerant, Requests("1", "17Gi"))
	b.expectOn("large", "volume", small, large, forever, tolerant, elsewhere)
	b.expectOn("large", "selector", small, large, forever, tolerant, OnlyOn("pool", "large"))
	b.expectOn("large", "no-first-choice", forever)

	b.Delete("pod", "filler")
	b.awaitOn("small", "fits")
}

func TestWaitingPodTakesItsPoolWhenItCools(t *testing.T) {
	b := newBed(t, node("small", pool("small")), node("large", pool("large")))
	b.Metrics.SetNodeMemory("small", "90Gi")
	b.start("")
	b.expectHeld(b.try("worker", small, large, forever), memoryLine)
	b.Metrics.SetNodeMemory("small", "50Gi")
	b.awaitOn("small", "worker")
}

func TestWaitingPodPreemptsNobodyOutsideItsPool(t *testing.T) {
	b := newBed(t, node("large", pool("large")), Pod("filler", On("large"), Requests("100", "1Gi")))
	urgent := b.highPriority()
	b.start("")
	b.expectHeld(b.try("worker", small, large, forever, urgent))
	b.Create(node("small", pool("small")))
	b.awaitOn("small", "worker")
	b.Placed("filler").Expect(t, Counts{"large": 1})
}

// Another node has room, so a preemption here would be the doing of a soft rule.
func TestWaitCausesNoPreemptionInItsPool(t *testing.T) {
	b := newBed(t, node("small", pool("small")), node("large", pool("large")), Pod("filler", On("small"), Requests("100", "1Gi")))
	urgent := b.highPriority()
	b.start("")
	b.Create(Pod("worker", small, large, Rule("wait", "2s"), urgent))
	b.awaitOn("large", "worker")
	b.Placed("filler").Expect(t, Counts{"small": 1})
}

func TestRemovingTheAnnotationEndsTheWait(t *testing.T) {
	b := newBed(t, node("large", pool("large")))
	b.start("")
	b.expectHeld(b.try("worker", small, large, forever), "wait")
	b.Patch("pod", "worker", "metadata: {annotations: {plimsoll.dev/wait: null}}")
	b.awaitOn("large", "worker")
}

func TestWaitOutlastsDevicesThatAreInUseOrNotYetAdvertised(t *testing.T) {
	withGPU := func(n *v1.Node) {
		n.Status.Capacity["example.com/gpu"], n.Status.Allocatable["example.com/gpu"] = resource.MustParse("1"), resource.MustParse("1")
	}
	b := newBed(t, node("small", pool("small")), node("large", pool("large"), withGPU))
	b.Apply("{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: any}, spec: {}}")
	for _, name := range []string{"small", "large"} {
		b.Apply(fmt.Sprintf(`{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: %[1]s},
  spec: {driver: example.com, nodeName: %[1]s, pool: {name: %[1]s, resourceSliceCount: 1}, devices: [{name: only}]}}`, name))
	}
	claim := func(name string) PodOption {
		b.Apply("{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: " + name + "}, spec: {devices: {requests: [{name: one, exactly: {deviceClassName: any}}]}}}")
		t.Cleanup(func() { // the controller that would release it does not run here
			_, _ = b.Client.ResourceV1().ResourceClaims(b.Namespace).Patch(context.Background(), name, types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`), metav1.PatchOptions{})
		})
		return func(p *v1.PodTemplateSpec) {
			p.Spec.ResourceClaims = []v1.PodResourceClaim{{Name: "device", ResourceClaimName: &name}}
		}
	}
	first, second, third := claim("first"), claim("second"), claim("third")
	b.start("")
	b.expectOn("small", "first", small, forever, first)
	b.expectHeld(b.try("second", small, forever, second), "waits")
	b.expectOn("large", "never-there", small, forever, third, pinnedTo("large"))
	b.expectHeld(b.try("gpu", small, forever, func(p *v1.PodTemplateSpec) {
		p.Spec.Containers[0].Resources.Limits = v1.ResourceList{"example.com/gpu": resource.MustParse("1")}
	}), "waits")
}
