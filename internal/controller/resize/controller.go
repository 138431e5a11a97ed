// Package resize writes what pods use into their requests, through the resize subresource. The sizes come
// from package sizing. This package decides only when, and in which order, they are written.
//
// It keeps nothing that a crash could lose: what was written, and what is owed, are on the pods.
package resize

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/cycle"
	"plimsoll.dev/plimsoll/internal/metrics"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/sizing"
)

// The bound on resizes of running pods. Each is two requests at most, and the scheduler's client allows 50 a second.
const (
	PodsPerSecond = 25
	Burst         = 100
)

// Options are the parts that a Controller works with.
type Options struct {
	Env   *cycle.Env
	Sizer *sizing.Sizer
	// Each has a rate limit of its own, so that no new pod waits behind the running ones.
	ForRunning, ForNew coreclient.PodsGetter
	Surroundings       Surroundings
}

// Surroundings are the objects, beyond the scheduler's own, that resizing goes by.
type Surroundings interface {
	// Watch starts to follow them, the first time that it is called. The channel is closed once each kind has been tried.
	Watch() <-chan struct{}
	Scalers(namespace string) (scalers []sizing.Scaler, known bool)
}

// Controller serves one profile.
type Controller struct {
	Options
	profile  string
	sampled  chan struct{}
	refusals *refusals
	gate     gate
	nodes    Nodes // set by Run
}

// New makes the sizer go by the surroundings, and by what the API server refuses.
func New(options Options) *Controller {
	c := &Controller{Options: options, profile: options.Env.Framework.ProfileName(), sampled: make(chan struct{}, 1), refusals: newRefusals(options.Env.Now)}
	c.gate.init()
	c.Sizer.Scalers, c.Sizer.Refused = c.Surroundings.Scalers, c.refusals.barred
	for _, change := range changeNames {
		metrics.Resizes.WithLabelValues(c.profile, change).Add(0)
		metrics.ResizeRefusals.WithLabelValues(c.profile, change).Add(0)
	}
	return c
}

// Sampled must be called when the history has taken a sample in.
func (c *Controller) Sampled() {
	c.gate.forgetPlaced(c.Env.Listers) // a standby never surveys
	select {
	case c.sampled <- struct{}{}:
	default:
	}
}

// Run is for the leader, once it has the stored history. It returns when the context ends.
func (c *Controller) Run(ctx context.Context, nodes Nodes) {
	c.nodes = nodes
	var workers sync.WaitGroup
	defer workers.Wait()
	c.openGate(ctx, &workers)

	// Samples can stop, and the way back must not wait for one.
	interval := c.Env.Args.Usage.Interval + time.Second
	limit, due := rate.NewLimiter(PodsPerSecond, Burst), time.NewTimer(interval)
	defer due.Stop()
	for {
		began := time.Now()
		jobs := c.survey(ctx)
		// However often samples come, writing gets as much of the time as surveying takes.
		until := time.Now().Add(time.Since(began))
		for i, job := range jobs {
			if i > 0 && time.Now().After(until) && (len(c.sampled) > 0 || time.Since(began) > interval) {
				break // a rise may have come up
			}
			if limit.Wait(ctx) != nil {
				return
			}
			c.resizeRunning(ctx, job.pod)
		}
		due.Reset(interval - time.Since(began))
		select {
		case <-ctx.Done():
			return
		case <-c.sampled:
		case <-due.C:
		}
	}
}

// job is a running pod that needs a write. It is sized again when its turn comes.
type job struct {
	pod   *v1.Pod
	rank  int
	bytes int64 // by which its memory request changes
}

// The ranks of jobs. A pod that has less than it needs comes before one that only wastes room.
const (
	owed = iota
	growing
	shrinking
	tidying
)

// subject is a pod that Plimsoll may have to resize.
type subject struct {
	pod  *v1.Pod
	rule cshim.Resize
}

// ruleOf says whether a pod is Plimsoll's to resize, or to give back to.
func (c *Controller) ruleOf(pod *v1.Pod) (rule cshim.Resize, ours bool) {
	// A released pod is being replaced by a move, and is left as it is.
	if _, released := pod.Annotations[podinfo.Released]; released || pod.Spec.SchedulerName != c.profile || !podinfo.IsLive(pod) {
		return cshim.ResizeOff, false
	}
	rule, known := c.Env.Listers.Resize(pod)
	if !known {
		c.tellOfWrongRule(pod)
	}
	_, resized := pod.Annotations[podinfo.WrittenRequests]
	return rule, known && (rule != cshim.ResizeOff || resized)
}

