package podinfo

import (
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"plimsoll.dev/plimsoll/test/fixture"
)

func labelled(t *testing.T, text string) *v1.Node {
	set, err := labels.ConvertSelectorToLabelsMap(text)
	if err != nil {
		t.Fatal(err)
	}
	return fixture.Node("n", 1, fixture.Gi, set)
}

func TestCapacityTypeOnEveryPlatform(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    OnDemand,
		"eks.amazonaws.com/capacityType=SPOT": Spot,
		"eks.amazonaws.com/capacityType=spot": Spot,
		"eks.amazonaws.com/capacityType=ON_DEMAND":      OnDemand,
		"karpenter.sh/capacity-type=spot":               Spot,
		"karpenter.sh/capacity-type=on-demand":          OnDemand,
		"karpenter.sh/capacity-type=reserved":           OnDemand,
		"cloud.google.com/gke-spot=true":                Spot,
		"cloud.google.com/gke-spot=false":               OnDemand,
		"cloud.google.com/gke-preemptible=true":         Spot,
		"cloud.google.com/gke-provisioning=spot":        Spot,
		"cloud.google.com/gke-provisioning=preemptible": Spot,
		"cloud.google.com/gke-provisioning=standard":    OnDemand,
		"kubernetes.azure.com/scalesetpriority=spot":    Spot,
		"kubernetes.azure.com/priority=spot":            Spot,
		"kubernetes.azure.com/priority=regular":         OnDemand,
		"node-role.kubernetes.io/spot-worker=true":      Spot,
		"node-lifecycle=spot":                           Spot,
		"node-lifecycle=on-demand":                      OnDemand,
		"oci.oraclecloud.com/oke-is-preemptible=true":   Spot,
		"team=spot": OnDemand,
	} {
		if got := CapacityType(labelled(t, text)); got != want {
			t.Errorf("%q is %s, want %s", text, got, want)
		}
	}
}

func TestPoolOf(t *testing.T) {
	rules, _ := Rules(fixture.Pod("p", fixture.Note("split-by", "example.com/nodePool"), fixture.Note("split", "Small=1,*=1")), nil)
	for text, want := range map[string]string{
		"example.com/nodePool=small": "small", "example.com/nodepool=SMALL": "small", "example.com/nodePool=large": "*", "": "*",
	} {
		if got := rules.Pools()[PoolOf(labelled(t, text), rules)].Name(); got != want {
			t.Errorf("%q is in the pool %q, want %q", text, got, want)
		}
	}
}

func TestInService(t *testing.T) {
	for taint, want := range map[string]bool{
		"dedicated:NoSchedule":                                            true,
		"kubernetes.azure.com/scalesetpriority:NoSchedule":                true,
		"DeletionCandidateOfClusterAutoscaler:PreferNoSchedule":           true,
		"example.com/starting:PreferNoSchedule":                           true,
		"node.kubernetes.io/not-ready:NoExecute":                          false,
		"node.kubernetes.io/unreachable:NoSchedule":                       false,
		"node.cloudprovider.kubernetes.io/uninitialized:NoSchedule":       false,
		"node.cilium.io/agent-not-ready:NoExecute":                        false,
		"ebs.csi.aws.com/agent-not-ready:NoExecute":                       false,
		"karpenter.sh/unregistered:NoExecute":                             false,
		"karpenter.sh/disrupted:NoSchedule":                               false,
		"startup-taint.cluster-autoscaler.kubernetes.io/cache:NoSchedule": false,
		"ToBeDeletedByClusterAutoscaler:NoSchedule":                       false,
	} {
		node := labelled(t, "")
		key, effect, _ := strings.Cut(taint, ":")
		if node.Spec.Taints = []v1.Taint{{Key: key, Effect: v1.TaintEffect(effect)}}; InService(node) != want {
			t.Errorf("with %s, in service is not %t", taint, want)
		}
	}
	cordoned, unready := labelled(t, ""), labelled(t, "")
	cordoned.Spec.Unschedulable = true
	unready.Status.Conditions = []v1.NodeCondition{{Type: v1.NodeReady, Status: v1.ConditionUnknown}}
	for i, node := range []*v1.Node{cordoned, unready, labelled(t, "karpenter.sh/registered=true")} {
		if InService(node) {
			t.Errorf("node %d is in service", i)
		}
	}
	if !InService(labelled(t, "karpenter.sh/registered=true,karpenter.sh/initialized=true")) {
		t.Error("a node that Karpenter has initialized is not in service")
	}
}

func TestANodesAnnotationComesBeforeItsLabel(t *testing.T) {
	node := labelled(t, MemoryCeiling+"=70")
	for annotation, want := range map[string]int32{"92.5%": 9250, "high": 7000} {
		node.Annotations = map[string]string{MemoryCeiling: annotation}
		if rules, _ := NodeRules(node, nil); rules.MemoryCeilingBp != want {
			t.Errorf("with %q the line is %d, want %d", annotation, rules.MemoryCeilingBp, want)
		}
	}
}
