package podinfo

import (
	"cmp"
	"iter"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"plimsoll.dev/plimsoll/cshim"
)

// OOMKilled is the reason that a kubelet gives for a container that ran out of memory.
const OOMKilled = "OOMKilled"

// ReadStatus sets the flags and the times. While a container is yet to start, or to start again,
// there is no last start.
func ReadStatus(pod *v1.Pod, info *cshim.PodInfo) {
	info.Flags &= cshim.PodWasOverdue | cshim.PodWasOnTrial | cshim.PodPlanned
	info.LastRunMs, info.CrashedMs = 0, 0
	info.BoundMs, info.AdmittedMs, info.FirstStartMs, info.LastStartMs = boundMs(pod), 0, 0, 0
	if pod.Status.StartTime != nil {
		info.AdmittedMs = Millis(*pod.Status.StartTime)
	}
	waiting := false
	for i := range pod.Status.ContainerStatuses {
		status := &pod.Status.ContainerStatuses[i]
		started := startedMs(status)
		waiting = waiting || started == 0
		if started > 0 && (info.FirstStartMs == 0 || started < info.FirstStartMs) {
			info.FirstStartMs = started
		}
		info.LastStartMs = max(info.LastStartMs, started)
		if status.LastTerminationState.Terminated != nil {
			info.Flags |= cshim.PodHasRun
		}
		readCrash(status, info)
	}
	for i := range pod.Status.InitContainerStatuses {
		status := &pod.Status.InitContainerStatuses[i]
		info.LastStartMs = max(info.LastStartMs, startedMs(status)) // a sidecar may restart
		if status.State.Terminated == nil {
			readCrash(status, info)
		}
		waiting = waiting || status.State.Waiting != nil
		if status.State.Running != nil && info.FirstStartMs == 0 {
			info.Flags |= cshim.PodHidesMemory
		}
	}
	if waiting || info.FirstStartMs == 0 {
		info.LastStartMs = 0
	}
	if HasMemoryVolume(pod) {
		info.Flags |= cshim.PodHidesMemory
	}
	if OnEveryNode(pod) {
		info.Flags |= cshim.PodOnEveryNode
	}
	if pod.DeletionTimestamp != nil || IsReleased(pod) {
		info.Flags |= cshim.PodOnItsWayOut
	}
	if RunsToEnd(pod) {
		info.Flags |= cshim.PodRunsToEnd
	}
	info.OOMMemory = oomMemory(pod)
}

// readCrash keeps the latest run, of any container, that has been followed by a restart or a back-off.
func readCrash(status *v1.ContainerStatus, info *cshim.PodInfo) {
	ended := status.LastTerminationState.Terminated
	if ended == nil {
		return
	}
	if at := max(Millis(ended.FinishedAt), 1); at > info.CrashedMs {
		info.LastRunMs, info.CrashedMs = cmp.Or(Millis(ended.StartedAt), at), at // one that could not start has no time for that
	}
}

// RunsToEnd is true of a task, such as a Job's pod, and false of a service.
func RunsToEnd(pod *v1.Pod) bool {
	return pod.Spec.RestartPolicy == v1.RestartPolicyNever || pod.Spec.RestartPolicy == v1.RestartPolicyOnFailure
}

// Lasting yields the containers that run for as long as the pod does.
func Lasting(pod *v1.Pod) iter.Seq[*v1.Container] {
	return func(yield func(*v1.Container) bool) {
		for i := range pod.Spec.InitContainers {
			if init := &pod.Spec.InitContainers[i]; isSidecar(init) && !yield(init) {
				return
			}
		}
		for i := range pod.Spec.Containers {
			if !yield(&pod.Spec.Containers[i]) {
				return
			}
		}
	}
}

// OnEveryNode is true of a DaemonSet's pod and of a static one.
func OnEveryNode(pod *v1.Pod) bool {
	kind := ControllerKind(pod)
	_, static := pod.Annotations[v1.MirrorPodAnnotationKey]
	return kind == "DaemonSet" || kind == "Node" || static
}

// HasMemoryVolume says whether the pod has an emptyDir in memory, which its own figure does not show.
func HasMemoryVolume(pod *v1.Pod) bool { return slices.ContainsFunc(pod.Spec.Volumes, isInMemory) }

func isInMemory(volume v1.Volume) bool {
	return volume.EmptyDir != nil && volume.EmptyDir.Medium == v1.StorageMediumMemory
}

func isSidecar(init *v1.Container) bool {
	return init.RestartPolicy != nil && *init.RestartPolicy == v1.ContainerRestartPolicyAlways
}

// boundMs is 0 for a pod that the scheduler has only assumed to be on its node.
func boundMs(pod *v1.Pod) int64 {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == v1.PodScheduled && condition.Status == v1.ConditionTrue {
			return Millis(condition.LastTransitionTime)
		}
	}
	// One that was created on its node has no condition until its kubelet reports.
	if pod.Status.StartTime != nil {
		return Millis(*pod.Status.StartTime)
	}
	return 0
}

func startedMs(status *v1.ContainerStatus) int64 {
	switch {
	case status.State.Running != nil:
		return Millis(status.State.Running.StartedAt)
	case status.State.Terminated != nil:
		return Millis(status.State.Terminated.StartedAt)
	}
	return 0
}

// oomMemory sums the limits of the containers whose last run was killed for memory, and that will run again.
func oomMemory(pod *v1.Pod) int64 {
	var sum resource.Quantity
	add := func(containers []v1.Container, statuses []v1.ContainerStatus, init bool) {
		for i := range statuses {
			status := &statuses[i]
			ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
			if ended == nil || ended.Reason != OOMKilled {
				continue
			}
			at := slices.IndexFunc(containers, func(c v1.Container) bool { return c.Name == status.Name })
			if at < 0 {
				continue
			}
			over := status.State.Terminated != nil && pod.Spec.RestartPolicy == v1.RestartPolicyNever ||
				init && pod.Status.Phase != v1.PodPending // it has run to its end since that kill
			if !over || isSidecar(&containers[at]) {
				sum.Add(containers[at].Resources.Limits[v1.ResourceMemory])
			}
		}
	}
	add(pod.Spec.Containers, pod.Status.ContainerStatuses, false)
	add(pod.Spec.InitContainers, pod.Status.InitContainerStatuses, true)
	if sum.IsZero() {
		return 0
	}
	return scaled(&sum, 0)
}
