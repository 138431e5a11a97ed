package move_test

import (
	"fmt"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	. "plimsoll.dev/plimsoll/internal/controller/move"
	. "plimsoll.dev/plimsoll/test/fixture"
)

// loneWorld has one replica of a Deployment that surges, alone on node a. Node b must stay.
func loneWorld(t *testing.T, changes ...Change) *world {
	w := newWorld(t).addNodes("a", "b")
	w.run("web", 5*Gi, "a", changes...)
	w.pin(50*Gi, "b")
	rollsWithSurge(w.sets["web"])
	return w
}

func (w *world) expectStay(arguments, node, code, text string) {
	w.t.Helper()
	for _, stay := range w.expect(arguments).Stays {
		if stay.Node.Name == node && stay.Code == code && strings.Contains(stay.String(), text) {
			return
		}
	}
	w.t.Errorf("node %s does not stay for %s, with %q: %+v", node, code, text, w.preview(arguments).Stays)
}

func TestWhenTheReplacementComesFirst(t *testing.T) {
	surges := func(w *world) {
		w.t.Helper()
		if moves := w.expect(packing, "web a b empty_node").Moves; len(moves) == 1 && !moves[0].Surges {
			w.t.Error("the pod would stop first")
		}
	}
	surges(loneWorld(t))
	for mode, shared := range map[v1.PersistentVolumeAccessMode]bool{v1.ReadWriteMany: true, v1.ReadWriteOnce: false, v1.ReadWriteOncePod: false} {
		w := loneWorld(t, claims("data"))
		if w.others = volume("data", "", mode); shared {
			surges(w)
			continue
		}
		w.expectStay(packing, "a", "LoneReplica", "would be down")
		asks(w.pods[0])
		if moves := w.expect(packing, "web a b empty_node").Moves; len(moves) == 1 && moves[0].Surges {
			t.Errorf("two pods would have a %s volume at once", mode)
		}
	}
	t.Run("a Service selects its revision", func(t *testing.T) {
		w := loneWorld(t)
		w.others = append(w.others, &v1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"}, Spec: v1.ServiceSpec{Selector: w.pods[0].Labels}})
		w.expectStay(packing, "a", "LoneReplica", "would be down")
	})
	t.Run("its own rule keeps the two out of one zone", func(t *testing.T) {
		w := loneWorld(t, Shuns(Beside("web", Zone)))
		w.node("b").Labels[Zone] = "a"
		w.expectStay(packing, "a", "LoneReplica", "would be down")
		w.addNodes("c").pin(10*Gi, "c")
		w.expect(packing, "web a c empty_node")
	})
	t.Run("not to relieve a node", func(t *testing.T) {
		w := loneWorld(t)
		w.pin(75*Gi, "a")
		w.used[w.pods[0].UID] = 20 * Gi
		w.expectStuck("", "only to empty a node")
	})
}

func TestABudgetKeepsAPodOnlyIfItCouldNeverLetItGo(t *testing.T) {
	one, none, all := intstr.FromInt32(1), intstr.FromInt32(0), intstr.FromString("100%")
	w := loneWorld(t)
	w.others = append(w.others, budget("web", policyv1.PodDisruptionBudgetSpec{MinAvailable: &one}, 1, 1))
	w.expect(packing, "web a b empty_node")
	second := budget("web", policyv1.PodDisruptionBudgetSpec{MaxUnavailable: &one}, 1, 0)
	second.Name, w.others = "web2", append(w.others, second)
	w.expectStay(packing, "a", "DisruptionBudget", `"web" and "web2"`)
	for _, spec := range []policyv1.PodDisruptionBudgetSpec{{MaxUnavailable: &none}, {MinAvailable: &all}} {
		w := loneWorld(t)
		w.others = append(w.others, budget("web", spec, 1, 1))
		w.expectStay(packing, "a", "DisruptionBudget", "can never allow")
	}
	w = spareWorld(t)
	short := budget("web", policyv1.PodDisruptionBudgetSpec{MaxUnavailable: &one}, 2, 1)
	short.Status.DisruptionsAllowed, w.others = 0, append(w.others, short)
	w.expectStay(packing, "a", "DisruptionBudget", "just now")
}

func TestAPodStaysWithAnotherThatSharesItsVolume(t *testing.T) {
	w := loneWorld(t, asks, claims("data"))
	w.run("backup", Gi, "a", asks, claims("data"))
	w.others = volume("data", "", v1.ReadWriteOnce)
	w.expectStay(packing, "a", "SharedVolume", `shares its volume "data"`)
	w.others = volume("data", "", v1.ReadWriteMany)
	w.expect(packing, "backup a b empty_node", "web a b empty_node")
}

func TestWhatFreesAnEmptyDir(t *testing.T) {
	scratch := mounts(v1.VolumeSource{EmptyDir: &v1.EmptyDirVolumeSource{}})
	loneWorld(t, scratch).expectStay(packing, "a", "EmptyDir", "moves.deleteEmptyDirData")
	loneWorld(t, scratch).expect(strings.Replace(packing, "true", "true, deleteEmptyDirData: true", 1), "web a b empty_node")
	loneWorld(t, scratch, annotated("cluster-autoscaler.kubernetes.io/safe-to-evict", "true")).expect(packing, "web a b empty_node")
	loneWorld(t, scratch, annotated("cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes", "x, data")).expect(packing, "web a b empty_node")
}

func TestDoNotDisruptMayBeADurationFromThePodsStart(t *testing.T) {
	loneWorld(t, annotated("karpenter.sh/do-not-disrupt", "59m")).expect(packing, "web a b empty_node")
	loneWorld(t, annotated("karpenter.sh/do-not-disrupt", "61m")).expectStay(packing, "a", "Protected", "do-not-disrupt")
}

func TestAPodWithADeviceSaysWhyItStays(t *testing.T) {
	loneWorld(t, func(pod *v1.Pod) {
		pod.Spec.ResourceClaims = []v1.PodResourceClaim{{Name: "gpu", ResourceClaimTemplateName: new("gpu")}}
	}).expectStay(packing, "a", "NotChecked", "claims a device")
}

func TestANodeIsCalledSpareOnlyOnceTheFiltersAgree(t *testing.T) {
	for selector, spare := range map[string]bool{"b": true, "a": false} {
		w := loneWorld(t, Note("rebalance", "false"), func(pod *v1.Pod) { pod.Spec.NodeSelector = map[string]string{Zone: selector} })
		var said bool
		for _, blocked := range w.expect(packing).Blocked {
			said = said || blocked.From == "a"
		}
		if said != spare {
			t.Errorf("with a selector for zone %s, it is said that the pods would fit elsewhere: %t", selector, said)
		}
	}
}

func TestTheReplacementIsTriedWithItsTemplatesRequests(t *testing.T) {
	w := loneWorld(t, Requests(100, Gi))
	w.run("large", Gi, "b", Requests(100, 60*Gi), Note("rebalance", "false"))
	w.expect(packing, "web a b empty_node")
	w.sets["web"].Spec.Template.Spec = With(w.pods[0], Requests(100, 41*Gi)).Spec
	w.expectStay(packing, "a", "NoRoom", "its requests")
}

func TestAMoveWorsensNoSpreadOfAnotherWorkload(t *testing.T) {
	w := loneWorld(t)
	w.run("api", Gi, "b", Spreads("web", Host, v1.ScheduleAnyway), Note("rebalance", "false"))
	w.expect(packing, "web a b empty_node")
	w.run("web", Gi, "b b")
	w.addNodes("c").pin(10*Gi, "c")
	rollsWithSurge(w.sets["web"])
	w.expect(packing, "web a c empty_node")
}

func TestApartIsRestoredOnlyForAWorkloadWithNoRuleOfItsOwn(t *testing.T) {
	w := newWorld(t).addNodes("a", "b")
	w.run("web", Gi, "a a a", asks)
	w.run("unasked", Gi, "a a")
	w.run("close", Gi, "a a", asks, Seeks(10, Beside("close", Host)))
	w.expect("", "web a b apart")
	w.expect(packing) // which opens no empty node for it
}

// A running scheduler's snapshot is changed for each trial, so a slip there would misplace real pods.
func TestAPassLeavesTheSchedulersViewAsItWas(t *testing.T) {
	w := spareWorld(t, Shuns(Beside("none", Zone)), Requests(100, Gi))
	cluster := w.start(packing)
	view := func() (text string) {
		fork, err := cluster.Fork(t.Context())
		must(t, err)
		defer fork.Close()
		shunning, err := cluster.Framework.SnapshotSharedLister().NodeInfos().HavePodsWithRequiredAntiAffinityList()
		must(t, err)
		for _, node := range w.nodes {
			figures := cluster.Nodes.Figures(node.Name)
			text += fmt.Sprintln(len(shunning), len(cluster.Nodes.PodsOn(node.Name)), figures.Node, figures.NodeFigures)
		}
		return text
	}
	before := view()
	preview, err := NewPlanner(cluster).Preview(t.Context(), PreviewOptions{})
	if must(t, err); len(preview.Moves) != 2 || view() != before {
		t.Errorf("after %d moves in thought, the nodes are\n%swhere they were\n%s", len(preview.Moves), view(), before)
	}
}

func TestAPodThatIsLeavingLendsItsRequestToNobody(t *testing.T) {
	w := newWorld(t).addNodes("a", "b", "z")
	w.run("web", 10*Gi, "a z")
	w.pin(80*Gi, "b z")
	w.run("idle", Gi, "b", Requests(100, 90*Gi), Note("rebalance", "false"))
	w.expect(packing, "web a b empty_node")
	Terminating(w.pods[len(w.pods)-1])
	w.expect(packing)
}
