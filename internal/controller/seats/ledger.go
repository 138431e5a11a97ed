// Package seats numbers a ReplicaSet's pods, so that scale-down keeps their split and their spread.
//
// A pod takes the lowest free seat as it is placed. Once its workload is at rest, the leader renumbers
// the few seats that are out of order. The pods' annotations are the only lasting record.
package seats

import (
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// Claim is one pod's hold on a seat. The ledger's mutex guards it.
type Claim struct {
	name     cache.ObjectName
	uid      types.UID
	workload *workload
	sequence *sequence
	seat     int32
	progress progress
	tried    bool // a write has been tried, which the informer may not show yet
}

// progress is how far a claim's seat has got on its way to the pod.
type progress int8

const (
	unwritten progress = iota
	written            // the informer may not show it yet
	seen               // from here on, the annotation is believed over the claim
)

// workload is what the ledger knows of one workload. It lasts while it has a claim.
type workload struct {
	key       podinfo.Workload
	claims    int
	sequences map[sequenceKey]*sequence

	queued  map[*Claim]struct{} // to be written in the background
	failing bool                // so only the queue tries, with its backoff
	warned  time.Time

	// Digests of its split, and of where its replicas run: at the last Sync, and when it was last renumbered.
	split, layout, numberedLayout uint64
	numbered, inOrder             time.Time // when it was last renumbered, and when its seats were last found in order
}

// Ledger holds the seats of one profile. It need not outlast a restart, since Sync reads them back from the pods.
type Ledger struct {
	profile  string
	client   coreclient.PodsGetter
	listers  *podinfo.Listers
	recorder events.EventRecorder
	queue    workqueue.TypedRateLimitingInterface[*workload]
	turns    chan struct{} // has a value for each write that a binding waits for

	mutex     sync.Mutex
	claims    map[types.UID]*Claim
	workloads map[podinfo.Workload]*workload
}

// NewLedger returns an empty ledger. Give it the pod informer's events, and call Run.
func NewLedger(profile string, client coreclient.PodsGetter, listers *podinfo.Listers, recorder events.EventRecorder) *Ledger {
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[*workload](firstRetry, slowestRetry)
	return &Ledger{
		profile: profile, client: client, listers: listers, recorder: recorder,
		queue:  workqueue.NewTypedRateLimitingQueue(backoff),
		turns:  make(chan struct{}, bindingWriters),
		claims: map[types.UID]*Claim{}, workloads: map[podinfo.Workload]*workload{},
	}
}

// Take claims the lowest free seat for a pod that is to be bound to a node.
func (l *Ledger) Take(pod *v1.Pod, rules *cshim.Rules, node *v1.Node) *Claim {
	key := sequenceOf(node, rules, topologyKeys(pod))
	l.mutex.Lock()
	defer l.mutex.Unlock()
	claim := l.newClaim(pod, podinfo.WorkloadOf(pod, rules))
	claim.move(key, claim.workload.sequence(key).lowestFree(rules))
	return claim
}

// Release gives up a claim whose pod was not bound.
func (l *Ledger) Release(claim *Claim) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.claims[claim.uid] == claim {
		l.drop(claim.uid)
	}
}

// OnAdd implements cache.ResourceEventHandler.
func (*Ledger) OnAdd(any, bool) {}

// OnUpdate frees the seat of a pod that has begun to terminate, or that another of its name has replaced.
func (l *Ledger) OnUpdate(before, after any) {
	old, _ := before.(*v1.Pod)
	if pod, ok := after.(*v1.Pod); ok && old != nil && (pod.UID != old.UID || !podinfo.IsLive(pod)) {
		l.OnDelete(old)
	}
}

// OnDelete frees a pod's seat.
func (l *Ledger) OnDelete(object any) {
	if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = tombstone.Obj
	}
	if pod, ok := object.(*v1.Pod); ok {
		l.mutex.Lock()
		defer l.mutex.Unlock()
		l.drop(pod.UID)
	}
}

// newClaim replaces any claim that the pod has with one that has no seat yet.
func (l *Ledger) newClaim(pod *v1.Pod, key podinfo.Workload) *Claim {
	l.drop(pod.UID)
	w := l.workloads[key]
	if w == nil {
		w = &workload{key: key, sequences: map[sequenceKey]*sequence{}, queued: map[*Claim]struct{}{}, inOrder: time.Now()}
		l.workloads[key] = w
	}
	w.claims++
	claim := &Claim{name: cache.MetaObjectToName(pod), uid: pod.UID, workload: w}
	l.claims[pod.UID] = claim
	return claim
}

func (l *Ledger) drop(uid types.UID) {
	claim := l.claims[uid]
	if claim == nil {
		return
	}
	w := claim.workload
	claim.leave()
	delete(l.claims, uid)
	delete(w.queued, claim)
	if w.claims--; w.claims == 0 {
		delete(l.workloads, w.key)
	}
}

func (w *workload) sequence(key sequenceKey) *sequence {
	if w.sequences[key] == nil {
		w.sequences[key] = &sequence{key: key, holders: map[int32]int32{}}
	}
	return w.sequences[key]
}

func (c *Claim) move(key sequenceKey, seat int32) {
	if c.sequence != nil && c.sequence.key == key && c.seat == seat {
		return
	}
	c.leave()
	if c.seat != seat {
		c.seat, c.progress = seat, unwritten
	}
	c.sequence = c.workload.sequence(key)
	c.sequence.holders[seat]++
}

func (c *Claim) leave() {
	if c.sequence == nil {
		return
	}
	if c.sequence.release(c.seat); len(c.sequence.holders) == 0 {
		delete(c.workload.sequences, c.sequence.key)
	}
	c.sequence = nil
}

// livePod returns the informer's copy of a pod, or nil if that is gone or going.
func (l *Ledger) livePod(name cache.ObjectName, uid types.UID) *v1.Pod {
	if pod, err := l.listers.Pods.Pods(name.Namespace).Get(name.Name); err == nil && pod.UID == uid && podinfo.IsLive(pod) {
		return pod
	}
	return nil
}
