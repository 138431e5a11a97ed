package podinfo

import (
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"plimsoll.dev/plimsoll/cshim"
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
		"node.kubernetes.io/lifecycle=spot":             Spot,
		"node.kubernetes.io/lifecycle=normal":           OnDemand,
		"machine.openshift.io/interruptible-instance=":  Spot,
		"cluster.x-k8s.io/interruptible=":               Spot,
		"cluster.x-k8s.io/interruptible=false":          OnDemand,
		"spotinst.io/node-lifecycle=spot":               Spot,
		"spotinst.io/node-lifecycle=od":                 OnDemand,
		"scheduling.cast.ai/spot=true":                  Spot,
		"yandex.cloud/preemptible=true":                 Spot,
		"yandex.cloud/preemptible=false":                OnDemand,
		"team=spot":                                     OnDemand,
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
		"node.kubernetes.io/disk-pressure:NoSchedule":                     false,
		"node.kubernetes.io/memory-pressure:NoSchedule":                   false,
		"node.kubernetes.io/pid-pressure:NoSchedule":                      false,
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

func TestATaintThatSoundsLikeStartUpPassesOnlyWhileItIsNew(t *testing.T) {
	for _, c := range []struct {
		key    string
		age    time.Duration
		passes bool
	}{
		{"example.com/bootstrap", 14 * time.Minute, true},
		{"example.com/Start-Up", time.Minute, true},
		{"example.com/kafka-bootstrap", 15 * time.Minute, false},
		{"example.com/restarting-jobs", time.Minute, false},
		{"node.cilium.io/agent-not-ready", time.Hour, true},
		{v1.TaintNodeDiskPressure, time.Hour, true},
	} {
		node := labelled(t, "")
		node.CreationTimestamp = metav1.NewTime(fixture.Now.Add(-c.age))
		node.Spec.Taints = []v1.Taint{{Key: c.key, Effect: v1.TaintEffectNoSchedule}}
		gone := len(WithoutPassingTaints(node, fixture.Now).Spec.Taints) == 0
		if inService := InServiceAt(node, fixture.Now); gone != c.passes || inService == c.passes {
			t.Errorf("%+v: the taint goes: %t; the node is in service: %t", c, gone, inService)
		}
	}
}

func TestTheRestOfASplitGoesToPoolsThatHaveNodes(t *testing.T) {
	rules, _ := Rules(fixture.Pod("p", fixture.Note("split-by", "tier"), fixture.Note("split", "gold=70%"), fixture.Note("split-min", "tin=1")), nil)
	for tiers, want := range map[string][3]int32{"gold tin": {0, 7, 3}, "gold tin iron": {2, 7, 1}, "gold": {0, 9, 1}} {
		var nodes []*v1.Node
		for tier := range strings.FieldsSeq(tiers) {
			nodes = append(nodes, labelled(t, "tier="+tier))
		}
		got, _ := FitRest(rules, slices.Values(nodes)).Shares(&cshim.PerPool{10})
		if [3]int32(got[:3]) != want {
			t.Errorf("on %s, the shares of *, gold and tin are %v, want %v", tiers, got[:3], want)
		}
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
