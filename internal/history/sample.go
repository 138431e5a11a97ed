package history

import (
	"maps"
	"runtime"
	"slices"
	"sync"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/usage"
)

const stepSize = 256 // pods or records that a sample updates before it lets a scheduling cycle in

// TakeSample reads every pod's figure, whichever scheduler placed it. The same sample again changes nothing.
func (h *History) TakeSample(sample *usage.Sample) {
	if h == nil {
		return
	}
	h.mutex.Lock()
	h.samples++
	h.mutex.Unlock()
	period := h.thisPeriod()
	members, unrecorded := h.trackPods(sample, period)

	h.mutex.Lock()
	for uid, t := range h.tracks {
		if t.sample != h.samples { // its departure was missed
			h.retire(uid)
		}
	}
	keys := slices.AppendSeq(make([]podinfo.LikeKey, 0, len(h.records)), maps.Keys(h.records))
	h.unrecorded, h.latest, h.sampledMs = unrecorded, sample, latestMs(sample, period.NowMs)
	h.mutex.Unlock()

	var idle []entry
	var tracks []cshim.PodTrack
	inSteps(&h.mutex, keys, func(key podinfo.LikeKey) {
		r := h.records[key]
		if r == nil {
			return
		}
		r.followTemplate()
		tracks = tracks[:0]
		for _, t := range members[r] {
			if !t.retired { // it may have left meanwhile
				tracks = append(tracks, t.PodTrack)
			}
		}
		if !h.summarize(r, tracks, period) {
			h.forget(key)
		} else if r.pods == 0 {
			idle = append(idle, r.entry(key))
		}
	})
	_, dropped := mostUseful(idle, maxIdleRecords, func(entry) int { return 1 })
	inSteps(&h.mutex, dropped, func(e entry) { h.forget(e.Key) })
}

// trackPods returns the measured pods of each record, and counts those for whose workloads there is no room.
func (h *History) trackPods(sample *usage.Sample, period cshim.Period) (map[*record][]*track, Dropped) {
	type sizedNode struct {
		*v1.Node
		capacity cshim.Amounts
	}
	nodes := map[string]*sizedNode{}
	listed, _ := h.listers.Nodes.List(labels.Everything()) // a lister never fails
	for _, node := range listed {
		nodes[node.Name] = &sizedNode{node, podinfo.Listed(node.Status.Capacity)}
	}
	members, unrecorded := map[*record][]*track{}, Dropped{}
	pods, _ := h.listers.Pods.List(labels.Everything())
	inSteps(&h.mutex, pods, func(pod *v1.Pod) {
		t, node := h.tracks[pod.UID], nodes[pod.Spec.NodeName]
		if t == nil && node != nil {
			t = h.trackOf(pod, node.Node)
		}
		if t == nil {
			return
		}
		if t.sample = h.samples; node == nil {
			return
		}
		figure := sample.Pod(pod)
		info := cshim.PodInfo{Usage: podinfo.Usage(figure)}
		podinfo.ReadStatus(pod, &info)
		news := h.settings.Track(&info, &node.capacity, period, &t.PodTrack)
		if news&cshim.WarmUpEnded != 0 {
			t.remember(cshim.WarmedUp)
		}
		h.setBack(t.workload, pod, podinfo.SetBackMs(pod), period)
		if t.workload != nil && info.FirstStartMs > 0 {
			t.workload.ranAt = h.samples
			t.workload.noteTemplate(pod)
		}
		if t.MostUsed() == 0 {
			return
		}
		// One that is missing from this sample counts at its last figure.
		t.eachRecord(func(r *record) { members[r] = append(members[r], t) })
		if t.workload == nil || !h.recordContainers(t.workload, pod, figure, news, period) {
			unrecorded[pod.Namespace]++
		}
	})
	return members, unrecorded
}

func inSteps[E any](mutex *sync.Mutex, items []E, update func(E)) {
	for step := range slices.Chunk(items, stepSize) {
		mutex.Lock()
		for _, item := range step {
			update(item)
		}
		mutex.Unlock()
		runtime.Gosched() // else this goroutine takes the lock again before a waiting cycle wakes
	}
}
