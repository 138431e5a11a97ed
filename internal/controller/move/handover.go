package move

import (
	"context"
	"encoding/json"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"plimsoll.dev/plimsoll/cshim"
)

const (
	lastMoveAnnotation = "moves.plimsoll.dev/last-move"
	longestLastMove    = 1024
)

// lastMove is written on a replacement, so that a new leader neither repeats the move nor undoes it.
type lastMove struct {
	From        string    `json:"from"`
	Cause       string    `json:"cause"`
	At          time.Time `json:"at"`
	PausedUntil time.Time `json:"pausedUntil,omitzero"` // if the move did not help
	Setbacks    int64     `json:"setbacks,omitempty"`
}

func (c *Controller) annotate(ctx context.Context, pod *v1.Pod, key, value string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	// It does not fail on this type. The UID spares a new pod of the same name.
	patch, _ := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{UID: pod.UID, Annotations: map[string]string{key: value}}})
	_, err := c.client.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

func (c *Controller) writeLastMove(ctx context.Context, pod *v1.Pod, move lastMove) (done bool) {
	value, _ := json.Marshal(move) // it does not fail on this type
	err := c.annotate(ctx, pod, lastMoveAnnotation, string(value))
	if err != nil && !apierrors.IsNotFound(err) {
		klog.FromContext(ctx).Error(err, "Cannot note a move on its replacement", "pod", klog.KObj(pod))
		return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) // to try again would be no use
	}
	return true
}

// takeOver reads what earlier leaders wrote. A note that cannot be read costs only its contents.
func (p *pass) takeOver() {
	for _, w := range p.workloads {
		if w.move != nil {
			p.resume(w, w.move.lastMove)
		}
		for _, m := range w.members {
			text := m.pod.Annotations[lastMoveAnnotation]
			var move lastMove
			if text != "" && len(text) <= longestLastMove && m.pod.Spec.SchedulerName == p.profile && json.Unmarshal([]byte(text), &move) == nil {
				p.resume(w, move)
			}
		}
	}
}

func (p *pass) resume(w *workload, move lastMove) {
	p.Workloads[w.index].Resume(cshim.Pause{UntilMs: move.PausedUntil.UnixMilli(), Setbacks: move.Setbacks}, p.Pass.NowMs)
	if source, found := p.nodeIndex[move.From]; found && p.nodes[source].CreationTimestamp.Time.Before(move.At) {
		p.Nodes[source].Resume(causeNamed(move.Cause), move.At.UnixMilli(), p.Pass.NowMs)
	}
}
