package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "plimsoll.dev/plimsoll/test/cluster"
)

var threeToOne = Rule("split", "spot=75,on-demand=25")

// twoPools has one node in each pool, named after it.
func twoPools(t *testing.T) *bed {
	t.Helper()
	b := newBed(t, spot("spot"), onDemand("on-demand"))
	b.start("")
	return b
}

// podsOn returns an app's pods on one node.
func (b *bed) podsOn(node, app string) []*v1.Pod {
	return slices.DeleteFunc(b.Pods(app), func(pod *v1.Pod) bool { return pod.Spec.NodeName != node })
}

func TestStatefulSetPodsTakeTheSeatsOfTheirOrdinals(t *testing.T) {
	b := twoPools(t)
	set := StatefulSet(8, Template("db", threeToOne))
	set.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
	b.Create(set)
	expectOrdinals := func() {
		t.Helper()
		b.Settle("db", 8)
		var names []string
		for _, pod := range b.podsOn("on-demand", "db") {
			names = append(names, pod.Name)
		}
		// The third seat is a tie, which goes by name.
		if want := []string{"db-2", "db-6"}; !slices.Equal(names, want) {
			t.Errorf("on on-demand: %v, want %v", names, want)
		}
	}
	expectOrdinals()
	for _, name := range []string{"db-7", "db-2", "db-0"} {
		b.remove(b.Pod(name))
	}
	expectOrdinals()
}

func TestStatefulSetKeepsItsSplitThroughARolloutAndAScaleDown(t *testing.T) {
	b := twoPools(t)
	set := StatefulSet(6, Template("db", threeToOne))
	set.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: 2}
	b.Create(set)
	b.Settle("db", 6)
	b.rollStatefulSet("db", 6)
	b.Placed("db").Expect(t, Counts{"spot": 5, "on-demand": 1})
	b.Patch("statefulset", "db", "spec: {replicas: 2}")
	b.Settle("db", 2)
	b.Placed("db").Expect(t, Counts{"spot": 2})
}

func (b *bed) rollStatefulSet(app string, replicas int) {
	b.t.Helper()
	b.Patch("statefulset", app, "spec: {template: {metadata: {labels: {version: two}}}}")
	b.Eventually("the rollout of "+app, func() bool {
		return Count(b.Pods(app), func(pod *v1.Pod) bool { return IsRunning(pod) && pod.Labels["version"] == "two" }) == replicas
	})
}

func TestFinishedPodsOfAJobGiveUpTheirSeats(t *testing.T) {
	b := twoPools(t)
	b.Create(Job(4, 100, Template("batch", threeToOne)))
	b.Settle("batch", 4)
	for _, node := range []string{"on-demand", "on-demand", "spot", "spot", "spot", "spot"} {
		b.Placed("batch").Expect(t, Counts{"spot": 3, "on-demand": 1})
		done := b.podsOn(node, "batch")[0]
		b.Finish(done)
		b.Eventually(done.Name+" to finish", func() bool { return !IsRunning(b.Pod(done.Name)) })
		b.Settle("batch", 4)
	}
}

func TestTerminatingPodsGiveUpTheirSeats(t *testing.T) {
	b := twoPools(t)
	b.deploy(4, "web", threeToOne, Rule("split-max", "on-demand=1"), slowToStop)
	b.Kubelets.SetShutdownTime(time.Hour)
	leaving := b.podsOn("on-demand", "web")[0]
	b.Delete("pod", leaving.Name)
	b.Eventually("it to terminate", func() bool { return b.Pod(leaving.Name).DeletionTimestamp != nil })
	b.Settle("web", 4)
	b.Placed("web").Expect(t, Counts{"spot": 3, "on-demand": 1})
}

// Any object can be a controller, so a ConfigMap plays the operator's custom resource.
func TestEachOperatorsPodsAreOneWorkload(t *testing.T) {
	b := twoPools(t)
	for _, app := range []string{"kafka", "spark"} {
		owner, err := b.Client.CoreV1().ConfigMaps(b.Namespace).Create(t.Context(),
			&v1.ConfigMap{ObjectMeta: metav1.ObjectMeta{GenerateName: app}}, metav1.CreateOptions{})
		b.Must(err)
		b.Create(Pods(6, app, threeToOne, func(p *v1.PodTemplateSpec) {
			p.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, v1.SchemeGroupVersion.WithKind("ConfigMap"))}
		})...)
		b.Settle(app, 6)
		b.Placed(app).Expect(t, Counts{"spot": 5, "on-demand": 1})
	}
	b.expectNoEvent("SplitWithoutWorkload", "")
}

// Dask's operator makes one Deployment for each worker.
func TestGroupJoinsWorkloadsOfOneNamespace(t *testing.T) {
	b := twoPools(t)
	for _, c := range []*Cluster{b.Cluster, b.In("other-team")} {
		total := Counts{}
		for i := range 6 {
			c.Create(Deployment(1, Template(fmt.Sprint("worker-", i), threeToOne, Rule("group", "dask-workers"))))
		}
		for i := range 6 {
			app := fmt.Sprint("worker-", i)
			c.Settle(app, 1)
			total[c.Pods(app)[0].Spec.NodeName]++
		}
		total.Expect(t, Counts{"spot": 5, "on-demand": 1})
	}
}

func TestStarIsEveryOtherNode(t *testing.T) {
	b := newBed(t, node("gold", pool("gold")), node("tin", pool("tin")), node("unlabelled"))
	b.start("")
	b.deploy(8, "web", Rule("split-by", "pool"), Rule("split", "gold=1,*=3"), Spread("web", v1.LabelHostname, v1.ScheduleAnyway)).
		Expect(t, Counts{"gold": 2, "tin": 3, "unlabelled": 3})
}

