package move

import (
	"cmp"
	"context"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/cycle"
	"plimsoll.dev/plimsoll/internal/metrics"
	"plimsoll.dev/plimsoll/internal/upstream"
)

const requestTimeout = 30 * time.Second

// startedMove is an eviction whose outcome is not yet known.
type startedMove struct {
	lastMove
	evicted    *v1.Pod
	to         string
	ownerKnown bool
	room       *upstream.Room
	written    bool // on the replacement
}

func (m *startedMove) count(w *workload, out *cshim.MoveWorkload) {
	for _, replica := range w.members {
		node := replica.pod.Spec.NodeName
		out.Counts.AtSource += int32(cshim.FlagOf(node == m.From))
		out.Counts.AtTarget += int32(cshim.FlagOf(node == m.to))
		// The informer may not yet show that the evicted pod is leaving.
		out.InFlux += int32(cshim.FlagOf(m.room != nil && replica.pod.UID == m.evicted.UID))
	}
}

// start is the only place where a pod is evicted. It does nothing unless the gate is open, and the
// replacement still fits its target.
func (c *Controller) start(ctx context.Context, p *pass, move cshim.Move) error {
	m := p.pods[move.Pod]
	w := p.byKey[m.key]
	if !p.MayEvict(move.Pod) {
		return nil
	}
	started := &startedMove{
		lastMove: lastMove{From: p.nodes[p.Pods[move.Pod].Node].Name, Cause: causeNames[move.Cause], At: c.env.Now().UTC().Truncate(time.Second)},
		evicted:  m.pod, to: p.nodes[move.Target].Name, ownerKnown: m.facts&cshim.PodUnknownController == 0,
	}
	w.move = started
	defer func() {
		if p.Workloads[w.index].History.MovedMs == 0 {
			c.endMove(ctx, w)
		}
	}()
	if !p.refresh(w) || !p.MayEvict(move.Pod) {
		return nil
	}
	if err := c.keepRoom(ctx, p, move, started); err != nil || started.room == nil {
		return err
	}
	if c.standIns != nil {
		c.standIns.Release(ctx, m.pod)
	}
	if !c.evict(ctx, p, move, nil) {
		return nil
	}
	p.Record(move, cshim.Evicted)
	metrics.Moves.WithLabelValues(c.profile, started.Cause).Inc()
	if move.Cause == cshim.CauseSplit {
		metrics.RebalanceEvictions.WithLabelValues(c.profile).Inc()
	}
	c.event(m.pod, v1.EventTypeNormal, "Rebalanced", fmt.Sprintf("Evicted to %s. Its replacement goes to node %s.", p.purpose(move), started.to))
	return nil
}

// keepRoom tries the replacement on the cluster as it now is, and takes its room before any other
// pod can.
func (c *Controller) keepRoom(ctx context.Context, p *pass, move cshim.Move, started *startedMove) error {
	request := cycle.Replacement{Move: p.leaving(move.Pod), Cause: move.Cause, Targets: []string{started.to}}
	return p.between(ctx, func(nodes []fwk.NodeInfo) error {
		landing, err := c.env.DryRun(ctx, nodes, request)
		if err != nil || landing.Node == nil {
			return err
		}
		room := roomFor(started.evicted, started.to, p.demandOf(move.Pod, landing).Estimate)
		if err = c.rooms.Keep(klog.FromContext(ctx), room); err == nil {
			started.room = room
		}
		return err
	})
}

func (c *Controller) endMove(ctx context.Context, w *workload) {
	if w.move.room != nil {
		c.rooms.Free(klog.FromContext(ctx), w.move.room)
	}
	w.move = nil
}

// dryEvict says whether the API server would evict a pod. It does not ask while another pod of the
// workload is moving, since that one has the budget for now.
func (c *Controller) dryEvict(ctx context.Context, p *pass, move cshim.Move) bool {
	return p.Workloads[p.Pods[move.Pod].Workload].History.MovedMs > 0 || c.evict(ctx, p, move, []string{metav1.DryRunAll})
}

// evict records a refusal. The precondition spares a new pod of the same name.
func (c *Controller) evict(ctx context.Context, p *pass, move cshim.Move, dryRun []string) (granted bool) {
	pod := p.pods[move.Pod].pod
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	// By itself the client would retry a refusal for minutes, by which time the choice is stale.
	err := c.client.RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		Body(&policyv1.Eviction{
			ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
			DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID)), DryRun: dryRun},
		}).MaxRetries(0).Do(ctx).Error()
	switch {
	case err == nil:
		return true
	case apierrors.IsNotFound(err), apierrors.IsConflict(err):
	case apierrors.IsTooManyRequests(err):
		p.Record(move, cshim.OverBudget)
		c.cannotMove(p, cshim.Blocked{Pod: move.Pod, Cause: move.Cause, Blocker: cshim.BlockerBudget})
	default:
		p.Record(move, cshim.EvictionFailed)
		klog.FromContext(ctx).Error(err, "Cannot evict a pod", "pod", klog.KObj(pod))
		c.reportPause(p, pod, p.byKey[p.pods[move.Pod].key], failure(err))
	}
	return false
}

func failure(err error) string {
	if apierrors.IsForbidden(err) {
		return fmt.Sprintf("The scheduler may not evict this pod. It needs create on pods/eviction, which the chart grants with rebalance.enabled: %v", err)
	}
	return fmt.Sprintf("Cannot evict this pod: %v", err)
}

// followMoves notes each move on its replacement, and ends those that C has judged.
func (c *Controller) followMoves(ctx context.Context, p *pass) {
	for i, w := range p.workloads {
		if w.move == nil {
			continue
		}
		state, replacement := &p.Workloads[i], c.rooms.Taker(w.move.room)
		if state.Setback.On() {
			w.move.PausedUntil, w.move.Setbacks, w.move.written = time.UnixMilli(state.History.PauseUntilMs).UTC(), state.History.Setbacks, false
			c.reportPause(p, cmp.Or(replacement, w.move.evicted), w, disappointments[state.History.Cause])
		}
		if replacement != nil && !w.move.written {
			w.move.written = c.writeLastMove(ctx, replacement, w.move.lastMove)
		}
		if state.History.MovedMs == 0 {
			c.endMove(ctx, w)
		}
	}
}