// survey walks the pods. It lists the running ones that need a write, in order, and sends Pending ones back to the gate.
func (c *Controller) survey(ctx context.Context) (jobs []job) {
	pods, _ := c.Env.Listers.Pods.List(labels.Everything()) // a lister never fails
	var subjects []subject
	for _, pod := range pods {
		if rule, ours := c.ruleOf(pod); ours {
			// Before any is sized, since one pod's kill tells of all its replicas.
			c.Env.History.SetBack(pod, podinfo.SetBackMs(pod))
			subjects = append(subjects, subject{pod, rule})
		}
	}
	c.gate.forgetPlaced(c.Env.Listers)
	if len(subjects) > 0 {
		c.Surroundings.Watch()
	}
	var freed cshim.Amounts
	var lackRoom int
	for _, s := range subjects {
		if s.pod.Spec.NodeName == "" {
			c.recall(ctx, s)
			continue
		}
		plan := c.plan(s, sizing.Bounds{Room: c.roomAtLastSync(s.pod.Spec.NodeName)})
		if plan == nil {
			continue
		}
		if why, refused := refusedByKubelet(s.pod); refused {
			c.tellOnce(s.pod, reasonRefused, "The pod's kubelet has not applied its new requests, so they fall no further. The cause: "+why)
		} else {
			for _, container := range plan.Containers {
				for r := range freed {
					freed[r] += container.Written[r] - container.Request[r]
				}
			}
		}
		if plan.LacksRoom.On() {
			lackRoom++
		}
		if rank, needed := rankOf(s.pod, plan); needed && c.resizable(s.pod) {
			jobs = append(jobs, job{s.pod, rank, max(plan.Growth[cshim.Memory], -plan.Growth[cshim.Memory])})
		}
	}
	metrics.FreedMemory.WithLabelValues(c.profile).Set(float64(freed[cshim.Memory]))
	metrics.FreedCPU.WithLabelValues(c.profile).Set(float64(freed[cshim.CPU]) / 1000)
	metrics.ResizesWaiting.WithLabelValues(c.profile, "turn").Set(float64(len(jobs)))
	metrics.ResizesWaiting.WithLabelValues(c.profile, "room").Set(float64(lackRoom))
	slices.SortFunc(jobs, func(a, b job) int { return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(b.bytes, a.bytes)) })
	return jobs
}

// plan returns nil for a pod that cannot be sized, and says why.
func (c *Controller) plan(s subject, bounds sizing.Bounds) *sizing.Plan {
	if _, refused := refusedByKubelet(s.pod); refused {
		bounds.Barred |= cshim.Fall
	}
	plan, err := c.Sizer.Plan(s.pod, s.rule, bounds)
	if err != nil {
		c.tellOnce(s.pod, reasonInvalid, "Plimsoll leaves the pod's requests as they are, because "+err.Error()+".")
		return nil
	}
	return plan
}

func rankOf(pod *v1.Pod, plan *sizing.Plan) (rank int, needed bool) {
	switch {
	case plan.Barred&cshim.Return == 0 && unnotedSetBack(pod, plan) > 0:
		return owed, true
	case slices.ContainsFunc(plan.Containers, grows):
		return growing, true
	case plan.Changes != 0:
		return shrinking, true
	}
	return tidying, plan.Barred&cshim.Return == 0 && isOver(plan)
}

func grows(c sizing.Container) bool {
	return c.Next[cshim.Memory] > c.Request[cshim.Memory] || c.Next[cshim.CPU] > c.Request[cshim.CPU]
}

// resizable is false until a pod runs. A kubelet that can resize reports the resources of each running container.
func (c *Controller) resizable(pod *v1.Pod) bool {
	if slices.ContainsFunc(pod.Status.ContainerStatuses, func(s v1.ContainerStatus) bool { return s.State.Running != nil && s.Resources == nil }) {
		c.tellOnce(pod, reasonRefused, "The pod keeps its requests, because its kubelet cannot resize a running pod. That needs Kubernetes 1.33.")
		return false
	}
	return pod.Status.Phase == v1.PodRunning
}

// resizeRunning keeps the room for a rise until the scheduler counts the rise itself.
func (c *Controller) resizeRunning(ctx context.Context, seen *v1.Pod) {
	pod := c.Env.Listers.Current(seen)
	if pod == nil {
		return
	}
	rule, ours := c.ruleOf(pod)
	if !ours {
		return
	}
	plan := c.plan(subject{pod, rule}, sizing.Unbounded)
	if plan == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	release := func(*v1.Pod) {}
	if plan.Growth[cshim.Memory] > 0 || plan.Growth[cshim.CPU] > 0 {
		var err error
		release, err = c.nodes.Book(ctx, pod, func(room cshim.Amounts) cshim.Amounts {
			if plan = c.plan(subject{pod, rule}, sizing.Bounds{Room: room}); plan == nil {
				return cshim.Amounts{}
			}
			return plan.Growth
		})
		if err != nil || plan == nil {
			return
		}
	}
	resized, _ := c.write(ctx, c.ForRunning, pod, plan)
	release(resized)
}

// roomAtLastSync spares the scheduling loop a question for each pod whose node is plainly full.
func (c *Controller) roomAtLastSync(node string) (room cshim.Amounts) {
	figures := c.Env.Nodes.Figures(node)
	if figures.Object == nil {
		return sizing.Unbounded.Room
	}
	for r := range room {
		room[r] = figures.Allocatable[r] - figures.Requested[r]
	}
	return room
}
