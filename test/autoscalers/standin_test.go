package autoscalers

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "plimsoll.dev/plimsoll/test/cluster"
)

var hungry = Rule("expected-memory", "34Gi") // two fit under the line of an empty node

func hotBed(t *testing.T, options ...NodeOption) *bed {
	t.Helper()
	b := newBed(t, node("hot", options...))
	b.Metrics.SetNodeMemory("hot", "80Gi")
	return b
}

func TestAHotClusterAsksForNodesUntilEveryPodHasLanded(t *testing.T) {
	forBothAutoscalers(t, func(t *testing.T, autoscaler string) {
		b := hotBed(t)
		b.startFor(autoscaler)
		b.Create(Deployment(3, Template("web", hungry)))
		// 34Gi is 85% of 40Gi: on a smaller node the line would refuse the pod again.
		b.expectAskFor(b.awaitStandIns(3), Node("enough", "1", "40Gi"), Node("small", "1", "39Gi"))
		b.expectWords(b.AwaitEvent("StandInCreated", "web").Message, "plimsoll/stand-in-", autoscaler)
		b.Eventually("the gauge", func() bool { return b.scheduler.Metric("plimsoll_stand_ins", "profile=plimsoll") == 3 })

		b.Create(node("first"))
		last := b.awaitStandIns(1)
		b.expectAskFor(last, node("second"))
		b.Create(node("second"))
		b.Settle("web", 3)
		b.Placed("web").Expect(t, Counts{"first": 2, "second": 1})
		b.awaitStandIns(0)
		if bindings := b.writes("create", "pods/binding", http.StatusCreated); bindings != 3 {
			t.Errorf("%d pods were bound, want the 3 replicas and no stand-in", bindings)
		}
		if !b.deletedBefore(last[0], func(w Write) bool { return w.Resource == "pods/binding" }) {
			t.Error("the last stand-in outlived its pod's binding, so an autoscaler could have counted both")
		}
	})
}

func TestAStandInAsksForTheRightPool(t *testing.T) {
	const instanceType = v1.LabelInstanceTypeStable
	for name, c := range map[string]struct {
		options  []PodOption
		replicas int32
		right    *v1.Node
		wrong    []*v1.Node
	}{
		"wait for an empty pool": {
			[]PodOption{Rule("split", "spot=100"), Rule("wait", "forever")}, 1, spot("spot"), []*v1.Node{onDemand("od"), node("plain")}},
		"split-max": {
			[]PodOption{Rule("split-max", "on-demand=2")}, 3, spot("spot"), []*v1.Node{onDemand("od"), node("plain")}},
		"a name in mixed case": {
			[]PodOption{Rule("split-by", instanceType), Rule("split", "Standard_D4s=1"), Rule("wait", "1h")}, 1,
			node("d4", NodeLabel(instanceType, "Standard_D4s")), []*v1.Node{node("d8", NodeLabel(instanceType, "Standard_D8s"))}},
		"every other pool": {
			[]PodOption{Rule("split-by", "pool"), Rule("split", "large=1,*=1"), Rule("split-max", "large=1")}, 2,
			node("other", pool("other")), []*v1.Node{node("large", pool("large"))}},
		"the pod's own rules": {
			[]PodOption{Rule("split", "spot=1"), Rule("wait", "1h"), OnlyOn("pool", "large"), Tolerate("ours")}, 1,
			spot("ours", pool("large"), Taint("ours", v1.TaintEffectNoSchedule)),
			[]*v1.Node{spot("small", pool("small")), spot("theirs", pool("large"), Taint("theirs", v1.TaintEffectNoSchedule))}},
	} {
		t.Run(name, func(t *testing.T) {
			forBothAutoscalers(t, func(t *testing.T, autoscaler string) {
				b := newBed(t, onDemand("roomy", pool("large")))
				b.startFor(autoscaler)
				b.Create(Deployment(c.replicas, Template("web", c.options...)))
				b.expectAskFor(b.awaitStandIns(1), c.right, c.wrong...)
				b.Create(c.right)
				b.Settle("web", int(c.replicas))
				b.awaitStandIns(0)
			})
		})
	}
}

