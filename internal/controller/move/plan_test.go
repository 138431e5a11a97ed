package move_test

import (
	"fmt"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "plimsoll.dev/plimsoll/test/fixture"
)

const packing = "{capacityRatio: {strategy: Pack}, moves: {emptyNodes: true}}"

var asks = Note("rebalance", "true")

func annotated(key, value string) Change {
	return func(pod *v1.Pod) { metav1.SetMetaDataAnnotation(&pod.ObjectMeta, key, value) }
}

func mounts(source v1.VolumeSource) Change {
	return func(pod *v1.Pod) { pod.Spec.Volumes = []v1.Volume{{Name: "data", VolumeSource: source}} }
}

func onPort(pod *v1.Pod) { pod.Spec.Containers[0].Ports = []v1.ContainerPort{{HostPort: 80}} }

// hotWorld has node a at 95%, of which one pod of web would be relief. Node b is cooler than c.
func hotWorld(t *testing.T, changes ...Change) *world {
	w := newWorld(t).addNodes("a", "b", "c", "z")
	w.run("web", 20*Gi, "a z", changes...)
	w.pin(75*Gi, "a")
	w.pin(10*Gi, "c")
	w.pin(60*Gi, "z")
	return w
}

func TestWhatKeepsAPodIsNamed(t *testing.T) {
	hotWorld(t).expect("", "web a b hot_node")
	for obstacle, change := range map[string]Change{
		`emptyDir volume "data"`:       mounts(v1.VolumeSource{EmptyDir: &v1.EmptyDirVolumeSource{}}),
		`volume "data" is on its node`: mounts(v1.VolumeSource{HostPath: &v1.HostPathVolumeSource{}}),
		"karpenter.sh/do-not-disrupt":  annotated("karpenter.sh/do-not-disrupt", "true"),
		"safe-to-evict":                annotated("cluster-autoscaler.kubernetes.io/safe-to-evict", "False"),
		`rebalance: "false"`:           Note("rebalance", "no"),
		"backoffLimit":                 func(pod *v1.Pod) { Owner("Job", "web")(pod); asks(pod) },
		`of the kind "Workflow"`:       Owner("Workflow", "web"),
		`of the kind "ReplicaSet"`:     Owner("ReplicaSet", "deleted"),
		"no controller":                func(pod *v1.Pod) { pod.OwnerReferences = nil },
		`the scheduler "other"`:        func(pod *v1.Pod) { pod.Spec.SchedulerName = "other" },
		"is not whole":                 func(pod *v1.Pod) { pod.Status.Conditions = nil },
		"no other node is open to it":  func(pod *v1.Pod) { pod.Spec.NodeSelector = map[string]string{Host: pod.Spec.NodeName} },
	} {
		t.Run(obstacle, func(t *testing.T) {
			w := newWorld(t).addNodes("a", "b")
			w.run("web", 20*Gi, "a a a a a", change)
			w.expectStuck("", obstacle)
		})
	}
}

func TestALoneReplicaMovesOnlyIfItAsks(t *testing.T) {
	lone := func(changes ...Change) *world {
		w := newWorld(t).addNodes("a", "b")
		w.run("web", 30*Gi, "a", changes...)
		w.pin(65*Gi, "a")
		return w
	}
	lone().expectStuck("", "only replica")
	lone().expectStuck(`defaults: {rebalance: "true"}`, "only replica")
	lone(asks).expect("", "web a b hot_node")
}

func TestNothingMovesDuringARollout(t *testing.T) {
	w := hotWorld(t)
	w.pods = append(w.pods, Pod("web-new", Of("web", "2")))
	w.expect("")
}

func TestReliefWorsensNoRule(t *testing.T) {
	t.Run("a filter", func(t *testing.T) {
		w := hotWorld(t, onPort)
		w.run("proxy", Mi, "b", onPort)
		w.expect("", "web a c hot_node")
	})
	t.Run("its own preference", func(t *testing.T) {
		hotWorld(t, Prefers(10, Zone, "a", "c")).expect("", "web a c hot_node")
		hotWorld(t, Prefers(10, Zone, "a", "z")).expect("")
	})
	t.Run("a preference that is only a vote", func(t *testing.T) {
		hotWorld(t, Prefers(10, Zone, "a", "c"), Note("preferences", "weighted")).expect("", "web a c hot_node")
	})
	t.Run("its own spread", func(t *testing.T) {
		spreads := Spreads("web", Zone, v1.ScheduleAnyway)
		w := hotWorld(t, spreads)
		w.run("web", Mi, "b", spreads)
		w.expect("", "web a c hot_node")
	})
	t.Run("its split", func(t *testing.T) {
		w := hotWorld(t, Note("split", "spot=1,on-demand=1"))
		w.node("a").Labels[CapacityType], w.node("c").Labels[CapacityType] = "spot", "spot"
		w.expect("", "web a c hot_node")
	})
	t.Run("another's anti-affinity", func(t *testing.T) {
		w := hotWorld(t)
		w.run("shy", Mi, "b", Avoids(10, Beside("web", Host)))
		w.expect("", "web a c hot_node")
	})
	t.Run("another's affinity", func(t *testing.T) {
		w := hotWorld(t)
		w.node("c").Labels[Zone] = "a"
		w.run("fond", Mi, "a", Seeks(10, Beside("web", Zone)))
		w.expect("", "web a c hot_node")
	})
}

