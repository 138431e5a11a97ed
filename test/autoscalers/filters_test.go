package autoscalers

import (
	"fmt"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/tainttoleration"

	. "plimsoll.dev/plimsoll/test/cluster"
)

func forBothAutoscalers(t *testing.T, test func(t *testing.T, autoscaler string)) {
	for _, autoscaler := range []string{clusterAutoscaler, karpenter} {
		t.Run(autoscaler, func(t *testing.T) { test(t, autoscaler) })
	}
}

// takes asks upstream's filters for resources, node affinity, ports and taints.
func (b *bed) takes(node *v1.Node, pod *v1.Pod) bool {
	b.t.Helper()
	info := framework.NewNodeInfo(slices.DeleteFunc(b.AllPods(), func(other *v1.Pod) bool { return other.Spec.NodeName != node.Name })...)
	info.SetNode(node)
	taints, err := tainttoleration.New(b.Context(), nil, nil, feature.Features{})
	b.Must(err)
	return len(scheduler.AdmissionCheck(pod, info, false)) == 0 &&
		taints.(fwk.FilterPlugin).Filter(b.Context(), framework.NewCycleState(), pod, info).IsSuccess()
}

// awaitStandIns waits for exactly this many, each of which an autoscaler would act on and no existing node takes.
func (b *bed) awaitStandIns(count int) (standIns []*v1.Pod) {
	b.t.Helper()
	b.Eventually(fmt.Sprintf("%d stand-ins that fit no existing node", count), func() bool {
		standIns = b.standIns()
		return len(standIns) == count && Count(standIns, func(standIn *v1.Pod) bool {
			return IsUnschedulable(standIn) && !slices.ContainsFunc(b.Nodes(), func(node *v1.Node) bool { return b.takes(node, standIn) })
		}) == count
	})
	return standIns
}

// expectAskFor checks that each stand-in fits one new node and none of the others.
func (b *bed) expectAskFor(standIns []*v1.Pod, right *v1.Node, wrong ...*v1.Node) {
	b.t.Helper()
	for _, standIn := range standIns {
		for _, node := range append(wrong, right) {
			if takes := b.takes(node, standIn); takes != (node == right) {
				b.t.Errorf("a new node %s takes the stand-in: %t\n%v\n%v", node.Name, takes, standIn.Spec.Affinity, standIn.Spec.Containers[0].Resources)
			}
		}
	}
}
