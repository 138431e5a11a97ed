package capacity

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/kubectl/rules"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// Reason is why a node is needed.
type Reason string

// The reasons.
const (
	NoRoom         Reason = "NoRoom"
	PodRules       Reason = "PodRules"
	ControlPlane   Reason = "ControlPlane"
	Protected      Reason = "Protected"
	NotMeasured    Reason = "NotMeasured"
	NoController   Reason = "NoController"
	StaticPod      Reason = "StaticPod"
	LocalVolume    Reason = "LocalVolume"
	OtherScheduler Reason = "OtherScheduler"
	NotChecked     Reason = "NotChecked"
	NotTried       Reason = "NotTried"
)

var reasonWords = map[Reason]string{
	NoRoom:         "a pod has no room on the other nodes that it may use",
	PodRules:       "a pod's rules refuse the nodes that have room",
	ControlPlane:   "control plane",
	Protected:      "marked not to be disrupted",
	NotMeasured:    "no fresh usage figure",
	NoController:   "a pod has no controller to replace it",
	StaticPod:      "a static pod of its own",
	LocalVolume:    "a pod has data on the node",
	OtherScheduler: "a pod belongs to another scheduler",
	NotChecked:     "a pod's devices or volumes cannot be checked",
	NotTried:       "the search ended first",
}

func isControlPlane(n *node) bool {
	return slices.ContainsFunc([]string{"control-plane", "master", "etcd"}, func(role string) bool {
		_, has := n.Labels["node-role.kubernetes.io/"+role]
		return has
	})
}

// nodeBlocker is what keeps a node, whatever runs on it.
func (in *inventory) nodeBlocker(n *node) Reason {
	switch {
	case isControlPlane(n):
		return ControlPlane
	case podinfo.IsProtected(n.Annotations):
		return Protected
	case in.isUnknown(n):
		return NotMeasured
	}
	return ""
}

// isUnknown is true of a node whose pods may be any size, and whose room may be none. In a cluster
// with no figures at all, the report goes by requests and says so.
func (in *inventory) isUnknown(n *node) bool { return in.measured && !n.measured }

// findBlockers sorts the bound pods into those that go with their node, those that keep it, and those that can move.
func (in *inventory) findBlockers() {
	// A static pod that every worker has, such as a proxy, is part of the node.
	manifest := func(p *pod) string { return p.Namespace + "/" + strings.TrimSuffix(p.Name, "-"+p.home.Name) }
	workers, running := 0, map[string]int{}
	for _, n := range in.nodes {
		if isControlPlane(n) {
			continue
		}
		workers++
		for _, p := range n.pods {
			if podinfo.ControllerKind(p.Pod) == "Node" {
				running[manifest(p)]++
			}
		}
	}
	for _, n := range in.nodes {
		for _, p := range n.pods {
			kind := podinfo.ControllerKind(p.Pod)
			p.perNode = kind == "DaemonSet" || kind == "Node" && (running[manifest(p)] == workers || manifest(p) == "kube-system/kube-proxy")
			if !p.perNode {
				p.blocker = in.podBlocker(p.Pod)
			}
		}
	}
}

func (in *inventory) podBlocker(pod *v1.Pod) Reason {
	switch kind := podinfo.ControllerKind(pod); {
	case kind == "Node":
		return StaticPod
	case kind == "":
		return NoController
	case podinfo.IsProtected(pod.Annotations):
		return Protected
	case !in.knowsScheduler(pod):
		return OtherScheduler
	case in.hasLocalData(pod):
		return LocalVolume
	case !in.canBeChecked(pod):
		return NotChecked
	}
	return ""
}

func (in *inventory) hasLocalData(pod *v1.Pod) bool {
	return in.listers.Traits(pod)&cshim.TiedToNode != 0 ||
		slices.ContainsFunc(pod.Spec.Volumes, func(v v1.Volume) bool { return v.HostPath != nil }) ||
		slices.ContainsFunc(in.listers.BoundVolumes(pod), func(v *v1.PersistentVolume) bool { return v.Spec.Local != nil || v.Spec.HostPath != nil })
}

func (in *inventory) knowsScheduler(pod *v1.Pod) bool {
	name := pod.Spec.SchedulerName
	return rules.IsDefault(name) || slices.Contains(in.world.Setup.Names(), name)
}

func (in *inventory) canBeChecked(pod *v1.Pod) bool {
	return len(pod.Spec.ResourceClaims) == 0 && (!hasClaims(pod) || !in.world.Lacks("persistentvolumeclaims", "persistentvolumes"))
}

func hasClaims(pod *v1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(v v1.Volume) bool { return v.PersistentVolumeClaim != nil || v.Ephemeral != nil })
}

// canBePlaced says whether a Pending pod waits for nothing but a node.
func (in *inventory) canBePlaced(pod *v1.Pod) bool {
	return len(pod.Spec.SchedulingGates) == 0 && podinfo.ControllerKind(pod) != "DaemonSet" && in.knowsScheduler(pod) && in.canBeChecked(pod)
}
