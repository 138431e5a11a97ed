// Package history remembers what each pod, and each set of like pods, has used.
package history

import (
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/lru"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/plugin/usage"
)

const (
	// With a track for each running pod, these bound the history's memory.
	maxRecords     = 60_000
	maxIdleRecords = maxStored // those that have no pod now
	maxGone        = 4096      // pods that have left, and may yet be reported as completed

	stepSize = 256 // pods or records that a sample updates before it lets a scheduling cycle in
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

	spareRules cshim.Rules
}

type track struct {
	cshim.PodTrack
	like, fallback *record // either may be nil
	sample         uint32  // the last one at which the pod was known to exist
	lookAlikes     bool
	retired        bool
}

type record struct {
	cshim.LikeRecord
	pods int32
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
func (h *History) OfPending(like, fallback podinfo.Like) cshim.PodHistory {
	if h == nil {
		return cshim.PodHistory{}
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return (&track{like: h.records[like.Key], fallback: h.records[fallback.Key], lookAlikes: fallback.By == podinfo.LookAlikes}).history()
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
	return mark.track.history()
}

func (t *track) history() cshim.PodHistory {
	history := cshim.PodHistory{LookAlikes: cshim.FlagOf(t.lookAlikes), MostUsed: t.MostUsed()}
	if t.like != nil {
		history.Like = t.like.Usage
	}
	if t.fallback != nil {
		history.Fallback = t.fallback.Usage
	}
	return history
}

func (t *track) eachRecord(visit func(*record)) {
	for _, r := range [...]*record{t.like, t.fallback} {
		if r != nil {
			visit(r)
		}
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
	like, fallback := podinfo.LikesOf(pod, rules, node)
	t := &track{sample: h.samples, lookAlikes: fallback.By == podinfo.LookAlikes}
	if fallback.By != podinfo.NoneAlike {
		t.fallback = h.recordOf(fallback.Key)
	}
	if like.By != podinfo.NoneAlike {
		t.like = h.recordOf(like.Key)
	}
	t.eachRecord(func(r *record) { r.pods++ })
	h.lastID++
	t.ID, h.tracks[pod.UID] = h.lastID, t
	return t
}

// recordOf returns nil if there is no room for another.
func (h *History) recordOf(key podinfo.LikeKey) *record {
	if h.records[key] == nil && len(h.records) < maxRecords {
		h.records[key] = &record{}
	}
	return h.records[key]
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

// TakeSample reads every pod's figure, whichever scheduler placed it. The same sample again changes nothing.
func (h *History) TakeSample(sample *usage.Sample) {
	if h == nil {
		return
	}
	h.mutex.Lock()
	h.samples++
	h.mutex.Unlock()
	members := h.trackPods(sample)

	h.mutex.Lock()
	for uid, t := range h.tracks {
		if t.sample != h.samples { // its departure was missed
			h.retire(uid)
		}
	}
	keys := slices.AppendSeq(make([]podinfo.LikeKey, 0, len(h.records)), maps.Keys(h.records))
	h.mutex.Unlock()

	var idle []entry
	var tracks []cshim.PodTrack
	period := h.thisPeriod()
	inSteps(&h.mutex, keys, func(key podinfo.LikeKey) {
		r := h.records[key]
		if r == nil {
			return
		}
		tracks = tracks[:0]
		for _, t := range members[r] {
			tracks = append(tracks, t.PodTrack)
		}
		if r.pods == 0 { // they left meanwhile
			tracks = tracks[:0]
		}
		if worthKeeping := r.Summarize(tracks, period); r.pods == 0 && worthKeeping {
			idle = append(idle, entry{key, r.Stored})
		} else if r.pods == 0 {
			delete(h.records, key)
		}
	})
	_, dropped := mostUseful(idle, maxIdleRecords)
	inSteps(&h.mutex, dropped, func(e entry) {
		if r := h.records[e.Key]; r != nil && r.pods == 0 {
			delete(h.records, e.Key)
		}
	})
}

// trackPods returns the measured pods of each record.
func (h *History) trackPods(sample *usage.Sample) map[*record][]*track {
	type sizedNode struct {
		*v1.Node
		capacity cshim.Amounts
	}
	nodes := map[string]*sizedNode{}
	listed, _ := h.listers.Nodes.List(labels.Everything()) // a lister never fails
	for _, node := range listed {
		nodes[node.Name] = &sizedNode{node, podinfo.Listed(node.Status.Capacity)}
	}
	members, period := map[*record][]*track{}, h.thisPeriod()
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
		info := cshim.PodInfo{Usage: podinfo.Usage(sample.Pod(pod))}
		podinfo.ReadStatus(pod, &info)
		if h.settings.Track(&info, &node.capacity, period, &t.PodTrack) {
			t.remember(cshim.WarmedUp)
		}
		if t.MostUsed() > 0 { // one that is missing from this sample counts at its last figure
			t.eachRecord(func(r *record) { members[r] = append(members[r], t) })
		}
	})
	return members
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
