package podinfo

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"plimsoll.dev/plimsoll/cshim"
)

// The annotations of a pod that Plimsoll has resized. Both are stored formats.
const (
	// WrittenRequests holds a Written as JSON, such as {"app":{"cpu":"1","memory":"4Gi"}}.
	WrittenRequests = Prefix + "written-requests"
	// SetBackAt is the time, in RFC 3339, of a kill or an eviction for which the pod is owed those requests.
	SetBackAt = "resize.plimsoll.dev/set-back-at"
)

// MeasuredName is the name of memory or CPU in a list of resources.
func MeasuredName(r cshim.Resource) v1.ResourceName { return measuredNames[r] }

// Written has the memory and CPU that each lasting container requested before any resize, by its name.
type Written map[string]v1.ResourceList

// WrittenOf returns nil for a pod that was never resized.
func WrittenOf(pod *v1.Pod) (Written, error) {
	text, resized := pod.Annotations[WrittenRequests]
	if !resized {
		return nil, nil
	}
	var lists map[string]map[v1.ResourceName]string
	if len(text) > cshim.MaxText || json.Unmarshal([]byte(text), &lists) != nil {
		return nil, errors.New("it is not a JSON object with the requests of each container")
	}
	written := make(Written, len(lists))
	for container := range Lasting(pod) {
		list, listed := lists[container.Name]
		if !listed {
			return nil, fmt.Errorf("it lacks the container %s", container.Name)
		}
		written[container.Name] = v1.ResourceList{}
		for _, name := range measuredNames {
			if value, given := list[name]; given {
				quantity, ok := parseRequest(value)
				if !ok {
					return nil, fmt.Errorf("%s is not a request", Quote(value))
				}
				written[container.Name][name] = quantity
			}
		}
	}
	return written, nil
}

func parseRequest(text string) (resource.Quantity, bool) {
	// ParseQuantity takes time in proportion to an exponent's value.
	if at := strings.IndexAny(text, "eE"); len(text) > 32 || at >= 0 && len(text)-at > len("e-99") {
		return resource.Quantity{}, false
	}
	quantity, err := resource.ParseQuantity(text)
	return quantity, err == nil && quantity.Sign() >= 0
}

// Of returns what a container's author wrote. With no Written, that is what it requests now.
func (w Written) Of(container *v1.Container) v1.ResourceList {
	if w == nil {
		return container.Resources.Requests
	}
	return w[container.Name]
}

// EncodeWritten returns the value of WrittenRequests for a pod that has not been resized yet.
func EncodeWritten(pod *v1.Pod) string {
	written := Written{}
	for container := range Lasting(pod) {
		written[container.Name] = v1.ResourceList{}
		for _, name := range measuredNames {
			if quantity, given := container.Resources.Requests[name]; given {
				written[container.Name][name] = quantity
			}
		}
	}
	text, _ := json.Marshal(written) // which cannot fail on this type
	return string(text)
}

// AsWritten returns a pod as it was before any resize. That is the pod itself if there was none, or if
// its annotation cannot be read. A copy shares all but its containers and annotations with the pod.
func AsWritten(pod *v1.Pod) *v1.Pod {
	written, _ := WrittenOf(pod)
	if written == nil {
		return pod
	}
	original := WithOwnRequests(pod)
	delete(original.Annotations, WrittenRequests)
	delete(original.Annotations, SetBackAt)
	for container := range Lasting(original) {
		for _, name := range measuredNames {
			delete(container.Resources.Requests, name)
		}
		maps.Copy(container.Resources.Requests, written[container.Name])
	}
	return original
}

// WithOwnRequests returns a shallow copy of a pod, whose annotations and lasting requests may be changed.
// It drops the requests that the kubelet has reported, which the scheduler would count if they were larger.
func WithOwnRequests(pod *v1.Pod) *v1.Pod {
	own := *pod
	own.Annotations = maps.Clone(pod.Annotations)
	own.Spec.InitContainers, own.Spec.Containers = slices.Clone(pod.Spec.InitContainers), slices.Clone(pod.Spec.Containers)
	for container := range Lasting(&own) {
		requests := v1.ResourceList{}
		maps.Copy(requests, container.Resources.Requests)
		container.Resources.Requests = requests
	}
	own.Status.Resources, own.Status.AllocatedResources = nil, nil
	for _, statuses := range []*[]v1.ContainerStatus{&own.Status.InitContainerStatuses, &own.Status.ContainerStatuses} {
		*statuses = slices.Clone(*statuses)
		for i := range *statuses {
			(*statuses)[i].Resources, (*statuses)[i].AllocatedResources = nil, nil
		}
	}
	return &own
}

// SameRequests says whether two versions of a pod request the same memory and CPU for each container.
func SameRequests(a, b *v1.Pod) bool {
	same := func(a, b v1.Container) bool { return Listed(a.Resources.Requests) == Listed(b.Resources.Requests) }
	return slices.EqualFunc(a.Spec.Containers, b.Spec.Containers, same) && slices.EqualFunc(a.Spec.InitContainers, b.Spec.InitContainers, same)
}

// Template is a hash of the written requests, and never 0. It is stored, so a change to how it is made
// has every request begin its fall again.
func (w Written) Template(pod *v1.Pod) uint32 {
	text := make([]byte, 0, 128)
	for container := range Lasting(pod) {
		text = appendParts(text, container.Name)
		for _, amount := range Listed(w.Of(container)) {
			text = append(strconv.AppendInt(text, amount, 10), ' ')
		}
	}
	return max(crc32.ChecksumIEEE(text), 1)
}

// WasEvicted says whether a kubelet ended a pod for want of resources. The reason Evicted is also given to a pod
// that never ran, and is lost if the containers exit cleanly. The condition is also set when a node shuts down.
func WasEvicted(pod *v1.Pod) bool {
	return pod.Status.Reason == "Evicted" && len(pod.Status.ContainerStatuses) > 0 || slices.ContainsFunc(pod.Status.Conditions, func(c v1.PodCondition) bool {
		return c.Type == v1.DisruptionTarget && c.Reason == v1.PodReasonTerminationByKubelet && strings.Contains(c.Message, "low on resource")
	})
}

// SetBackMs is the latest time at which the pod tells of an OOM kill or a kubelet's eviction, or 0.
func SetBackMs(pod *v1.Pod) (at int64) {
	evicted := WasEvicted(pod)
	for _, statuses := range [...][]v1.ContainerStatus{pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses} {
		for i := range statuses {
			for _, ended := range [...]*v1.ContainerStateTerminated{statuses[i].State.Terminated, statuses[i].LastTerminationState.Terminated} {
				if ended != nil && (evicted || ended.Reason == OOMKilled) {
					at = max(at, cmp.Or(Millis(ended.FinishedAt), startedMs(&statuses[i])))
				}
			}
		}
	}
	if evicted {
		for _, condition := range pod.Status.Conditions {
			at = max(at, Millis(condition.LastTransitionTime))
		}
	}
	if text, owed := pod.Annotations[SetBackAt]; owed {
		if noted, err := time.Parse(time.RFC3339, text); err == nil {
			at = max(at, noted.UnixMilli())
		}
	}
	return at
}
