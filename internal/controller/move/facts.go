package move

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

const (
	disposableVolumes = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
	doNotDisrupt      = "karpenter.sh/do-not-disrupt"
	controlPlaneLabel = "node-role.kubernetes.io/control-plane"
)

// mark is an annotation that protects its object, unless it has the one harmless value.
type mark struct{ name, harmless string }

var (
	podMarks  = []mark{{doNotDisrupt, "false"}, {"karpenter.sh/do-not-evict", "false"}, {"cluster-autoscaler.kubernetes.io/safe-to-evict", "true"}}
	nodeMarks = []mark{{doNotDisrupt, "false"}, {"cluster-autoscaler.kubernetes.io/scale-down-disabled", "false"}}
)

// Reads says whether an annotation of another project bears on moves.
func Reads(annotation string) bool {
	named := func(m mark) bool { return m.name == annotation }
	return annotation == disposableVolumes || slices.ContainsFunc(podMarks, named) || slices.ContainsFunc(nodeMarks, named)
}

// markOn returns the name of the first mark that protects an object, other than Plimsoll's own.
func markOn(annotations map[string]string, marks []mark) string {
	for _, m := range marks {
		if value, marked := annotations[m.name]; marked && m.name != podinfo.OwnMark(annotations) && !strings.EqualFold(strings.TrimSpace(value), m.harmless) {
			return m.name
		}
	}
	return ""
}

func nodeFacts(node *v1.Node) (facts cshim.NodeFacts) {
	if podinfo.InService(node) {
		facts |= cshim.NodeInService
	}
	if _, controls := node.Labels[controlPlaneLabel]; controls || markOn(node.Annotations, nodeMarks) != "" {
		facts |= cshim.NodeKept
	}
	return facts
}

// member is a pod of a workload, or one that stands alone.
type member struct {
	pod    *v1.Pod
	key    podinfo.Workload
	facts  cshim.PodFacts // but for what its controller's object says
	asks   bool           // to be rebalanced, by this profile
	seat   int32
	listed int32 // its index in the pass, or None while it is on no node
}

func (pl *Planner) readPod(pod *v1.Pod, spare *cshim.Rules) *member {
	rules := pl.env.Listers.Resolve(pod, spare)
	m := &member{pod: pod, key: podinfo.WorkloadOf(pod, rules.Rules), seat: rules.Seat, listed: cshim.None}
	ours, source, kind := pod.Spec.SchedulerName == pl.profile, rules.Source(cshim.KeyRebalance), podinfo.ControllerKind(pod)
	m.asks = ours && (rules.Rebalance.On() || (pl.everyPodAsks && source == cshim.FromNowhere))
	add := func(fact cshim.PodFacts, holds bool) {
		if holds {
			m.facts |= fact
		}
	}
	add(cshim.PodOfNode, kind == "Node" || kind == "DaemonSet")
	add(cshim.PodLeaving, !podinfo.IsLive(pod))
	add(cshim.PodOtherProfile, !ours)
	add(cshim.PodNoController, kind == "")
	add(cshim.PodOfJob, kind == "Job")
	add(cshim.PodOfGang, pod.Spec.SchedulingGroup != nil)
	add(cshim.PodLocalVolume, ours && pl.localVolume(pod) != nil)
	add(cshim.PodProtected, markOn(pod.Annotations, podMarks) != "")
	add(cshim.PodOptedOut, source != cshim.FromNowhere && !rules.Rebalance.On())
	add(cshim.PodAsksItself, source == cshim.FromPod && rules.Rebalance.On())
	return m
}

// localVolume returns the first volume whose data would stay behind on the node.
func (pl *Planner) localVolume(pod *v1.Pod) *v1.Volume {
	for i := range pod.Spec.Volumes {
		volume := &pod.Spec.Volumes[i]
		switch {
		case volume.HostPath != nil:
			return volume
		case volume.EmptyDir != nil:
			if volume.EmptyDir.Medium == v1.StorageMediumDefault && !isDisposable(pod, volume) {
				return volume
			}
		case volume.PersistentVolumeClaim != nil || volume.Ephemeral != nil:
			if pl.env.Listers.IsOnNodeDisk(pod, volume) {
				return volume
			}
		}
	}
	return nil
}

func isDisposable(pod *v1.Pod, volume *v1.Volume) bool {
	names := strings.FieldsFunc(pod.Annotations[disposableVolumes], func(r rune) bool { return r == ',' || r == ' ' })
	return slices.Contains(names, volume.Name)
}
