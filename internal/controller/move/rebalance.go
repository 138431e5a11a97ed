// Package move evicts overflow pods, one at a time, when a pool that is owed seats has room again.
package move

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/events"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/controller/standin"
	"plimsoll.dev/plimsoll/internal/cycle"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

const (
	leastInterval = time.Second
	remembered    = 5 * time.Minute
)

// Config is one profile's settings.
type Config struct {
	Profile  string
	Interval time.Duration // of the samples, without which the line learns nothing new
	ScaleUp  bool          // stand-ins can ask for room
}

// Rehearse tries a pod's replacement on the nodes, and changes nothing.
type Rehearse func(context.Context, cycle.Replacement) (cycle.Landing, error)

// Rebalancer looks after the splits of one profile.
type Rebalancer struct {
	config   Config
	client   coreclient.CoreV1Interface
	recorder events.EventRecorder
	census   *census

	records map[podinfo.Workload]*record
	needs   atomic.Pointer[[]standin.Need]
}

// record is what is remembered of a workload. A new leader does without it: a move that it did not
// see still shows as a replica that is missing, leaving or not ready.
type record struct {
	history    cshim.History
	seen       time.Time
	evicted    types.UID
	landing    string    // the node on which the replacement was expected
	needySince time.Time // since when its pool has had no room
}

// New must be called before the informers start. It writes nothing.
func New(config Config, client coreclient.CoreV1Interface, informers informers.SharedInformerFactory, recorder events.EventRecorder) (*Rebalancer, error) {
	census, err := newCensus(informers)
	return &Rebalancer{config: config, client: client, recorder: recorder, census: census, records: map[podinfo.Workload]*record{}}, err
}

// Run is for the leader. It moves pods until the context ends.
func (r *Rebalancer) Run(ctx context.Context, rehearse Rehearse) {
	wait.UntilWithContext(ctx, func(ctx context.Context) { r.pass(ctx, rehearse) }, max(r.config.Interval, leastInterval))
}

// Needs lists the pods that would move if their pool had room.
func (r *Rebalancer) Needs() []standin.Need {
	if needs := r.needs.Load(); needs != nil {
		return slices.Clone(*needs)
	}
	return nil
}

func (r *Rebalancer) pass(ctx context.Context, rehearse Rehearse) {
	workloads := r.census.take(r.config.Profile)
	r.keepRecords(workloads)
	var needs []standin.Need
	for _, w := range workloads {
		if ctx.Err() != nil {
			return
		}
		m := move{Rebalancer: r, workload: w, record: r.records[w.key], rehearse: rehearse}
		wanted := m.attempt(ctx)
		if len(wanted) == 0 {
			m.record.needySince = time.Time{}
		}
		needs = append(needs, wanted...)
	}
	r.needs.Store(&needs)
}

// keepRecords lets a record outlast its workload, since a workload of one has no pod while it moves.
func (r *Rebalancer) keepRecords(workloads []*workload) {
	now := time.Now()
	for _, w := range workloads {
		r.records[w.key] = cmp.Or(r.records[w.key], &record{})
		r.records[w.key].seen = now
	}
	maps.DeleteFunc(r.records, func(_ podinfo.Workload, old *record) bool { return now.Sub(old.seen) > remembered })
}

// awaited says whether some workload's replacement may be about to take the room on a node.
func (r *Rebalancer) awaited() func(*v1.Node) bool {
	nodes := map[string]bool{}
	for _, record := range r.records {
		if record.history.MovedMs > 0 && record.landing != "" {
			nodes[record.landing] = true
		}
	}
	return func(node *v1.Node) bool { return nodes[node.Name] }
}
