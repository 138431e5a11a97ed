// Package history remembers what each pod, each set of like pods and each container of a workload has used.
package history

import (
	"cmp"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/lru"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/usage"
)

const (
	// With a track for each running pod, these bound the history's memory.
	maxRecords     = 60_000
	maxIdleRecords = 12_000 // those that have no pod now
	maxContainers  = 60_000
	maxGone        = 4096 // pods that have left, and may yet be reported as completed
)

// History may be shared by profiles. A nil one knows nothing.
type History struct {
	settings *cshim.Settings
	period   time.Duration
	listers  *podinfo.Listers
	now      func() time.Time

	mutex   sync.Mutex
	tracks  map[types.UID]*track
	records map[podinfo.LikeKey]*record
	gone    *lru.Cache // types.UID → *track
	lastID  uint32
	samples uint32
	since   time.Time

	containers int     // in all the records
	unrecorded Dropped // for want of room, in the latest sample
	unstored   int     // records that the restored store had left out

	latest    *usage.Sample
	sampledMs int64 // the time of its newest figure
	urgent    bool  // there is a setback that the store lacks

	spareRules cshim.Rules
}

type track struct {
	cshim.PodTrack
	like, fallback, workload *record // any may be nil, and the last is mostly one of the others
	sample                   uint32  // the last one at which the pod was known to exist
	retired                  bool
}

type record struct {
	cshim.LikeRecord
	pods      int32
	by        podinfo.Likeness
	namespace string // empty until it has had a pod in this process

	containers []cshim.ContainerRecord // only a workload's record has any
	ranAt      uint32                  // the last sample at which one of the workload's pods had started
	newest     *v1.Pod                 // of those, while a sample is being taken
}

// New returns an empty history.
func New(a *args.Args, listers *podinfo.Listers, now func() time.Time) *History {
	return &History{
		settings: &a.Settings, period: a.History.Period, listers: listers, now: now, since: now(),
		tracks: map[types.UID]*track{}, records: map[podinfo.LikeKey]*record{}, gone: lru.New(maxGone),
	}
}

// Since is when the history began, in this process or in one that stored it.
func (h *History) Since() time.Time {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return h.since
}

// OfPending returns what a pod's like have used.
func (h *History) OfPending(pod *v1.Pod, likes podinfo.Likes) cshim.PodHistory {
	if h == nil {
		return cshim.PodHistory{}
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return (&track{like: h.records[likes.Like.Key], fallback: h.records[likes.Fallback.Key], workload: h.records[likes.Workload.Key]}).history(pod)
}

// Bookmark is where one pod's track was last found. Each placement reads the tracks of all the pods
// on its node, and to look them up would cost more than the sums. The zero value is ready for use.
type Bookmark struct{ track *track }

// OfBound returns what a pod on a node, and its like, have used.
func (h *History) OfBound(pod *v1.Pod, node *v1.Node, mark *Bookmark) cshim.PodHistory {
	if h == nil {
		return cshim.PodHistory{}
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if mark.track == nil || mark.track.retired {
		mark.track = h.trackOf(pod, node)
	}
	return mark.track.history(pod)
}

func (t *track) history(pod *v1.Pod) cshim.PodHistory {
	history := cshim.PodHistory{MostUsed: t.MostUsed(), WarmMs: t.WarmMs()}
	if t.like != nil {
		history.Like = t.like.Usage
	}
	if t.fallback != nil {
		history.Fallback = t.fallback.Usage
	}
	if t.workload != nil {
		history.Workload = t.workload.usageOf(pod)
	}
	return history
}

func (t *track) eachRecord(visit func(*record)) {
	for _, r := range [...]*record{t.like, t.fallback} {
		if r != nil {
			visit(r)
		}
	}
	if r := t.workload; r != nil && r != t.like && r != t.fallback {
		visit(r)
	}
}

func (t *track) remember(event cshim.PodEvent) {
	t.eachRecord(func(r *record) { r.Remember(&t.PodTrack, event) })
}

func (h *History) trackOf(pod *v1.Pod, node *v1.Node) *track {
	if t := h.tracks[pod.UID]; t != nil {
		return t
	}
	if t, left := h.gone.Get(pod.UID); left { // the scheduler's snapshot is behind
		return t.(*track)
	}
	rules, _ := podinfo.Rules(pod, &h.spareRules)
	likes := podinfo.LikesOf(pod, rules, node)
	t := &track{sample: h.samples, workload: h.recordOf(likes.Workload), fallback: h.recordOf(likes.Fallback), like: h.recordOf(likes.Like)}
	t.eachRecord(func(r *record) { r.pods, r.namespace = r.pods+1, pod.Namespace })
	h.lastID++
	t.ID, h.tracks[pod.UID] = h.lastID, t
	return t
}

// recordOf returns nil for no set of pods, or if there is no room for another record.
func (h *History) recordOf(like podinfo.Like) *record {
	r := h.records[like.Key]
	if r == nil && like != (podinfo.Like{}) && len(h.records) < maxRecords {
		r = &record{}
		h.records[like.Key] = r
	}
	if r != nil {
		r.by = cmp.Or(r.by, like.By)
	}
	return r
}

// summarize says whether the record is worth keeping.
func (h *History) summarize(r *record, tracks []cshim.PodTrack, period cshim.Period) bool {
	h.containers -= len(r.containers)
	r.containers = cshim.SummarizeContainers(r.containers, period)
	h.containers += len(r.containers)
	return r.Summarize(tracks, period) || len(r.containers) > 0
}

func (h *History) forget(key podinfo.LikeKey) {
	if r := h.records[key]; r != nil && r.pods == 0 {
		h.containers -= len(r.containers)
		delete(h.records, key)
	}
}

// BeginTrial must be told of a pod that is let in on trial, so that its like wait for what it shows.
func (h *History) BeginTrial(pod *v1.Pod, node *v1.Node) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	t, nowMs := h.trackOf(pod, node), h.now().UnixMilli()
	t.eachRecord(func(r *record) { h.settings.BeginTrial(&t.PodTrack, nowMs, &r.LikeRecord) })
}

func (h *History) thisPeriod() cshim.Period {
	return cshim.Period{NowMs: h.now().UnixMilli(), HistoryMs: h.period.Milliseconds()}
}

// PodGone must be told of each pod that has left its node, however it ended.
func (h *History) PodGone(uid types.UID) {
	if h == nil {
		return
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.retire(uid)
}

func (h *History) retire(uid types.UID) {
	t := h.tracks[uid]
	if t == nil {
		return
	}
	delete(h.tracks, uid)
	t.retired = true
	h.gone.Add(uid, t)
	t.remember(cshim.PodGone)
	t.eachRecord(func(r *record) {
		// A lone replica's successor comes before the next sample, and must not inherit a leak.
		if r.pods--; r.pods == 0 {
			r.Summarize(nil, h.thisPeriod())
		}
	})
}

// PodCompleted must be told of each pod that ran to its end, before PodGone or after.
func (h *History) PodCompleted(uid types.UID) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if t := h.tracks[uid]; t != nil {
		t.remember(cshim.PodCompleted)
	} else if t, left := h.gone.Get(uid); left {
		t.(*track).remember(cshim.PodCompleted)
	}
}
