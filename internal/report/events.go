// Package report tells users what Plimsoll did and why: in events, in a held pod's message, and in metrics.
package report

import (
	"strconv"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/lru"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// The reasons of events.
const (
	InvalidAnnotation      = "InvalidAnnotation"
	PreferenceNotMet       = "PreferenceNotMet"
	OverTheLine            = "OverTheLine"
	SelectorMatchesNothing = "SelectorMatchesNothing"
	SplitWithoutWorkload   = "SplitWithoutWorkload"
	PoolHasNoNodes         = "PoolHasNoNodes"
	TooManyRules           = "TooManyRules"
	WouldDiffer            = "WouldDiffer"
)

const (
	eventInterval = time.Minute // between events of one reason about one workload
	maxEventKeys  = 4096
	maxComplaints = 8    // about one object's annotations
	maxNote       = 1024 // the API server refuses a longer one
)

// Reporter speaks for one profile. For a nil one no event is ever due, which suits a dry run.
type Reporter struct {
	profile   string
	recorder  events.EventRecorder
	now       func() time.Time
	lastEvent *lru.Cache // eventKey → time.Time
}

// New starts every metric of the profile at 0, or a query would miss its first step.
func New(profile string, recorder events.EventRecorder, now func() time.Time) *Reporter {
	r := &Reporter{profile: profile, recorder: recorder, now: now, lastEvent: lru.New(maxEventKeys)}
	r.declareMetrics()
	return r
}

// Subject is a workload, or one object.
type Subject struct {
	workload podinfo.Workload
	uid      types.UID
}

// SubjectOf is the pod's workload, if it has one.
func SubjectOf(pod *v1.Pod, workload podinfo.Workload) Subject {
	if workload.Exists() {
		return Subject{workload: workload}
	}
	return Subject{uid: pod.UID}
}

type eventKey struct {
	Subject
	reason, detail string
}

// Due is true once in each interval.
func (r *Reporter) Due(about Subject, reason, detail string) bool {
	if r == nil {
		return false
	}
	key, now := eventKey{about, reason, detail}, r.now()
	if last, ok := r.lastEvent.Get(key); ok && now.Sub(last.(time.Time)) < eventInterval {
		return false
	}
	r.lastEvent.Add(key, now)
	return true
}

// Warn sends an event.
func (r *Reporter) Warn(about runtime.Object, reason, note string) {
	r.record(about, v1.EventTypeWarning, reason, "", note)
}

// The recorder folds events of one reason and action into the first, so a topic keeps them apart.
func (r *Reporter) record(about runtime.Object, kind, reason, topic, note string) {
	r.recorder.Eventf(about, nil, kind, reason, "Scheduling"+topic, "%s", Clipped(note))
}

// Clipped shortens a note to what an event can hold.
func Clipped(note string) string {
	if len(note) > maxNote {
		return strings.ToValidUTF8(note[:maxNote-len("...")], "") + "..."
	}
	return note
}

// Complain warns of an object's wrong annotations.
func (r *Reporter) Complain(about runtime.Object, uid types.UID, wrong []cshim.Note) {
	for i, note := range wrong[:min(len(wrong), maxComplaints)] {
		if text := podinfo.Complaint(note); r.Due(Subject{uid: uid}, InvalidAnnotation, text) {
			r.record(about, v1.EventTypeWarning, InvalidAnnotation, "Annotation"+strconv.Itoa(i+1), text)
		}
	}
}
