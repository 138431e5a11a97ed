package sizing

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/apis/core/v1/helper/qos"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// Reason says why a request does not simply follow use. It is empty if it does.
type Reason string

// The reasons.
const (
	Guaranteed        Reason = "Guaranteed"
	BestEffort        Reason = "BestEffort"
	PodLevelResources Reason = "PodLevelResources"
	NotResizable      Reason = "NotResizable"
	VPA               Reason = "VerticalPodAutoscaler"
	DownwardAPI       Reason = "DownwardAPI"
	HPA               Reason = "HorizontalPodAutoscaler"
	WouldRestart      Reason = "WouldRestart"
	ScalersUnknown    Reason = "AutoscalersUnknown"
	MemoryVolume      Reason = "MemoryVolume"
)

var reasonWords = map[Reason]string{
	Guaranteed:        "the pod is Guaranteed, and its QoS class cannot change",
	BestEffort:        "the pod is BestEffort, and its QoS class cannot change",
	PodLevelResources: "the pod has pod-level resources",
	NotResizable:      "a static or a Windows pod cannot be resized",
	VPA:               "a VerticalPodAutoscaler sets it",
	DownwardAPI:       "the pod reads it through the Downward API",
	HPA:               "a HorizontalPodAutoscaler scales by its utilization",
	WouldRestart:      "its resizePolicy would restart the container, so only a new pod is resized",
	ScalersUnknown:    "it is not known whether an autoscaler goes by it",
	MemoryVolume:      "the figures may miss a memory emptyDir, so it only rises",
}

// Words completes "The request is left alone, because".
func (r Reason) Words() string { return reasonWords[r] }

// reasons has what is true of a whole pod.
type reasons struct {
	pod          *v1.Pod
	whole        Reason
	scalers      []Scaler // that apply to it
	unknown      bool
	reads        []v1.ResourceFieldSelector
	memoryVolume bool
}

func (s *Sizer) reasonsFor(pod *v1.Pod) reasons {
	found := reasons{pod: pod, whole: unresizable(pod), reads: RequestsRead(pod)}
	found.memoryVolume = slices.ContainsFunc(pod.Spec.Volumes, func(volume v1.Volume) bool {
		return volume.EmptyDir != nil && volume.EmptyDir.Medium == v1.StorageMediumMemory
	})
	if s.Scalers == nil {
		return found
	}
	scalers, known := s.Scalers(pod.Namespace)
	found.unknown = !known
	if len(scalers) > 0 {
		owners := ownersOf(pod)
		for _, scaler := range scalers {
			if scaler.covers(owners) {
				found.scalers = append(found.scalers, scaler)
			}
		}
	}
	return found
}

func unresizable(pod *v1.Pod) Reason {
	_, static := pod.Annotations[v1.MirrorPodAnnotationKey]
	switch resources := pod.Spec.Resources; {
	case static || pod.Spec.OS != nil && pod.Spec.OS.Name == v1.Windows:
		return NotResizable
	case resources != nil && len(resources.Requests)+len(resources.Limits) > 0:
		return PodLevelResources
	}
	switch qos.GetPodQOS(pod) {
	case v1.PodQOSGuaranteed:
		return Guaranteed
	case v1.PodQOSBestEffort:
		return BestEffort
	}
	return ""
}

// of returns the weightiest reason for one request, and what that allows.
func (found *reasons) of(container *v1.Container, r cshim.Resource) (Reason, cshim.Freedom) {
	name := podinfo.MeasuredName(r)
	restarts := found.pod.Spec.NodeName != "" &&
		slices.Contains(container.ResizePolicy, v1.ContainerResizePolicy{ResourceName: name, RestartPolicy: v1.RestartContainer})
	measured := slices.ContainsFunc(found.scalers, func(s Scaler) bool {
		return s.Resource == name && cmp.Or(s.Container, container.Name) == container.Name
	})
	switch {
	case found.whole != "":
		return found.whole, cshim.Untouched
	case slices.ContainsFunc(found.scalers, func(s Scaler) bool { return s.Vertical }):
		return VPA, cshim.Untouched
	case slices.ContainsFunc(found.reads, func(read v1.ResourceFieldSelector) bool {
		return read.ContainerName == container.Name && read.Resource == "requests."+string(name)
	}):
		return DownwardAPI, cshim.Untouched
	case measured && restarts:
		return HPA, cshim.Untouched
	case measured:
		return HPA, cshim.AsWritten
	case restarts:
		return WouldRestart, cshim.NotInPlace
	case found.unknown:
		return ScalersUnknown, cshim.OnlyBack
	case found.memoryVolume && r == cshim.Memory:
		return MemoryVolume, cshim.NoFall
	}
	return "", cshim.Free
}

// RequestsRead lists what a pod reads of its containers' requests through the Downward API. Each names its container.
func RequestsRead(pod *v1.Pod) (reads []v1.ResourceFieldSelector) {
	add := func(field *v1.ResourceFieldSelector, reader string) {
		if field != nil && (field.Resource == "requests.memory" || field.Resource == "requests.cpu") {
			reads = append(reads, v1.ResourceFieldSelector{ContainerName: cmp.Or(field.ContainerName, reader), Resource: field.Resource})
		}
	}
	addFiles := func(files []v1.DownwardAPIVolumeFile) {
		for i := range files {
			add(files[i].ResourceFieldRef, "")
		}
	}
	for _, containers := range [...][]v1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			for j := range containers[i].Env {
				if from := containers[i].Env[j].ValueFrom; from != nil {
					add(from.ResourceFieldRef, containers[i].Name)
				}
			}
		}
	}
	for i := range pod.Spec.Volumes {
		volume := &pod.Spec.Volumes[i]
		if volume.DownwardAPI != nil {
			addFiles(volume.DownwardAPI.Items)
		}
		if volume.Projected != nil {
			for _, source := range volume.Projected.Sources {
				if source.DownwardAPI != nil {
					addFiles(source.DownwardAPI.Items)
				}
			}
		}
	}
	return reads
}
