package snapshot

import (
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/sizing"
)

func reducePod(meta metav1.ObjectMeta, pod *v1.Pod) *v1.Pod {
	if meta.Namespace == "" {
		meta.Namespace = metav1.NamespaceDefault
	}
	spec := &pod.Spec
	return &v1.Pod{ObjectMeta: meta, Status: reduceStatus(&pod.Status), Spec: v1.PodSpec{
		NodeName: spec.NodeName, SchedulerName: spec.SchedulerName, SchedulingGates: spec.SchedulingGates,
		NodeSelector: spec.NodeSelector, Affinity: spec.Affinity, Tolerations: spec.Tolerations, TopologySpreadConstraints: spec.TopologySpreadConstraints,
		Priority: spec.Priority, PriorityClassName: spec.PriorityClassName, HostNetwork: spec.HostNetwork, RestartPolicy: spec.RestartPolicy,
		Overhead: spec.Overhead, Resources: spec.Resources, ResourceClaims: spec.ResourceClaims, SchedulingGroup: spec.SchedulingGroup,
		InitContainers: reduceContainers(spec.InitContainers), Containers: reduceContainers(spec.Containers), Volumes: append(reduceVolumes(spec.Volumes), requestsRead(pod)...),
		OS: spec.OS,
	}}
}

// requestsRead is one volume that reads each request that the pod does, so that no environment need be saved.
func requestsRead(pod *v1.Pod) []v1.Volume {
	var files []v1.DownwardAPIVolumeFile
	for _, read := range sizing.RequestsRead(pod) {
		files = append(files, v1.DownwardAPIVolumeFile{ResourceFieldRef: &read})
	}
	if len(files) == 0 {
		return nil
	}
	return []v1.Volume{{Name: "requests-read", VolumeSource: v1.VolumeSource{DownwardAPI: &v1.DownwardAPIVolumeSource{Items: files}}}}
}

// reduceTemplate keeps the requests with which a replacement would be made. A resized pod has others.
func reduceTemplate(template *v1.PodTemplateSpec) v1.PodTemplateSpec {
	sizes := func(containers []v1.Container) (kept []v1.Container) {
		for i := range containers {
			kept = append(kept, v1.Container{Name: containers[i].Name, Resources: containers[i].Resources, RestartPolicy: containers[i].RestartPolicy})
		}
		return kept
	}
	spec := &template.Spec
	return v1.PodTemplateSpec{Spec: v1.PodSpec{Resources: spec.Resources, InitContainers: sizes(spec.InitContainers), Containers: sizes(spec.Containers)}}
}

func reduceContainers(containers []v1.Container) (kept []v1.Container) {
	for i := range containers {
		c := &containers[i]
		container := v1.Container{Name: c.Name, Image: c.Image, Resources: c.Resources, RestartPolicy: c.RestartPolicy, ResizePolicy: c.ResizePolicy}
		for _, port := range c.Ports {
			if port.HostPort != 0 {
				container.Ports = append(container.Ports, port)
			}
		}
		kept = append(kept, container)
	}
	return kept
}

func reduceVolumes(volumes []v1.Volume) (kept []v1.Volume) {
	for _, v := range volumes {
		source := v1.VolumeSource{PersistentVolumeClaim: v.PersistentVolumeClaim, AWSElasticBlockStore: v.AWSElasticBlockStore, GCEPersistentDisk: v.GCEPersistentDisk}
		if v.Ephemeral != nil {
			source.Ephemeral = &v1.EphemeralVolumeSource{}
		}
		if v.HostPath != nil {
			source.HostPath = &v1.HostPathVolumeSource{}
		}
		if v.EmptyDir != nil {
			source.EmptyDir = &v1.EmptyDirVolumeSource{Medium: v.EmptyDir.Medium}
		}
		if source != (v1.VolumeSource{}) {
			kept = append(kept, v1.Volume{Name: v.Name, VolumeSource: source})
		}
	}
	return kept
}

func reduceStatus(status *v1.PodStatus) v1.PodStatus {
	kept := v1.PodStatus{
		Phase: status.Phase, Reason: status.Reason, StartTime: status.StartTime, NominatedNodeName: status.NominatedNodeName,
		Resources: status.Resources, AllocatedResources: status.AllocatedResources,
		InitContainerStatuses: reduceContainerStatuses(status.InitContainerStatuses), ContainerStatuses: reduceContainerStatuses(status.ContainerStatuses),
	}
	if status.Reason == "Evicted" { // the kubelet's own words on what ran out
		kept.Message = status.Message
	}
	for _, c := range status.Conditions {
		switch c.Type {
		case v1.PodScheduled: // its message is the scheduler's own
			kept.Conditions = append(kept.Conditions, c)
		case v1.PodReady:
			kept.Conditions = append(kept.Conditions, v1.PodCondition{Type: c.Type, Status: c.Status, LastTransitionTime: c.LastTransitionTime})
		case v1.PodResizePending, v1.DisruptionTarget:
			kept.Conditions = append(kept.Conditions, v1.PodCondition{Type: c.Type, Status: c.Status, Reason: c.Reason, LastTransitionTime: c.LastTransitionTime})
		}
	}
	return kept
}

func reduceContainerStatuses(statuses []v1.ContainerStatus) (kept []v1.ContainerStatus) {
	for i := range statuses {
		s := &statuses[i]
		kept = append(kept, v1.ContainerStatus{
			Name: s.Name, State: reduceState(s.State), LastTerminationState: reduceState(s.LastTerminationState),
			Resources: s.Resources, AllocatedResources: s.AllocatedResources, RestartCount: s.RestartCount,
		})
	}
	return kept
}

// reduceState drops the messages, which may quote a container's log.
func reduceState(state v1.ContainerState) v1.ContainerState {
	kept := v1.ContainerState{Running: state.Running}
	if state.Waiting != nil {
		kept.Waiting = &v1.ContainerStateWaiting{}
	}
	if ended := state.Terminated; ended != nil {
		kept.Terminated = &v1.ContainerStateTerminated{StartedAt: ended.StartedAt, FinishedAt: ended.FinishedAt, ExitCode: ended.ExitCode}
		if ended.Reason == podinfo.OOMKilled {
			kept.Terminated.Reason = ended.Reason
		}
	}
	return kept
}
