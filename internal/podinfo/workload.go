package podinfo

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"plimsoll.dev/plimsoll/cshim"
)

// Family is all the revisions or runs of a workload.
type Family struct{ Namespace, Kind, Name string }

// Workload is the pods of one group, else of one controller at one revision.
// The zero value is that of a pod with neither.
type Workload struct {
	Family
	Controller types.UID
	Revision   string
}

// Exists is false for a pod that stands alone.
func (w Workload) Exists() bool { return w.Kind != "" }

// Supersedes says whether the other workload is another revision of this one. A Job's other runs are not.
func (w Workload) Supersedes(other Workload) bool {
	return w.Exists() && w.Family == other.Family && w != other && w.Kind != "Job"
}

// WorkloadOf names a pod's workload from the pod alone, so that no controller need be watched.
func WorkloadOf(pod *v1.Pod, rules *cshim.Rules) Workload {
	if group := rules.Group(); group != "" && !IsReleased(pod) {
		return Workload{Family: Family{pod.Namespace, "group", group}}
	}
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || owner.Kind == "Node" { // a node's static pods have nothing in common
		return Workload{}
	}
	_, name := TopOwner(pod, owner)
	return Workload{
		Family:     Family{pod.Namespace, owner.Kind, name},
		Controller: owner.UID,
		Revision:   pod.Labels[appsv1.ControllerRevisionHashLabelKey],
	}
}

// These append a label's value to the names of their ReplicaSets.
var setMakers = []struct{ kind, hashLabel string }{
	{"Deployment", appsv1.DefaultDeploymentUniqueLabelKey}, {"Rollout", "rollouts-pod-template-hash"},
}

// A CronJob appends the scheduled time in minutes since 1970.
const cronSuffixDigits = 8

// TopOwner names what stands above a pod's controller, from the pod alone: a Deployment, an Argo Rollout
// or a CronJob. With none of those, it is the controller itself.
func TopOwner(pod *v1.Pod, owner *metav1.OwnerReference) (kind, name string) {
	dash := strings.LastIndexByte(owner.Name, '-')
	if dash <= 0 {
		return owner.Kind, owner.Name
	}
	suffix := owner.Name[dash+1:]
	for _, maker := range setMakers {
		if owner.Kind == "ReplicaSet" && pod.Labels[maker.hashLabel] == suffix {
			return maker.kind, owner.Name[:dash]
		}
	}
	if owner.Kind == "Job" && len(suffix) == cronSuffixDigits && strings.Trim(suffix, "0123456789") == "" {
		return "CronJob", owner.Name[:dash]
	}
	return owner.Kind, owner.Name
}

// ControllerKind is empty for a pod with no controller.
func ControllerKind(pod *v1.Pod) string {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		return owner.Kind
	}
	return ""
}

// IsLive is false for a pod that is terminating or has finished.
func IsLive(pod *v1.Pod) bool {
	return pod.DeletionTimestamp == nil && pod.Status.Phase != v1.PodSucceeded && pod.Status.Phase != v1.PodFailed
}
