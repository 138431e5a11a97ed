package autoscalers

import (
	"fmt"
	"maps"
	"net/http"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	. "plimsoll.dev/plimsoll/test/cluster"
)

func rebalanced(app, split string, options ...PodOption) v1.PodTemplateSpec {
	return Template(app, append([]PodOption{Rule("split", split), Rule("rebalance", "true")}, options...)...)
}

// overflow deploys a workload that belongs on spot, at a time when it cannot go there.
func (b *bed) overflow(replicas int32, app string, options ...PodOption) {
	b.t.Helper()
	b.Create(Deployment(replicas, rebalanced(app, "spot=1", options...)))
	b.Settle(app, int(replicas))
}

func (b *bed) awaitSplit(app string, want Counts) {
	b.t.Helper()
	b.Eventually(fmt.Sprintf("%s to be split %v", app, want), func() bool {
		return maps.Equal(b.PlacedBy(app, CapacityType), want) && Count(b.Pods(app), IsRunning) == want.Total()
	})
}

func (b *bed) evictions() int { return b.writes("create", "pods/eviction", http.StatusCreated) }

func (b *bed) expectEvictions(want int) {
	b.t.Helper()
	b.awaitPasses()
	if got := b.evictions(); got != want {
		b.t.Errorf("%d evictions, want %d\n%s", got, want, b.Describe())
	}
}

// awaitPasses gives rebalancing, which looks once a second here, time to do what it should not.
func (b *bed) awaitPasses() { time.Sleep(2500 * time.Millisecond) }

func (b *bed) budget(app string, maxUnavailable int) {
	b.t.Helper()
	b.Apply(fmt.Sprintf(`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s},
spec: {maxUnavailable: %d, selector: {matchLabels: {app: %[1]s}}}}`, app, maxUnavailable))
}

// watchReady follows every change to a settled app. The function returns the fewest ready replicas so far.
func (b *bed) watchReady(app string) func() int {
	b.t.Helper()
	api, options := b.Client.CoreV1().Pods(b.Namespace), metav1.ListOptions{LabelSelector: AppLabel + "=" + app}
	list, err := api.List(b.Context(), options)
	b.Must(err)
	options.ResourceVersion = list.ResourceVersion
	changes, err := api.Watch(b.Context(), options)
	b.Must(err)
	ready := map[types.UID]bool{}
	note := func(pod *v1.Pod, exists bool) {
		if ready[pod.UID] = true; !exists || pod.DeletionTimestamp != nil || !podutil.IsPodReady(pod) {
			delete(ready, pod.UID)
		}
	}
	for i := range list.Items {
		note(&list.Items[i], true)
	}
	result := make(chan int, 1)
	go func() {
		fewest := len(ready)
		for change := range changes.ResultChan() {
			if pod, ok := change.Object.(*v1.Pod); ok {
				note(pod, change.Type != watch.Deleted)
				fewest = min(fewest, len(ready))
			}
		}
		result <- fewest
	}()
	return func() int {
		changes.Stop()
		return <-result
	}
}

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
	b.AwaitEvent("Rebalanced", "web")
	b.expectEvictions(1)
	b.Kubelets.Resume()
	b.awaitSplit("web", Counts{"spot": 9, "on-demand": 1})
	b.expectEvictions(9)
	if fewest := fewestReady(); fewest != 9 {
		t.Errorf("at worst %d replicas were ready, want 9", fewest)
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

func TestProtectedPodsStay(t *testing.T) {
	b := newBed(t, onDemand("od"))
	b.grantEviction()
	b.start("")
	scratch := mount(v1.VolumeSource{EmptyDir: &v1.EmptyDirVolumeSource{}})
	for app, option := range map[string]PodOption{
		"unasked":   Rule("rebalance", "false"),
		"karpenter": Annotation("karpenter.sh/do-not-disrupt", "true"),
		"unsafe":    Annotation("cluster-autoscaler.kubernetes.io/safe-to-evict", "false"),
		"scratch":   scratch,
		"host":      mount(v1.VolumeSource{HostPath: &v1.HostPathVolumeSource{Path: "/data"}}),
	} {
		b.overflow(1, app, option)
	}
	b.Create(Pod("bare", Rule("split", "spot=1"), Rule("rebalance", "true"), Rule("group", "bare")))
	b.Settle("bare", 1)
	b.overflow(1, "disposable", scratch, Annotation("cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes", "data"))
	b.Create(spot("spot"))
	b.awaitSplit("disposable", Counts{"spot": 1})
	b.expectEvictions(1)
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
	b.Eventually("a refusal", func() bool { return b.writes("create", "pods/eviction", http.StatusTooManyRequests) > 0 })
	b.expectEvictions(0)
	b.budget("web", 1)
	b.awaitSplit("web", Counts{"spot": 2})
}

func TestAMoveThatDidNotHelpIsNotRepeated(t *testing.T) {
	b := newBed(t, onDemand("od"))
	b.grantEviction()
	b.start("")
	b.overflow(2, "web")
	// The running pods would fit on spot, but their replacements come from this template.
	replicaSet := metav1.GetControllerOf(b.Pods("web")[0]).Name
	b.Patch("deployment", "web", "spec: {paused: true}")
	b.Patch("replicaset", replicaSet, "spec: {template: {spec: {nodeSelector: {"+CapacityType+": on-demand}}}}")
	b.Create(spot("spot"))
	b.expectWords(b.AwaitEvent("RebalanceFailed", "web").Message, "pauses for 1m0s", "no nearer")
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
