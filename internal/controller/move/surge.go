package move

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// A move whose replacement comes first has three steps. The pod is released, so that its ReplicaSet
// makes another. It goes on serving until the ReplicaSet has all of its pods available. Then it is
// evicted. If anything goes wrong before that, it is restored, and nothing was lost.

const (
	// clockSkew is allowed between this scheduler's clock and the API server's.
	clockSkew = 5 * time.Second
	// claimWait is how long a new pod may be unschedulable only because its claims are still being made.
	claimWait = 30 * time.Second
)

func (c *Controller) release(ctx context.Context, p *pass, move cshim.Move, started *startedMove) bool {
	pod := p.pods[move.Pod].pod
	note := release{From: started.From, To: started.to, Cause: started.Cause, At: started.At, Hash: pod.Labels[hashLabel]}
	// If the patch was stored and its reply lost, the next pass finds the pod and takes the move over.
	switch err := note.write(ctx, c.client.CoreV1(), pod); {
	case err == nil:
		started.released = true
		c.event(pod, v1.EventTypeNormal, "Replacing", fmt.Sprintf("Moving to %s. Its replacement starts on node %s, and this pod serves until that is available.", started.purpose, started.to))
		return true
	case apierrors.IsForbidden(err), apierrors.IsInvalid(err), apierrors.IsBadRequest(err):
		p.Record(move, cshim.MoveCannotSurge)
		c.reportNoSurge(pod, fmt.Sprintf("the pod's labels and owner may not be changed: %v", err))
	case !apierrors.IsConflict(err) && !apierrors.IsNotFound(err):
		p.Record(move, cshim.MoveFailed)
		c.reportPause(p, pod, p.byKey[p.pods[move.Pod].key], fmt.Sprintf("Cannot start this pod's replacement: %v", err))
	}
	return false
}

// readReleased gives a released pod back to its workload, for this pass. One that cannot be is a stray.
func (p *pass) readReleased(m *member, spare *cshim.Rules) {
	note, ours := releaseOf(m.pod), m.pod.Spec.SchedulerName == p.profile
	if !podinfo.IsLive(m.pod) {
		return
	}
	if note != nil && ours && podinfo.IsReleased(m.pod) {
		before := note.asBefore(m.pod)
		if p.ownerOf(before).ReplicaSet != nil {
			m.key, m.release = podinfo.WorkloadOf(before, p.Listers.Resolve(before, spare).Rules), note
			return
		}
	}
	// Another profile has had its time by then, or has been removed.
	if ours || note != nil && p.Now().Sub(note.At) > 2*cshim.MoveTimeout {
		p.strays = append(p.strays, m.pod)
	}
}

// adopt makes a move of a released pod that this leader knows nothing of.
func (w *workload) adopt(m *member) {
	note := m.release
	w.from, w.move = m.pod.Spec.NodeName, &startedMove{
		lastMove: lastMove{From: m.pod.Spec.NodeName, Cause: causeNames[causeNamed(note.Cause)], At: note.At},
		old:      note.asBefore(m.pod), to: note.To, purpose: "finish a move that an earlier leader began", ownerKnown: true,
	}
}

