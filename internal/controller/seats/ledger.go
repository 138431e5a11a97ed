// Package seats numbers a ReplicaSet's pods, so that scale-down keeps their split and their spread.
package seats

import (
	"iter"
	"sync"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/workqueue"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// Sitter is a live pod on a node. Its seat is the one that it shows, or 0.
type Sitter struct {
	Pod  *v1.Pod
	Node *v1.Node
	Seat int32
}

// Claim is a seat that has been given to a pod, and that the pod may not show yet.
type Claim struct {
	Sitter
	workload podinfo.Workload
	round    uint64 // the last Take that met the pod among the sitters
	shown    bool   // a repair has seen the seat on the pod
}

// Ledger holds the claims of one profile. Losing it loses nothing: Repair seats the pods that have none.
type Ledger struct {
	profile string
	client  kubernetes.Interface
	listers *podinfo.Listers
	retries workqueue.TypedRateLimitingInterface[*Claim]
	turns   chan struct{} // has a value for each write under way

	mutex  sync.Mutex
	claims map[podinfo.Workload]map[types.UID]*Claim
	round  uint64
	taken  []int32
}

// NewLedger returns an empty ledger. Run must be called, and retries failed writes.
func NewLedger(profile string, client kubernetes.Interface, listers *podinfo.Listers) *Ledger {
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[*Claim](firstRetry, slowestRetry)
	return &Ledger{
		profile: profile, client: client, listers: listers,
		retries: workqueue.NewTypedRateLimitingQueue(backoff),
		turns:   make(chan struct{}, usualWriters),
		claims:  map[podinfo.Workload]map[types.UID]*Claim{},
	}
}

// Wanted says whether a pod has a split or a spread to keep, and a controller that reads deletion costs.
func Wanted(pod *v1.Pod, rules *cshim.Rules) bool {
	if !rules.HasSeats.On() && len(pod.Spec.TopologySpreadConstraints) == 0 {
		return false
	}
	kind := podinfo.ControllerKind(pod)
	return kind == "ReplicaSet" || kind == "ReplicationController"
}

// Take claims the lowest free seat for a pod on a node, among the other pods of its workload.
func (l *Ledger) Take(pod *v1.Pod, rules *cshim.Rules, node *v1.Node, sitters iter.Seq[Sitter]) *Claim {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	claim := &Claim{Sitter: Sitter{Pod: pod, Node: node}, workload: podinfo.WorkloadOf(pod, rules)}
	claims := l.claims[claim.workload]
	if claims == nil {
		claims = map[types.UID]*Claim{}
		l.claims[claim.workload] = claims
	}
	delete(claims, pod.UID)

	l.round, l.taken = l.round+1, l.taken[:0]
	competes := competition(pod, rules, node)
	count := func(other Sitter) {
		if competes(other.Node) {
			l.taken = append(l.taken, other.Seat)
		}
	}
	for sitter := range sitters {
		if other := claims[sitter.Pod.UID]; other != nil {
			other.round, sitter.Seat = l.round, other.Seat
		}
		count(sitter)
	}
	for uid, other := range claims {
		if other.round == l.round {
			continue
		}
		if l.live(other) != nil {
			count(other.Sitter)
		} else {
			delete(claims, uid)
		}
	}
	claim.Seat = rules.TakeSeat(podinfo.PoolOf(node, rules), l.taken)
	claims[pod.UID] = claim
	return claim
}

// competition picks the nodes that share one sequence: all under a split, else one domain of the first spread rule.
func competition(pod *v1.Pod, rules *cshim.Rules, node *v1.Node) func(*v1.Node) bool {
	if rules.HasSeats.On() {
		return func(*v1.Node) bool { return true }
	}
	label := pod.Spec.TopologySpreadConstraints[0].TopologyKey
	domain := node.Labels[label]
	return func(other *v1.Node) bool { return other.Labels[label] == domain }
}

// Release gives up a claim whose pod was not bound.
func (l *Ledger) Release(claim *Claim) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if claims := l.claims[claim.workload]; claims[claim.Pod.UID] == claim {
		delete(claims, claim.Pod.UID)
	}
}

func (l *Ledger) claimOf(workload podinfo.Workload, pod *v1.Pod) *Claim {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.claims[workload][pod.UID]
}

func (l *Ledger) live(claim *Claim) *v1.Pod {
	if pod := l.listers.Current(claim.Pod); pod != nil && podinfo.IsLive(pod) {
		return pod
	}
	return nil
}
