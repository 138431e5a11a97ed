package autoscalers

import (
	"net/http"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "plimsoll.dev/plimsoll/test/cluster"
)

func TestASplitComesBackAfterASpotOutage(t *testing.T) {
	b := newBed(t, spot("spot-0"), spot("spot-1"), onDemand("od"))
	b.grantEviction()
	b.start("")
	b.Create(Deployment(10, rebalanced("web", "spot=90,on-demand=10")))
	b.budget("web", 2) // looser than one at a time, so that it is Plimsoll that is tested
	b.awaitSplit("web", Counts{"spot": 9, "on-demand": 1})
	b.Delete("node", "spot-0", "spot-1")
	b.awaitSplit("web", Counts{"on-demand": 10})

	fewestReady := b.watchReady("web")
	b.Kubelets.Pause()
	b.Create(spot("spot-2"))
	b.AwaitEvent("Replacing", "web")
	b.expectEvictions(0)
	b.PlacedBy("web", CapacityType).Expect(t, Counts{"spot": 1, "on-demand": 10})
	b.Kubelets.Resume()
	b.awaitSplit("web", Counts{"spot": 9, "on-demand": 1})
	b.expectEvictions(9)
	if fewest := fewestReady(); fewest != 10 {
		t.Errorf("at worst %d replicas were ready, want 10", fewest)
	}
	if !FillSeats(b.Pods("web")) {
		t.Errorf("the seats are not 1 to 10\n%s", b.Describe())
	}
	if counted := b.scheduler.Metric("plimsoll_rebalance_evictions_total", "profile=plimsoll"); counted != 9 {
		t.Errorf("the metric counts %v evictions, want 9", counted)
	}
}

func TestStatefulSetsAndGroupsComeBack(t *testing.T) {
	b := newBed(t, onDemand("od"))
	b.grantEviction()
	b.start("")
	b.Create(StatefulSet(4, rebalanced("db", "spot=1,on-demand=1")))
	for _, worker := range []string{"worker-a", "worker-b"} {
		b.Create(Deployment(1, rebalanced(worker, "spot=1,on-demand=1", Rule("group", "workers"))))
		b.Settle(worker, 1)
	}
	b.Settle("db", 4)
	b.Create(spot("spot"))
	b.awaitSplit("db", Counts{"spot": 2, "on-demand": 2})
	b.Eventually("one worker to move", func() bool { return b.Placed("worker-a")["spot"]+b.Placed("worker-b")["spot"] == 1 })
	b.expectEvictions(3)
	for _, name := range []string{"db-1", "db-3"} { // ties go by name, so the even seats are spot
		if got := b.Pod(name).Spec.NodeName; got != "spot" {
			t.Errorf("%s is on %s, and its seat is on spot", name, got)
		}
	}
}

// A local volume that does not keep its pod off other nodes.
const sharedPath = `
{apiVersion: v1, kind: PersistentVolume, metadata: {name: path}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce],
 hostPath: {path: /data}, claimRef: {namespace: default, name: path}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: path, annotations: {pv.kubernetes.io/bind-completed: "yes"}},
 spec: {volumeName: path, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`

func TestProtectedPodsStay(t *testing.T) {
	b := newBed(t, onDemand("od"))
	b.grantEviction()
	b.start("")
	b.Apply(sharedPath)
	scratch := mount(v1.VolumeSource{EmptyDir: &v1.EmptyDirVolumeSource{}})
	for app, option := range map[string]PodOption{
		"unasked":   Rule("rebalance", "false"),
		"karpenter": Annotation("karpenter.sh/do-not-disrupt", "true"),
		"unsafe":    Annotation("cluster-autoscaler.kubernetes.io/safe-to-evict", "false"),
		"scratch":   scratch,
		"claim":     mount(v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: "path"}}),
		"host":      mount(v1.VolumeSource{HostPath: &v1.HostPathVolumeSource{Path: "/data"}}),
	} {
		b.overflow(1, app, option)
	}
	b.Create(Pod("bare", Rule("split", "spot=1"), Rule("rebalance", "true"), Rule("group", "bare")))
	b.Settle("bare", 1)
	b.Create(Job(2, 2, rebalanced("job", "spot=1")))
	b.Settle("job", 2)
	b.stallRollout("rolling")
	b.overflow(1, "disposable", scratch, Annotation("cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes", "data"))
	b.Create(spot("spot"))
	b.awaitSplit("disposable", Counts{"spot": 1})
	b.expectEvictions(1)
}

// stallRollout leaves a Deployment with ready pods of two revisions.
func (b *bed) stallRollout(app string) {
	b.t.Helper()
	b.overflow(2, app)
	b.Kubelets.Pause()
	b.StartRollout(app)
	b.Decided(app, 3)
	b.Patch("deployment", app, "spec: {paused: true}")
	b.Eventually("the pause to be seen", func() bool {
		deployment, err := b.Client.AppsV1().Deployments(b.Namespace).Get(b.Context(), app, metav1.GetOptions{})
		return err == nil && deployment.Status.ObservedGeneration == deployment.Generation
	})
	b.Kubelets.Resume()
	b.Settle(app, 3)
}