func TestAPreferredPoolIsAskedFor(t *testing.T) {
	worker := Pod("worker", PreferNodes(100, "pool", "small"), PreferNodes(90, "pool", "large"), Rule("wait", "forever"))
	t.Run("from zero", func(t *testing.T) {
		b := newBed(t, node("roomy", pool("large")))
		b.startFor(clusterAutoscaler)
		b.Create(worker)
		b.expectAskFor(b.awaitStandIns(1), node("small", pool("small")), node("large", pool("large")))
	})
	t.Run("of Karpenter only where it sees room there", func(t *testing.T) {
		b := hotBed(t, pool("small"))
		b.Create(node("roomy", pool("large")))
		b.startFor(karpenter)
		b.Create(Pod("elsewhere", PreferNodes(100, "pool", "empty"), Rule("wait", "forever")))
		b.Decided("elsewhere", 1)
		big := worker.DeepCopy()
		big.Annotations["plimsoll.dev/expected-memory"] = "34Gi"
		b.Create(big)
		b.expectOnlyStandInFor("worker")
		b.expectAskFor(b.standIns(), node("small", pool("small")), node("large", pool("large")))
	})
}

// expectOnlyStandInFor takes the last pod to be held, so the earlier ones have been passed over.
func (b *bed) expectOnlyStandInFor(pod string) {
	b.t.Helper()
	b.AwaitEvent("StandInCreated", pod)
	if got := b.awaitStandIns(1)[0].Annotations["stand-in.plimsoll.dev/pod"]; got != "default/"+pod {
		b.t.Errorf("the stand-in is for %s, want %s", got, pod)
	}
}

func TestAStandInKeepsToTheZonesThatThePodCanUse(t *testing.T) {
	b := hotBed(t, zone("a"))
	b.Create(node("cool", zone("b")), Pod("rival", On("cool")))
	b.Apply(zonalVolume)
	b.startFor(clusterAutoscaler)
	b.Create(Pod("stateful", hungry, mount(v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: "zonal"}})))
	b.Create(Pod("apart", hungry, func(p *v1.PodTemplateSpec) {
		p.Spec.Affinity = &v1.Affinity{PodAntiAffinity: &v1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []v1.PodAffinityTerm{{
			LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{AppLabel: "rival"}}, TopologyKey: v1.LabelTopologyZone,
		}}}}
	}))
	b.expectAskFor(b.awaitStandIns(2), node("a", zone("a")), node("b", zone("b")))
}

const zonalVolume = `
{apiVersion: v1, kind: PersistentVolume, metadata: {name: zonal}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce],
 csi: {driver: disk.test, volumeHandle: one}, claimRef: {namespace: default, name: zonal},
 nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [a]}]}]}}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: zonal, annotations: {pv.kubernetes.io/bind-completed: "yes"}},
 spec: {volumeName: zonal, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`

func mount(source v1.VolumeSource) PodOption {
	return func(p *v1.PodTemplateSpec) { p.Spec.Volumes = []v1.Volume{{Name: "data", VolumeSource: source}} }
}

func TestAStandInCarriesOnlyThePodsSize(t *testing.T) {
	const gpu = "example.com/gpu"
	withGPU := func(n *v1.Node) { n.Status.Allocatable[gpu] = resource.MustParse("1") }
	b := hotBed(t, withGPU)
	b.startFor(clusterAutoscaler)
	b.Create(Pod("web", hungry, Label("private", "private"), Annotation("private", "private"),
		mount(v1.VolumeSource{Secret: &v1.SecretVolumeSource{SecretName: "private"}}), func(p *v1.PodTemplateSpec) {
			p.Spec.ImagePullSecrets = []v1.LocalObjectReference{{Name: "private"}}
			main := &p.Spec.Containers[0]
			main.Image, main.Args, main.Env = "private", []string{"private"}, []v1.EnvVar{{Name: "private"}}
			main.Resources.Limits = v1.ResourceList{gpu: resource.MustParse("1")}
		}))
	standIns := b.awaitStandIns(1)
	b.expectAskFor(standIns, node("gpu", withGPU), node("plain"))
	standIn := standIns[0]
	text, err := json.Marshal(standIn)
	b.Must(err)
	if standIn.Namespace != home || len(standIn.Labels) != 1 || len(standIn.Spec.Volumes) > 0 || strings.Contains(string(text), "private") {
		t.Errorf("the stand-in carries too much: %s", text)
	}
}

