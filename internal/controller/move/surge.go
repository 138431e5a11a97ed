package move

import (
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	deploymentutil "k8s.io/kubernetes/pkg/controller/deployment/util"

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

// deploymentSurges is false if the Deployment cannot be read.
func (c *Controller) deploymentSurges(ctx context.Context, p *pass, pod *v1.Pod) bool {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	owner := metav1.GetControllerOfNoCopy(p.ownerOf(pod).ReplicaSet)
	deployment, err := c.client.AppsV1().Deployments(pod.Namespace).Get(ctx, owner.Name, metav1.GetOptions{})
	if err != nil {
		klog.FromContext(ctx).Error(err, "Cannot read a Deployment, so its pods stop before their replacements start", "deployment", klog.KRef(pod.Namespace, owner.Name))
		return false
	}
	return deployment.UID == owner.UID && deploymentutil.MaxSurge(*deployment) > 0
}

func (c *Controller) release(ctx context.Context, p *pass, move cshim.Move, started *startedMove) bool {
	pod := p.pods[move.Pod].pod
	note := release{From: started.From, To: started.to, Cause: started.Cause, At: started.At, Hash: pod.Labels[hashLabel]}
	// If the patch was stored and its reply lost, the next pass finds the pod and takes the move over.
	switch err := note.write(ctx, c.client.CoreV1(), pod); {
	case err == nil:
		c.event(pod, v1.EventTypeNormal, "Replacing", fmt.Sprintf("Moving to %s. Its replacement starts on node %s, and this pod serves until that is available.", started.purpose, started.to))
		return true
	case apierrors.IsForbidden(err), apierrors.IsInvalid(err), apierrors.IsBadRequest(err):
		p.Record(move, cshim.MoveCannotSurge)
		c.event(pod, v1.EventTypeWarning, "RebalanceFailed", fmt.Sprintf("The replacement cannot come first, since the pod's labels and owner may not be changed: %v", err))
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
	state, set := &p.Workloads[w.index], p.ownerOf(m.release.asBefore(m.pod)).ReplicaSet
	move := cshim.Move{Pod: m.listed, Cause: causeNamed(w.move.Cause)}
	switch replacement := w.move.replacement(w); {
	case c.Args.Observe || state.History.MovedMs == 0 || m.listed == cshim.None:
	case c.isAvailable(w, set):
		// The version spares a pod that has been restored since the informer saw it.
		options := sameUID(m.pod)
		options.Preconditions.ResourceVersion = &m.pod.ResourceVersion
		if c.granted(ctx, p, move, c.postEviction(ctx, m.pod, options)) {
			c.announce(m.pod, w.move, "Its replacement is available.")
		}
		if state.History.MovedMs > 0 {
			return
		}
	case replacement == nil && cannotCreate(set) != "":
		p.Record(move, cshim.MoveCannotSurge)
		c.event(m.pod, v1.EventTypeWarning, "RebalanceFailed", "The replacement cannot come first, so the move is undone: "+cannotCreate(set))
	// An autoscaler would add a node for it, where the move was meant to remove one.
	case move.Cause == cshim.CauseEmptyNode && replacement != nil && c.isUnschedulable(replacement):
		p.Record(move, cshim.MoveFailed)
		c.reportPause(p, m.pod, w, "The replacement found no node, so the move is undone")
	default:
		return
	}
	c.restore(ctx, m.pod)
}

// restore is tried again in the next pass if it fails.
func (c *Controller) restore(ctx context.Context, pod *v1.Pod) {
	if err := restore(ctx, c.client.CoreV1(), pod); err != nil {
		klog.FromContext(ctx).Error(err, "Cannot give a pod back to its ReplicaSet", "pod", klog.KObj(pod))
	}
}

// isAvailable counts the pods itself, since the ReplicaSet's status may still include the released one.
func (c *Controller) isAvailable(w *workload, set *appsv1.ReplicaSet) bool {
	available, now := int32(0), metav1.NewTime(c.Now())
	for _, m := range w.members {
		if pod := c.Listers.Current(m.pod); pod != nil && podinfo.IsLive(pod) && controllerOf(pod) == set.UID && podutil.IsPodAvailable(pod, set.Spec.MinReadySeconds, now) {
			available++
		}
	}
	return set.Spec.Replicas != nil && available >= *set.Spec.Replicas
}

// cannotCreate returns why a ReplicaSet may not make a pod, as when a quota is full, or "".
func cannotCreate(set *appsv1.ReplicaSet) string {
	i := slices.IndexFunc(set.Status.Conditions, func(c appsv1.ReplicaSetCondition) bool {
		return c.Type == appsv1.ReplicaSetReplicaFailure && c.Status == v1.ConditionTrue && c.Reason == "FailedCreate"
	})
	if i < 0 {
		return ""
	}
	return set.Status.Conditions[i].Message
}

func (c *Controller) isUnschedulable(pod *v1.Pod) bool {
	_, scheduled := podutil.GetPodCondition(&pod.Status, v1.PodScheduled)
	return pod.Spec.NodeName == "" && scheduled != nil && scheduled.Reason == v1.PodReasonUnschedulable &&
		(!hasClaims(pod) || c.Now().Sub(pod.CreationTimestamp.Time) > claimWait)
}