// followSurge evicts a released pod once it has been replaced, and restores it if it will not be.
func (c *Controller) followSurge(ctx context.Context, p *pass, w *workload, m *member) {
	before := m.release.asBefore(m.pod)
	state, set := &p.Workloads[w.index], p.ownerOf(before).ReplicaSet
	move, replacement := cshim.Move{Pod: m.listed, Cause: causeNamed(w.move.Cause)}, w.move.replacement(w)
	fail := func(cause string) {
		p.Record(move, cshim.MoveFailed)
		c.reportPause(p, m.pod, w, "The move is undone, since "+cause)
	}
	switch refusal := cannotCreate(set); {
	case c.Args.Observe || state.History.MovedMs == 0 || m.listed == cshim.None:
	case p.readPod(before, new(cshim.Rules)).facts&(cshim.PodProtected|cshim.PodOptedOut|cshim.PodBudgetForbids) != 0:
		fail("an annotation or a disruption budget now keeps this pod where it is")
	case c.isWhole(w, set, set.Spec.MinReadySeconds):
		// The version spares a pod that has been restored since the informer saw it.
		options := sameUID(m.pod)
		options.Preconditions.ResourceVersion = &m.pod.ResourceVersion
		if c.granted(ctx, p, move, c.postEviction(ctx, m.pod, options)) {
			ending := "Its replacement is available."
			if replacement == nil {
				ending = "Its ReplicaSet has been scaled down, and needs no replacement."
			}
			c.announce(m.pod, w.move, ending)
		}
		if state.History.MovedMs > 0 {
			return
		}
	case replacement == nil && makesWay(m.pod, refusal):
		p.Record(move, cshim.MoveCannotSurge)
		c.reportNoSurge(m.pod, refusal)
	// To stop the pod first would lose it.
	case replacement == nil && refusal != "":
		fail("the ReplicaSet cannot make a replacement: " + refusal)
	// An autoscaler would add a node for it, where the move was meant to remove one.
	case move.Cause == cshim.CauseEmptyNode && replacement != nil && c.isUnschedulable(replacement):
		fail("the replacement found no node")
	default:
		return
	}
	// The ReplicaSet will have a pod too many. Among ready ones it might choose the very pod that may not go.
	if replacement != nil && c.isWhole(w, set, 0) {
		if err := c.annotate(ctx, replacement, v1.PodDeletionCost, strconv.Itoa(math.MinInt32)); err != nil {
			klog.FromContext(ctx).Error(err, "Cannot mark a replacement as the pod to delete", "pod", klog.KObj(replacement))
		}
	}
	c.restore(ctx, m.pod)
}

// followTakenBack ends a move whose pod someone else has restored, as the clean-up does. It would
// otherwise keep its room, and its turn, until it timed out.
func (c *Controller) followTakenBack(p *pass, w *workload) {
	old := w.move.old
	i := slices.IndexFunc(w.members, func(m *member) bool {
		// The release held only for the old version, so any other is a later one.
		return m.pod.UID == old.UID && m.pod.ResourceVersion != old.ResourceVersion && m.listed != cshim.None
	})
	if w.move.released && i >= 0 && p.Workloads[w.index].History.MovedMs > 0 {
		p.Record(cshim.Move{Pod: w.members[i].listed}, cshim.MoveFailed)
		c.reportPause(p, old, w, "The move was undone from outside the scheduler")
	}
}

// restore is tried again in the next pass if it fails.
func (c *Controller) restore(ctx context.Context, pod *v1.Pod) {
	if err := restore(ctx, c.client.CoreV1(), pod); err != nil {
		klog.FromContext(ctx).Error(err, "Cannot give a pod back to its ReplicaSet", "pod", klog.KObj(pod))
	}
}

// isWhole says whether a ReplicaSet has all of its pods, ready for so long. It counts them itself, since
// the status may still include the released one. Until a new size has been observed, pods may be about to go.
func (c *Controller) isWhole(w *workload, set *appsv1.ReplicaSet, readySeconds int32) bool {
	available, now := int32(0), metav1.NewTime(c.Now())
	for _, m := range w.members {
		if pod := c.Listers.Current(m.pod); pod != nil && podinfo.IsLive(pod) && controllerOf(pod) == set.UID && podutil.IsPodAvailable(pod, readySeconds, now) {
			available++
		}
	}
	return set.Spec.Replicas != nil && available >= *set.Spec.Replicas && set.Status.ObservedGeneration >= set.Generation
}

func (c *Controller) isUnschedulable(pod *v1.Pod) bool {
	_, scheduled := podutil.GetPodCondition(&pod.Status, v1.PodScheduled)
	return pod.Spec.NodeName == "" && scheduled != nil && scheduled.Reason == v1.PodReasonUnschedulable &&
		(!hasClaims(pod) || c.Now().Sub(pod.CreationTimestamp.Time) > claimWait)
}
