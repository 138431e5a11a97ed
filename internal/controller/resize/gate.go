package resize

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/sizing"
)

const (
	longestHold = 2 * time.Second
	gateWorkers = 8
	retryPause  = 100 * time.Millisecond
)

// gate keeps a pod out of the scheduling queue while it is resized. A Pending pod is changed nowhere
// else, since one that rose during its scheduling cycle could be bound to a node that is too small.
type gate struct {
	open  atomic.Bool // this scheduler leads
	queue workqueue.TypedInterface[types.UID]

	mutex sync.Mutex
	holds map[types.UID]*hold
}

type hold struct {
	pod     *v1.Pod
	until   time.Time // zero until the scheduler leads
	noRise  bool      // no node took the pod with one
	over    bool      // it may pass, whatever it requests
	resized *v1.Pod   // it may pass once the scheduler has seen these requests
}

func (g *gate) init() {
	g.queue, g.holds = workqueue.NewTyped[types.UID](), map[types.UID]*hold{}
}

// Holds says whether a pod must wait to be resized. It is for PreEnqueue, so it never blocks.
func (c *Controller) Holds(pod *v1.Pod) bool {
	if pod.Spec.NodeName != "" {
		return false
	}
	rule, ours := c.ruleOf(pod)
	if held, known := c.gate.holding(pod); known || !ours {
		return held
	}
	select {
	case <-c.Surroundings.Watch():
		if c.gate.open.Load() && !c.needsChange(subject{pod, rule}, false) {
			return false
		}
	default: // it is too early to tell
	}
	c.hold(pod, false)
	return true
}

func (g *gate) holding(pod *v1.Pod) (held, known bool) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	h := g.holds[pod.UID]
	if h == nil {
		return false, false
	}
	h.over = h.over || h.resized != nil && podinfo.SameRequests(pod, h.resized)
	return !h.over, true
}

// hold begins a hold. On a standby it has no end, since nothing is placed there anyway.
func (c *Controller) hold(pod *v1.Pod, noRise bool) {
	c.gate.mutex.Lock()
	defer c.gate.mutex.Unlock()
	h := &hold{pod: pod, noRise: noRise}
	if earlier := c.gate.holds[pod.UID]; earlier != nil {
		earlier.over = true // so that its clock ends nothing
	}
	if c.gate.holds[pod.UID] = h; c.gate.open.Load() {
		c.begin(h)
	}
}

// begin starts the clock of a hold. The caller has the lock.
func (c *Controller) begin(h *hold) {
	h.until = time.Now().Add(longestHold)
	c.gate.queue.Add(h.pod.UID)
	time.AfterFunc(longestHold, func() { c.end(h, nil) })
}

// end lets a pod pass: at once, or as soon as the scheduler's queue has it resized.
func (c *Controller) end(h *hold, resized *v1.Pod) {
	c.gate.mutex.Lock()
	passed := h.over
	h.resized, h.over = resized, h.over || resized == nil
	c.gate.mutex.Unlock()
	if !passed {
		c.activate(context.Background(), h.pod)
	}
}

func (c *Controller) activate(ctx context.Context, pod *v1.Pod) {
	c.Env.Framework.Activate(klog.FromContext(ctx), map[string]*v1.Pod{string(pod.UID): pod})
}

func (c *Controller) openGate(ctx context.Context, workers *sync.WaitGroup) {
	context.AfterFunc(ctx, c.gate.queue.ShutDown)
	for range gateWorkers {
		workers.Go(func() {
			for {
				uid, stopped := c.gate.queue.Get()
				if stopped {
					return
				}
				c.resizeHeld(ctx, uid)
				c.gate.queue.Done(uid)
			}
		})
	}
	c.gate.mutex.Lock()
	defer c.gate.mutex.Unlock()
	c.gate.open.Store(true)
	for _, h := range c.gate.holds {
		c.begin(h)
	}
}