func TestNothingMovesUntilTheReplacementWouldFit(t *testing.T) {
	b := newBed(t, onDemand("od"))
	b.grantEviction()
	b.start("")
	b.overflow(1, "web", Requests("1", "1Gi"), Rule("expected-memory", "34Gi"), func(p *v1.PodTemplateSpec) {
		p.Spec.Containers[0].Ports = []v1.ContainerPort{{ContainerPort: 80, HostPort: 80}}
	})
	b.Metrics.SetNodeMemory("hot", "80Gi")
	starting := Taint("starting", v1.TaintEffectNoSchedule)
	b.Create(spot("hot", starting), spot("port-taken", starting), spot("tainted", Taint("theirs", v1.TaintEffectNoSchedule)),
		Node("tiny", "500m", "100Gi", NodeLabel(CapacityType, "spot")), onDemand("wrong-pool"),
		Pod("proxy", On("port-taken"), func(p *v1.PodTemplateSpec) {
			p.Spec.Containers[0].Ports = []v1.ContainerPort{{ContainerPort: 80, HostPort: 80}}
		}))
	b.scheduler.AwaitSample()
	b.Patch("node", "hot", "spec: {taints: null}")
	b.Patch("node", "port-taken", "spec: {taints: null}")
	b.expectEvictions(0)

	b.Metrics.SetNodeMemory("hot", "0")
	b.awaitSplit("web", Counts{"spot": 1})
	b.Placed("web").Expect(t, Counts{"hot": 1})
}

func TestAPodDoesNotStandInItsOwnWay(t *testing.T) {
	b := newBed(t, onDemand("od", zone("a")))
	b.grantEviction()
	b.start("")
	b.overflow(1, "web", func(p *v1.PodTemplateSpec) {
		p.Spec.Affinity = &v1.Affinity{PodAntiAffinity: &v1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []v1.PodAffinityTerm{{
			LabelSelector: &metav1.LabelSelector{MatchLabels: p.Labels}, TopologyKey: v1.LabelTopologyZone,
		}}}}
	})
	b.Create(spot("spot", zone("a")))
	b.awaitSplit("web", Counts{"spot": 1})
}

func TestADisruptionBudgetPutsOffTheMove(t *testing.T) {
	b := newBed(t, onDemand("od"))
	b.grantEviction()
	b.start("")
	b.overflow(2, "web")
	b.budget("web", 0)
	b.Create(spot("spot"))
	b.expectWords(b.AwaitEvent("CannotMove", "web").Message, "disruption budget")
	b.expectEvictions(0)
	b.budget("web", 1)
	b.awaitSplit("web", Counts{"spot": 2})
}

func TestAMoveThatDidNotHelpIsNotRepeatedEvenByANewLeader(t *testing.T) {
	b := newBed(t, onDemand("od"))
	b.grantEviction()
	b.start("")
	b.overflow(2, "web")
	// Their replacements come from this template, and a trial does not lay its affinity over the running pod's.
	replicaSet := metav1.GetControllerOf(b.Pods("web")[0]).Name
	b.Patch("deployment", "web", "spec: {paused: true}")
	b.Patch("replicaset", replicaSet, `spec: {template: {spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution:
 {nodeSelectorTerms: [{matchExpressions: [{key: `+CapacityType+`, operator: In, values: [on-demand]}]}]}}}}}}`)
	b.Create(spot("spot"))
	b.expectWords(b.AwaitEvent("RebalanceFailed", "web").Message, "pauses for 1m0s", "no nearer")
	b.Eventually("the pause to be written down", func() bool {
		return Count(b.Pods("web"), func(pod *v1.Pod) bool {
			return strings.Contains(pod.Annotations["moves.plimsoll.dev/last-move"], "pausedUntil")
		}) == 1
	})
	b.scheduler.Kill()
	b.start("")
	b.expectEvictions(1)
}

func TestAMissingRightToEvictIsNamed(t *testing.T) {
	b := newBed(t, onDemand("od"))
	b.start("")
	b.overflow(2, "web")
	b.Create(spot("spot"))
	b.expectWords(b.AwaitEvent("RebalanceFailed", "web").Message, "pods/eviction", "rebalance.enabled")
	b.awaitPasses()
	if refused := b.writes("create", "pods/eviction", http.StatusForbidden); refused != 1 {
		t.Errorf("%d forbidden requests, want 1 and then a pause", refused)
	}
}

func TestAPoolThatIsOwedSeatsIsAskedToGrow(t *testing.T) {
	b := newBed(t, onDemand("od"))
	b.grantEviction()
	b.startFor(clusterAutoscaler)
	b.budget("frozen", 0)
	b.overflow(1, "frozen")
	b.Create(Deployment(4, rebalanced("web", "spot=3,on-demand=1")))
	b.Settle("web", 4)
	b.expectAskFor(b.awaitStandIns(3), spot("spot"), onDemand("od-2"))
	b.Placed("web").Expect(t, Counts{"od": 4})
	b.Create(spot("spot"))
	b.awaitSplit("web", Counts{"spot": 3, "on-demand": 1})
	b.awaitStandIns(0)
}
