package placer

import (
	"strconv"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// The reasons of events.
const (
	invalidAnnotation      = "InvalidAnnotation"
	preferenceNotMet       = "PreferenceNotMet"
	overTheLine            = "OverTheLine"
	selectorMatchesNothing = "SelectorMatchesNothing"
	splitWithoutWorkload   = "SplitWithoutWorkload"
	poolHasNoNodes         = "PoolHasNoNodes"
	tooManyRules           = "TooManyRules"
	wouldDiffer            = "WouldDiffer"
)

const (
	eventInterval = time.Minute // between events of one reason about one workload
	maxEventKeys  = 4096
	maxComplaints = 8    // about one object's annotations
	maxNote       = 1024 // the API server refuses a longer one
)

// subject is a workload, or one object.
type subject struct {
	workload podinfo.Workload
	uid      types.UID
}

func (c *cycle) subject() subject {
	if c.workload.Exists() {
		return subject{workload: c.workload}
	}
	return subject{uid: c.pod.UID}
}

type eventKey struct {
	subject
	reason, detail string
}

// due is true once in each interval.
func (p *Placer) due(about subject, reason, detail string) bool {
	key, now := eventKey{about, reason, detail}, p.now()
	if last, ok := p.lastEvent.Get(key); ok && now.Sub(last.(time.Time)) < eventInterval {
		return false
	}
	p.lastEvent.Add(key, now)
	return true
}

func (p *Placer) warn(about runtime.Object, reason, topic, note string) {
	p.record(about, v1.EventTypeWarning, reason, topic, note)
}

// The recorder folds events of one reason and action into the first, so a topic keeps them apart.
func (p *Placer) record(about runtime.Object, kind, reason, topic, note string) {
	if len(note) > maxNote {
		note = strings.ToValidUTF8(note[:maxNote-len("...")], "") + "..."
	}
	p.framework.EventRecorder().Eventf(about, nil, kind, reason, "Scheduling"+topic, "%s", note)
}

func (p *Placer) complain(about runtime.Object, uid types.UID, wrong []cshim.Note) {
	for i, note := range wrong[:min(len(wrong), maxComplaints)] {
		if text := podinfo.Complaint(note); p.due(subject{uid: uid}, invalidAnnotation, text) {
			p.warn(about, invalidAnnotation, "Annotation"+strconv.Itoa(i+1), text)
		}
	}
}

func (p *Placer) complainOfNode(node *v1.Node, wrong []cshim.Note) { p.complain(node, node.UID, wrong) }