func TestNoStandInWhereItWouldNotHelp(t *testing.T) {
	b := hotBed(t)
	b.startFor(clusterAutoscaler)
	for _, pod := range []*v1.Pod{
		Pod("unplaceable", Requests("1", "200Gi")),
		Pod("pinned", hungry, OnlyOn(v1.LabelHostname, "hot")),
		Pod("capped", Rule("split-max", "spot=0,on-demand=0")),
		Pod("held", hungry),
	} {
		b.Create(pod)
		b.Decided(pod.Name, 1)
	}
	b.expectOnlyStandInFor("held")
}

func TestANewNodeThatStaysEmptyBringsNoOther(t *testing.T) {
	forBothAutoscalers(t, func(t *testing.T, autoscaler string) {
		b := hotBed(t, pool("a"))
		b.Create(node("other", pool("b")))
		b.Metrics.SetNodeMemory("other", "80Gi")
		b.startFor(autoscaler)
		b.Create(Pod("web", hungry, OnlyOn("pool", "a")))
		b.awaitStandIns(1)
		b.awaitNextSecond()

		b.Metrics.SetNodeMemory("leaky", "80Gi")
		b.Create(node("leaky", pool("a"), Taint("starting", v1.TaintEffectNoSchedule)))
		b.scheduler.AwaitSample()
		b.Patch("node", "leaky", "spec: {taints: null}")
		b.Eventually("the pod to be refused by both nodes", func() bool { return strings.Contains(WhyPending(b.Pod("web")), "2 node(s) ") })
		b.Create(Pod("witness", hungry, OnlyOn("pool", "b")))
		b.AwaitEvent("StandInCreated", "witness")
		if !slices.ContainsFunc(b.standIns(), func(standIn *v1.Pod) bool { return b.takes(b.Node("leaky"), standIn) }) {
			t.Error("the stand-in asks for another node like the one that did not help")
		}
	})
}

func TestAPodThatPreemptsAsksForNoNode(t *testing.T) {
	b := newBed(t, node("hot", pool("a")), node("other", pool("b")))
	victim := Pod("victim", On("hot"), Requests("1", "10Gi"))
	victim.Spec.TerminationGracePeriodSeconds = new(int64(3600))
	b.Kubelets.SetShutdownTime(time.Hour) // the nomination lasts only until the victim has gone
	b.Create(victim)
	b.Settle("victim", 1)
	b.Metrics.SetAppMemory("victim", "70Gi")
	b.Metrics.SetNodeMemory("other", "80Gi")
	b.startFor(clusterAutoscaler)
	b.Apply("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1000}")
	b.Eventually("the priority class to be admitted", func() bool {
		urgent := Pod("urgent", hungry, OnlyOn("pool", "a"), Priority("high"))
		_, err := b.Client.CoreV1().Pods(b.Namespace).Create(b.Context(), urgent, metav1.CreateOptions{})
		return err == nil
	})
	b.Decided("urgent", 1)
	b.Eventually("the pod to be nominated", func() bool { return b.Pod("urgent").Status.NominatedNodeName == "hot" })
	b.Create(Pod("witness", hungry, OnlyOn("pool", "b")))
	b.expectOnlyStandInFor("witness")
	if created := b.writes("create", "pods", http.StatusCreated); created != 1 {
		t.Errorf("%d stand-ins were created, want only that of the witness", created)
	}
}
