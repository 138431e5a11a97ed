package history

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/usage"
)

// Describe sets the Usage and the FigureMs of each of a pod's lasting containers, in order.
func (h *History) Describe(pod *v1.Pod, written podinfo.Written, containers []cshim.ContainerSize) {
	if h == nil {
		return
	}
	ids, template := containerIDs(pod, new([maxOfOnePod]uint32)), written.Template(pod)
	h.mutex.Lock()
	defer h.mutex.Unlock()
	r, period := h.workloadOf(pod, func(like podinfo.Like) *record { return h.records[like.Key] }), h.thisPeriod()
	if r == nil || len(ids) == 0 {
		return
	}
	i := 0
	for container := range podinfo.Lasting(pod) {
		if at := slices.IndexFunc(r.containers, func(c cshim.ContainerRecord) bool { return c.ID == ids[i] }); at >= 0 {
			containers[i].Usage = r.containers[at].Usage(template, period)
			containers[i].FigureMs = h.figureMs(pod, container.Name, len(ids) == 1, r, containers[i].Usage.SeenMs)
		}
		i++
	}
}

// figureMs is the time of a running container's own figure. A new pod goes by its replicas' figures.
// If none of them runs, nothing can have been missed for as long as the source answers.
func (h *History) figureMs(pod *v1.Pod, container string, alone bool, r *record, seenMs int64) int64 {
	if pod.Spec.NodeName == "" {
		if r.ranAt == 0 || r.ranAt+1 < h.samples {
			return h.sampledMs
		}
		return min(seenMs, h.sampledMs)
	}
	figure := h.latest.Pod(pod)
	if pod.Status.StartTime == nil || figure.AtMillis < podinfo.Millis(*pod.Status.StartTime) { // a namesake's
		return 0
	}
	if alone && figure.Containers == nil && figure.MemoryBytes > 0 || slices.ContainsFunc(figure.Containers, func(part usage.Container) bool {
		return part.Name == container && part.MemoryBytes > 0 && part.CPUMillis >= 0
	}) {
		return figure.AtMillis
	}
	return 0
}

// workloadOf goes by the track if there is one, since a pod that is being moved loses its controller.
// Otherwise it has find look the record up, or make it.
func (h *History) workloadOf(pod *v1.Pod, find func(podinfo.Like) *record) *record {
	if t := h.tracks[pod.UID]; t != nil {
		return t.workload
	}
	rules, _ := podinfo.Rules(pod, &h.spareRules)
	node, _ := h.listers.Nodes.Get(pod.Spec.NodeName)
	return find(podinfo.LikesOf(pod, rules, node).Workload)
}

// SetBack notes that one of a workload's pods was killed for memory, or evicted by its kubelet, at some time.
func (h *History) SetBack(pod *v1.Pod, atMs int64) {
	if h == nil || atMs == 0 {
		return
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.setBack(h.workloadOf(pod, h.recordOf), pod, atMs, h.thisPeriod())
}

func (h *History) setBack(r *record, pod *v1.Pod, atMs int64, period cshim.Period) {
	if r == nil || atMs <= max(period.NowMs-period.HistoryMs, 0) {
		return
	}
	for _, id := range containerIDs(pod, new([maxOfOnePod]uint32)) {
		if container := h.containerOf(r, id); container != nil && container.SetBack(atMs, period) {
			h.urgent = true
		}
	}
}

// takeUrgent says whether, since it was last asked, there has been a setback that the store should have.
func (h *History) takeUrgent() (urgent bool) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	urgent, h.urgent = h.urgent, false
	return urgent
}

// noteTemplate keeps a workload's newest pod of this sample. Its requests are taken for the template's.
func (r *record) noteTemplate(pod *v1.Pod) {
	if r.newest == nil || cmp.Or(pod.CreationTimestamp.Compare(r.newest.CreationTimestamp.Time), cmp.Compare(pod.UID, r.newest.UID)) > 0 {
		r.newest = pod
	}
}

// followTemplate ends a sample.
func (r *record) followTemplate() {
	if r.newest == nil {
		return
	}
	if written, err := podinfo.WrittenOf(r.newest); err == nil {
		cshim.FollowTemplate(r.containers, written.Template(r.newest))
	}
	r.newest = nil
}

// latestMs is the time of the newest figure of any node that is not ahead of the clock.
func latestMs(sample *usage.Sample, nowMs int64) (latest int64) {
	if sample != nil {
		for _, figure := range sample.Nodes {
			if figure.AtMillis <= nowMs {
				latest = max(latest, figure.AtMillis)
			}
		}
	}
	return latest
}