func TestASpreadComesBackByTheFewestMoves(t *testing.T) {
	for _, when := range []v1.UnsatisfiableConstraintAction{v1.ScheduleAnyway, v1.DoNotSchedule} {
		w := newWorld(t).addNodes("a", "b", "c")
		w.run("web", Gi, "a a a a a b b b b", asks, Spreads("web", Zone, when))
		w.run("unasked", Gi, "a a a", Spreads("unasked", Zone, when))
		w.run("even", Gi, "a b", asks, Spreads("even", Zone, when))
		w.expect("", "web a c spread", "web a c spread", "web b c spread")
	}
}

func TestADefaultAsksForEveryPodThatDoesNotSayNo(t *testing.T) {
	w := newWorld(t).addNodes("a", "b")
	w.run("web", Gi, "a a", Spreads("web", Zone, v1.ScheduleAnyway))
	w.run("db", Gi, "a a", Spreads("db", Zone, v1.ScheduleAnyway), Note("rebalance", "false"))
	w.expect(`defaults: {rebalance: "true"}`, "web a b spread")
}

func TestAPreferenceComesBackWhereItHasRoom(t *testing.T) {
	w := newWorld(t).addNodes("a", "b")
	w.run("web", 30*Gi, "a a", asks, Prefers(10, Zone, "b"))
	w.pin(40*Gi, "b")
	if preview := w.expect("", "web a b preference"); len(preview.Blocked) != 1 {
		t.Errorf("the obstacles are %q, want one for the second pod", obstaclesOf(preview))
	}
}

func TestARepairNeverBreaksTheSplit(t *testing.T) {
	w := newWorld(t).addNodes("a", "b")
	w.node("b").Labels[CapacityType] = "spot"
	w.run("web", Gi, "a a a a", asks, Note("split", "spot=1,on-demand=1"), Prefers(100, Zone, "a"))
	w.expect("", "web a b split", "web a b split")
}

func TestNoWorkloadChasesOneThatAvoidsIt(t *testing.T) {
	w := newWorld(t).addNodes("a", "b")
	w.run("cat", Gi, "a", asks, Seeks(10, Beside("mouse", Host)))
	w.run("mouse", Gi, "b", asks, Avoids(10, Beside("cat", Host)))
	w.expect("")
}

// spareWorld has two small pods on node a, and room for both on b.
func spareWorld(t *testing.T, changes ...Change) *world {
	w := newWorld(t).addNodes("a", "b", "c", "z")
	w.run("api", 5*Gi, "a z", changes...)
	w.run("web", 6*Gi, "a z", changes...)
	w.pin(50*Gi, "b")
	w.pin(72*Gi, "z")
	return w
}

func TestANodeIsEmptiedWholeOrNotAtAll(t *testing.T) {
	spareWorld(t).expect("")
	spareWorld(t).expect(packing, "api a b empty_node", "web a b empty_node")
	t.Run("each would fit, but not both", func(t *testing.T) {
		spareWorld(t, onPort).expect(packing)
	})
	t.Run("they may not share a zone", func(t *testing.T) {
		w := newWorld(t).addNodes("a", "b1", "b2", "z")
		w.run("api", 5*Gi, "a z", Shuns(Beside("web", Zone)))
		w.run("web", 6*Gi, "a z")
		w.pin(72*Gi, "b1 b2 z")
		w.expect(packing)
	})
	t.Run("the autoscaler would keep it", func(t *testing.T) {
		w := spareWorld(t)
		w.node("a").Annotations = map[string]string{"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"}
		w.expect(packing)
	})
	t.Run("only Plimsoll has told the autoscaler to keep it", func(t *testing.T) {
		w := spareWorld(t)
		w.node("a").Annotations = map[string]string{"karpenter.sh/do-not-disrupt": "true", "scale-up.plimsoll.dev/mark": "karpenter.sh/do-not-disrupt"}
		w.expect(packing, "api a b empty_node", "web a b empty_node")
	})
	t.Run("a daemon stays", func(t *testing.T) {
		w := spareWorld(t)
		w.run("logs", Mi, "a c", Owner("DaemonSet", "logs"))
		w.expect(packing, "api a b empty_node", "web a b empty_node")
	})
}

// Each pod uses 50m. Five are 84.5% of 296m, which is not warm, but leaves too little to spare.
func TestALongEmptyingBeginsOnlyWithCPUToSpare(t *testing.T) {
	for millicores, moves := range map[int64]int{296: 0, 304: 4} {
		w := newWorld(t).addNodes("a", "b", "c")
		w.node("b").Status.Allocatable[v1.ResourceCPU] = *resource.NewMilliQuantity(millicores, resource.DecimalSI)
		w.pin(Gi, "b c")
		for i := range 4 {
			w.run(fmt.Sprint("app", i), Gi, "a c")
		}
		if got := w.preview(packing).Moves; len(got) != moves {
			t.Errorf("with %dm, %d pods move", millicores, len(got))
		}
	}
}

// The note is stored on pods, so a release must go on reading what this one writes.
func TestANewLeaderReadsWhatTheLastOneWrote(t *testing.T) {
	const name = "moves.plimsoll.dev/last-move"
	relieved := fmt.Sprintf(`"from":"b","cause":"hot_node","at":%q`, Now.Add(-time.Minute).Format(time.RFC3339))
	paused := fmt.Sprintf(`{%s,"pausedUntil":%q,"setbacks":2}`, relieved, Now.Add(time.Minute).Format(time.RFC3339))
	hotWorld(t, annotated(name, paused)).expect("")
	hotWorld(t, annotated(name, paused[:40])).expect("", "web a b hot_node")
	spareWorld(t, annotated(name, "{"+relieved+"}")).expect(packing)
}