func TestZeroWeightsAndThenUnnamedNodesAreTheLastResort(t *testing.T) {
	b := newBed(t, Node("first", "2", "100Gi", pool("first")), Node("zero", "3", "100Gi", pool("zero")), node("unnamed", pool("other")))
	b.start("")
	b.deploy(2, "web", Requests("1", "1Gi"), Rule("split-by", "pool"), Rule("split", "first=1,zero=0")).Expect(t, Counts{"first": 2})
	for _, want := range []Counts{
		{"first": 2, "zero": 2}, {"first": 2, "zero": 3, "unnamed": 2}, {"first": 2, "zero": 3}, {"first": 2},
	} {
		b.Scale("web", want.Total())
		b.Placed("web").Expect(t, want)
	}
}

func TestMinimumIsAFloorAndNotAnAddition(t *testing.T) {
	b := twoPools(t)
	b.deploy(3, "web", threeToOne, Rule("split-min", "on-demand=3")).Expect(t, Counts{"on-demand": 3})
	for _, want := range []Counts{
		{"on-demand": 3, "spot": 3}, {"on-demand": 5, "spot": 15}, {"on-demand": 3, "spot": 9}, {"on-demand": 2},
	} {
		b.Scale("web", want.Total())
		b.Placed("web").Expect(t, want)
	}
}

func TestMaximumHoldsForEachRevision(t *testing.T) {
	b := newBed(t, onDemand("on-demand"))
	b.start("headroom: {maxHold: 1ms}")
	b.deploy(2, "web", threeToOne, Rule("split-max", "on-demand=2"), b.highPriority())
	b.Roll("web", 2)

	b.Patch("deployment", "web", "spec: {replicas: 4}")
	b.Decided("web", 4)
	b.Placed("web").Expect(t, Counts{"on-demand": 2})
	b.expectHeld(b.podsOn("", "web")[0], "split-max")
	b.awaitMetric(2, "plimsoll_held_pods", "reason=split_max")

	b.remove(b.podsOn("on-demand", "web")[0])
	b.Eventually("a held pod to take the freed place", func() bool { return b.Placed("web").Total() == 2 })
	b.Create(spot("spot"))
	b.Settle("web", 4)
	b.Placed("web").Expect(t, Counts{"on-demand": 2, "spot": 2})
}

func TestLineComesBeforeTheSplit(t *testing.T) {
	b := newBed(t, spot("spot"), onDemand("on-demand"))
	b.Metrics.SetNodeMemory("spot", "62Gi")
	b.Metrics.Freeze()
	b.start("")
	b.deploy(8, "web", threeToOne, needs(10)).Expect(t, Counts{"spot": 2, "on-demand": 6})
	b.expectWarning("PreferenceNotMet", "web", "spot", memoryLine)
	b.awaitMetric(4, "plimsoll_pods_off_split")

	// Overflow took the highest seats, so it goes first.
	b.Scale("web", 3)
	b.Placed("web").Expect(t, Counts{"spot": 2, "on-demand": 1})
	b.awaitMetric(0, "plimsoll_pods_off_split")
}

func TestSplitThatCannotMeanAnythingWarns(t *testing.T) {
	b := twoPools(t)
	b.Create(Pod("loner", threeToOne))
	b.Settle("loner", 1)
	b.expectWarning("SplitWithoutWorkload", "loner", "group")
	b.deploy(2, "typo", Rule("split", "sopt=1,on-demand=1")).Expect(t, Counts{"on-demand": 2})
	b.expectWarning("PoolHasNoNodes", "typo", "sopt")

	b.deploy(4, "sound", threeToOne, PreferNodes(100, CapacityType, "spot"))
	for _, reason := range []string{"SplitWithoutWorkload", "PoolHasNoNodes", "PreferenceNotMet", "InvalidAnnotation"} {
		b.expectNoEvent(reason, "sound")
	}
}

func TestCapacityTypeOnEveryPlatform(t *testing.T) {
	platforms := []struct{ key, spot, otherwise string }{
		{"eks.amazonaws.com/capacityType", "SPOT", "ON_DEMAND"},
		{"karpenter.sh/capacity-type", "spot", "on-demand"},
		{"karpenter.sh/capacity-type", "spot", "reserved"},
		{"cloud.google.com/gke-spot", "true", ""},
		{"cloud.google.com/gke-spot", "true", "false"},
		{"cloud.google.com/gke-preemptible", "true", ""},
		{"cloud.google.com/gke-provisioning", "spot", "standard"},
		{"cloud.google.com/gke-provisioning", "preemptible", "standard"},
		{"kubernetes.azure.com/scalesetpriority", "spot", ""},
		{"kubernetes.azure.com/priority", "spot", "regular"},
		{"node-role.kubernetes.io/spot-worker", "true", ""},
		{"node-lifecycle", "spot", "on-demand"},
		{"oci.oraclecloud.com/oke-is-preemptible", "true", ""},
	}
	b := newBed(t)
	for i, platform := range platforms {
		name := fmt.Sprint("p", i)
		other := node(name+"-other", pool(name))
		if platform.otherwise != "" {
			other.Labels[platform.key] = platform.otherwise
		}
		b.Create(node(name+"-spot", pool(name), NodeLabel(platform.key, platform.spot)), other)
	}
	b.start("")
	for i, platform := range platforms {
		b.run(fmt.Sprint(platform), func(b *bed) {
			name := fmt.Sprint("p", i)
			b.deploy(4, name, threeToOne, OnlyOn("pool", name)).Expect(b.t, Counts{name + "-spot": 3, name + "-other": 1})
		})
	}
}