func (c *Controller) resizeHeld(ctx context.Context, uid types.UID) {
	c.gate.mutex.Lock()
	h := c.gate.holds[uid]
	c.gate.mutex.Unlock()
	if h == nil {
		return
	}
	ctx, cancel := context.WithDeadline(ctx, h.until)
	defer cancel()
	select {
	case <-ctx.Done():
	case <-c.Surroundings.Watch():
	}
	var resized *v1.Pod
	// A refusal bars one kind of change, and the next plan may still have another.
	for err := error(nil); ctx.Err() == nil; time.Sleep(retryPause) {
		if resized, err = c.resizePending(ctx, h); err == nil {
			break
		}
	}
	c.end(h, resized)
}

// resizePending returns nil if it has changed no request.
func (c *Controller) resizePending(ctx context.Context, h *hold) (*v1.Pod, error) {
	pod := c.Env.Listers.Current(h.pod)
	if pod == nil || pod.Spec.NodeName != "" {
		return nil, nil
	}
	rule, ours := c.ruleOf(pod)
	if !ours {
		return nil, nil
	}
	plan := c.planPending(subject{pod, rule}, h.noRise)
	if plan != nil && plan.Changes&cshim.Rise != 0 && !c.nodes.AnyFits(ctx, plan.Pod()) {
		plan = c.planPending(subject{pod, rule}, true)
	}
	if plan == nil || plan.Changes == 0 {
		return nil, nil
	}
	return c.write(ctx, c.ForNew, pod, plan)
}

// planPending gives no rise to a pod that has found no node. It gets that in place, once it has one with room.
func (c *Controller) planPending(s subject, noRise bool) *sizing.Plan {
	bounds := sizing.Unbounded
	if noRise || slices.ContainsFunc(s.pod.Status.Conditions, func(condition v1.PodCondition) bool {
		return condition.Type == v1.PodScheduled && condition.Reason == v1.PodReasonUnschedulable
	}) {
		bounds.Barred = cshim.Rise
	}
	return c.plan(s, bounds)
}

func (c *Controller) needsChange(s subject, noRise bool) bool {
	plan := c.planPending(s, noRise)
	return plan != nil && plan.Changes != 0
}

// recall sends a Pending pod through the gate again if its size has changed. A fall may be all that it needs.
func (c *Controller) recall(ctx context.Context, s subject) {
	if !c.needsChange(s, true) || risen(s.pod) { // TakeBackRise sees to a pod that has risen
		return
	}
	c.gate.mutex.Lock()
	h := c.gate.holds[s.pod.UID]
	held := h != nil && !h.over
	if !held {
		delete(c.gate.holds, s.pod.UID)
	}
	c.gate.mutex.Unlock()
	if !held {
		c.activate(ctx, s.pod)
	}
}

// MayTakeBackRise says whether a Pending pod requests more than was written, and could be given that instead.
func (c *Controller) MayTakeBackRise(pod *v1.Pod) bool {
	if !risen(pod) {
		return false
	}
	rule, ours := c.ruleOf(pod)
	return ours && c.needsChange(subject{pod, rule}, true)
}

// TakeBackRise is for such a pod that has found no node. It is tried again as soon as that is done.
func (c *Controller) TakeBackRise(pod *v1.Pod) { c.hold(pod, true) }

func risen(pod *v1.Pod) bool {
	written, _ := podinfo.WrittenOf(pod)
	for container := range podinfo.Lasting(pod) {
		was, is := podinfo.Listed(written.Of(container)), podinfo.Listed(container.Resources.Requests)
		if is[cshim.Memory] > was[cshim.Memory] || is[cshim.CPU] > was[cshim.CPU] {
			return true
		}
	}
	return false
}

func (g *gate) forgetPlaced(listers *podinfo.Listers) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	maps.DeleteFunc(g.holds, func(_ types.UID, h *hold) bool {
		pod := listers.Current(h.pod)
		return pod == nil || pod.Spec.NodeName != ""
	})
}
