package pending

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/history"
	"plimsoll.dev/plimsoll/internal/nodecache"
)

// tick is how late a pod may be woken after its wait or its maxHold ends.
const tick = 200 * time.Millisecond

// Samples counts the calls of Sampled.
func (p *Pods) Samples() uint64 { return p.samples.Load() }

// Sampled must be called when the node cache has taken a sample in.
func (p *Pods) Sampled() {
	p.samples.Add(1)
	signal(p.sampled)
}

// Waker sends held pods back to the scheduling queue, which would leave them for up to five minutes.
type Waker struct {
	Pods     *Pods
	Nodes    *nodecache.Cache
	History  *history.History
	Queue    fwk.PodActivator
	Interval time.Duration // of the samples
	OnTick   func()
}

// Run is for the leader. It returns when the context ends.
func (w *Waker) Run(ctx context.Context) {
	ticks := time.NewTicker(tick)
	defer ticks.Stop()
	// Samples also grow stale, and then none comes to say so.
	intervals := time.NewTicker(w.Interval)
	defer intervals.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-ticks.C:
			w.wake(ctx, func(h *Held) bool { return h.RetryMs <= now.UnixMilli() && !h.timedOut.Swap(true) })
			w.OnTick()
		case <-w.Pods.sampled:
			intervals.Reset(w.Interval + tick)
			w.wake(ctx, w.hasRoom)
		case <-intervals.C:
			w.wake(ctx, w.hasRoom)
		}
	}
}

// wake skips the backoff, so it needs a cause for each pod.
func (w *Waker) wake(ctx context.Context, hasCause func(*Held) bool) {
	pods := map[string]*v1.Pod{}
	for _, h := range w.Pods.All() {
		if hasCause(h) {
			pods[string(h.Pod.UID)] = h.Pod
		}
	}
	if len(pods) > 0 {
		w.Queue.Activate(klog.FromContext(ctx), pods)
	}
}

// hasRoom is also true once the nodes have other slots, since the pod's note of them is then useless.
func (w *Waker) hasRoom(h *Held) (room bool) {
	if len(h.OverLine) == 0 {
		return false
	}
	pod := h.Figures
	pod.HeldSinceMs, pod.History = h.LineSinceMs, w.History.OfPending(h.Pod, h.Likes)
	w.Nodes.WithTable(func(table *cshim.NodeTable, numbering nodecache.Numbering) {
		room = numbering != h.Numbering || table.HasRoom(pod, time.Now().UnixMilli(), h.OverLine)
	})
	return room
}
