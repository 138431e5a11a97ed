package move

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/klog/v2"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/metrics"
	"plimsoll.dev/plimsoll/internal/simulate"
	"plimsoll.dev/plimsoll/internal/upstream"
)

// startedMove is one whose outcome is not yet known.
type startedMove struct {
	lastMove
	old        *v1.Pod // as it was before the move
	to         string
	purpose    string // continues "to ..."
	ownerKnown bool
	replicas   sets.Set[types.UID] // before the move
	room       *upstream.Room      // nil until it starts, and for one that an earlier leader began
	released   bool                // by this leader
	written    bool                // on the replacement
}

func (m *startedMove) count(w *workload, out *cshim.MoveWorkload) {
	for _, replica := range w.members {
		node := replica.pod.Spec.NodeName
		out.Counts.AtSource += int32(cshim.FlagOf(node == m.From))
		out.Counts.AtTarget += int32(cshim.FlagOf(node == m.to))
		// The informer may not yet show that the pod has been evicted or released.
		out.OldPodRuns |= cshim.FlagOf(m.room != nil && replica.pod.UID == m.old.UID)
	}
}

// replacement is nil until there is one.
func (m *startedMove) replacement(w *workload) *v1.Pod {
	i := slices.IndexFunc(w.members, func(replica *member) bool {
		return replaces(replica.pod, m.old) && !m.replicas.Has(replica.pod.UID) && !replica.pod.CreationTimestamp.Add(clockSkew).Before(m.At)
	})
	if i < 0 {
		return nil
	}
	return w.members[i].pod
}

// start is the only place where a move begins. It does nothing unless the gate is open, and the
// replacement fits its target as the cluster is now.
func (c *Controller) start(ctx context.Context, p *pass, move plannedMove) error {
	m := p.pods[move.Pod]
	w := p.byKey[m.key]
	if !p.MayMove(move.Move) {
		return nil
	}
	started := &startedMove{
		lastMove: lastMove{From: m.pod.Spec.NodeName, Cause: causeNames[move.Cause], At: c.Now().UTC().Truncate(time.Second)},
		old:      m.pod, to: p.nodes[move.Target].Name, purpose: p.purpose(move.Move),
		ownerKnown: m.facts&cshim.PodUnknownController == 0, replicas: sets.New[types.UID](),
	}
	w.move = started
	defer func() {
		if p.Workloads[w.index].History.MovedMs == 0 {
			c.endMove(ctx, w)
		}
	}()
	if !p.refresh(w) || !p.MayMove(move.Move) {
		return nil
	}
	started.old = m.pod // which has just been read again
	for _, replica := range w.members {
		started.replicas.Insert(replica.pod.UID)
	}
	if fits, err := c.keepRoom(ctx, p, move, started); !fits {
		return err
	}
	if c.standIns != nil {
		c.standIns.Release(ctx, m.pod)
	}
	if move.Surges.On() && c.release(ctx, p, move.Move, started) || !move.Surges.On() && c.evict(ctx, p, move.Move, started) {
		w.from = started.From
		p.Record(move.Move, cshim.MoveStarted)
	}
	return nil
}

// keepRoom takes the replacement's room, and then tries it there once more. The plan went by how the
// other moves will end. Until they do, their old pods are still running too.
func (c *Controller) keepRoom(ctx context.Context, p *pass, move plannedMove, started *startedMove) (fits bool, err error) {
	trial := p.lastTrial(move.Move)
	trial.Size.Use[cshim.Memory] = max(trial.Size.Use[cshim.Memory], move.demand.Estimate[cshim.Memory])
	p.fork.Revert(0)
	for _, other := range c.Rooms.OfMoves() {
		p.fork.Arrive(other)
	}
	room := roomFor(trial.Pod, simulate.Replacement(c.Env, trial.Pod), started.to, trial.Size)
	if err := c.Rooms.Keep(klog.FromContext(ctx), room); err != nil {
		return false, err
	}
	started.room = room
	p.fork.Remove(room.Placeholder)
	landing, err := p.fork.Place(ctx, trial, only(p.nodes[move.Target]))
	return landing.Node != nil, err
}

// announce follows the eviction of a moved pod.
func (c *Controller) announce(pod *v1.Pod, started *startedMove, ending string) {
	metrics.Moves.WithLabelValues(c.profile, started.Cause).Inc()
	if started.Cause == causeNames[cshim.CauseSplit] {
		metrics.RebalanceEvictions.WithLabelValues(c.profile).Inc()
	}
	c.event(pod, v1.EventTypeNormal, "Rebalanced", fmt.Sprintf("Evicted to %s. %s", started.purpose, ending))
}

func (c *Controller) endMove(ctx context.Context, w *workload) {
	if w.move.room != nil {
		c.Rooms.Free(klog.FromContext(ctx), w.move.room)
	}
	w.move = nil
}

// followMoves takes each move a step on, notes it on its replacement, and ends those that C has judged.
func (c *Controller) followMoves(ctx context.Context, p *pass) {
	for _, pod := range p.strays {
		c.restore(ctx, pod)
	}
	for i, w := range p.workloads {
		state := &p.Workloads[i]
		if state.Setback.On() {
			c.reportSetback(p, w)
		}
		if w.move == nil {
			continue
		}
		c.followTakenBack(p, w)
		for _, m := range w.released {
			c.followSurge(ctx, p, w, m)
		}
		if state.Setback.On() {
			w.move.PausedUntil, w.move.Setbacks, w.move.written = time.UnixMilli(state.History.Pause.UntilMs).UTC(), state.History.Pause.Setbacks, false
		}
		if replacement := w.move.replacement(w); replacement != nil && !w.move.written && !c.Args.Observe {
			w.move.written = c.writeLastMove(ctx, replacement, w.move.lastMove)
		}
		if state.History.MovedMs == 0 {
			c.endMove(ctx, w)
		}
	}
}

func (c *Controller) reportSetback(p *pass, w *workload) {
	switch cause := p.Workloads[w.index].History.Cause; {
	case len(w.released) > 0:
		c.reportPause(p, w.released[0].pod, w, fmt.Sprintf("The replacement was not available within %v, or the pod could not be evicted, so the move is undone", cshim.MoveTimeout))
	case w.move != nil:
		c.reportPause(p, cmp.Or(w.move.replacement(w), w.move.old), w, disappointments[cause])
	case len(w.members) > 0:
		c.reportPause(p, w.members[0].pod, w, fmt.Sprintf("The use of node %s did not fall when a pod of this workload left it", w.from))
	}
}
