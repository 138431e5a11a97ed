package resize

import (
	"sync"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/lru"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// A quota may be raised or a policy mended, so a change is tried again, after a pause that doubles each time.
// A failure that may pass begins with a short one, and counts as a refusal if it lasts.
const (
	failurePause = 5 * time.Second
	refusalPause = 10 * time.Minute
	longestPause = 2 * time.Hour
	maxRefusals  = 1 << 16
)

// refusals remembers what the API server has refused, and what users have been told. A pod's replicas
// would get the same answer, so both go by its controller.
type refusals struct {
	now  func() time.Time
	some atomic.Bool // has ever been refused
	told *lru.Cache  // of toldKey

	mutex   sync.Mutex
	refused *lru.Cache // refusalKey → refusal
}

type refusalKey struct {
	owner  types.UID
	change cshim.Changes
}

type refusal struct {
	until time.Time
	pause time.Duration
}

type toldKey struct {
	owner types.UID
	text  string
}

func newRefusals(now func() time.Time) *refusals {
	return &refusals{now: now, told: lru.New(maxRefusals), refused: lru.New(maxRefusals)}
}

// ownerOf includes the namespace, since anyone may name another tenant's controller as an owner.
func ownerOf(pod *v1.Pod) types.UID {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		return types.UID(pod.Namespace) + owner.UID
	}
	return pod.UID
}

func (r *refusals) barred(pod *v1.Pod) (changes cshim.Changes) {
	if !r.some.Load() {
		return 0
	}
	owner, now := ownerOf(pod), r.now()
	for change := range changeNames {
		if found, ok := r.refused.Get(refusalKey{owner, change}); ok && now.Before(found.(refusal).until) {
			changes |= change
		}
	}
	return changes
}

// add says whether this is the first refusal since the last such change that was allowed.
func (r *refusals) add(pod *v1.Pod, change cshim.Changes, leastPause time.Duration) (first bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.some.Store(true)
	key, now := refusalKey{ownerOf(pod), change}, r.now()
	found, _ := r.refused.Get(key)
	last, _ := found.(refusal)
	if now.Before(last.until) { // of a replica, at the same moment
		return false
	}
	pause := min(max(2*last.pause, leastPause), longestPause)
	r.refused.Add(key, refusal{now.Add(pause), pause})
	return last.pause < refusalPause && pause >= refusalPause
}

// lift forgets old refusals of changes that have now been allowed. One that is still in force is a replica's.
func (r *refusals) lift(pod *v1.Pod, changes cshim.Changes) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	changes &^= r.barred(pod)
	for change := range changeNames {
		if changes&change != 0 {
			r.refused.Remove(refusalKey{ownerOf(pod), change})
		}
	}
}

// refusedByKubelet is for a resize of Plimsoll's that the API server took and the node will not or cannot make,
// as where the container has swap. One that is only deferred for want of room is no refusal.
func refusedByKubelet(pod *v1.Pod) (why string, refused bool) {
	if _, resized := pod.Annotations[podinfo.WrittenRequests]; !resized {
		return "", false
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == v1.PodResizePending && c.Reason == v1.PodReasonInfeasible || c.Type == v1.PodResizeInProgress && c.Reason == v1.PodReasonError {
			return c.Message, true
		}
	}
	return "", false
}

// untold is true only once for each text and controller.
func (r *refusals) untold(pod *v1.Pod, text string) bool {
	key := toldKey{ownerOf(pod), text}
	_, told := r.told.Get(key)
	r.told.Add(key, nil)
	return !told
}
