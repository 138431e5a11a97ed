package history

import (
	"hash/crc32"
	"slices"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/usage"
)

// A pod with more containers is recorded as a whole. A workload has room for as many former ones again.
const (
	maxOfOnePod      = 16
	maxOfOneWorkload = 2*maxOfOnePod + 1
)

// containerID is stored, so a change to it loses what is remembered.
func containerID(name string) uint32 {
	return max(crc32.ChecksumIEEE([]byte(name)), cshim.WholePod+1)
}

// containerIDs returns none for a pod that has too many.
func containerIDs(pod *v1.Pod, room *[maxOfOnePod]uint32) []uint32 {
	ids := room[:0]
	for container := range podinfo.Lasting(pod) {
		if len(ids) == maxOfOnePod {
			return nil
		}
		ids = append(ids, containerID(container.Name))
	}
	return ids
}

// usageOf is what a workload has used, in the containers that this pod has.
func (r *record) usageOf(pod *v1.Pod) (sum cshim.WorkloadUsage) {
	if len(r.containers) > 0 {
		sum = cshim.AddUpContainers(r.containers, containerIDs(pod, new([maxOfOnePod]uint32)))
	}
	sum.Peak = r.Usage.Peak
	return sum
}

// recordContainers adds a pod's figure to its workload's record, and says whether there was room.
func (h *History) recordContainers(r *record, pod *v1.Pod, figure usage.Figure, news cshim.News, period cshim.Period) (recorded bool) {
	add := func(id uint32, used cshim.Amounts) bool {
		container := h.containerOf(r, id)
		if container != nil {
			h.settings.RecordContainer(used, news, period, container)
		}
		return container != nil
	}
	if figure.AtMillis == 0 {
		return true
	}
	ids := containerIDs(pod, new([maxOfOnePod]uint32))
	switch {
	case figure.Containers == nil && len(ids) == 1:
		return add(ids[0], podinfo.Usage(figure).Amount)
	case figure.Containers == nil || len(ids) == 0:
		return add(cshim.WholePod, podinfo.Usage(figure).Amount)
	}
	recorded = true
	for _, part := range figure.Containers {
		if id := containerID(part.Name); slices.Contains(ids, id) { // and not an init container, or one for debugging
			recorded = add(id, cshim.Amounts{cshim.Memory: part.MemoryBytes, cshim.CPU: part.CPUMillis}) && recorded
		}
	}
	return recorded
}

// containerOf returns nil if there is no room for another. The pointer lasts until the next call.
func (h *History) containerOf(r *record, id uint32) *cshim.ContainerRecord {
	for i := range r.containers {
		if r.containers[i].ID == id {
			return &r.containers[i]
		}
	}
	if h.containers >= maxContainers || len(r.containers) >= maxOfOneWorkload {
		return nil
	}
	h.containers++
	r.containers = append(r.containers, cshim.ContainerRecord{ID: id})
	return &r.containers[len(r.containers)-1]
}
