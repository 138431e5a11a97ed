// Package scaling is the leader's dealings with the autoscalers, for all profiles together. It finds
// out which there are, has the nodes marked for them, and cleans up when there is none.
package scaling

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/dynamic"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/klog/v2"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/controller/autoscaler"
	"plimsoll.dev/plimsoll/internal/controller/mark"
	"plimsoll.dev/plimsoll/internal/kubeclient"
	"plimsoll.dev/plimsoll/internal/metrics"
	"plimsoll.dev/plimsoll/internal/simulate"
)

const (
	// Karpenter checks its choice of a node again after 15 seconds, so a mark must come sooner.
	shortestPause, longestPause = time.Second, 10 * time.Second
	// A pass holds up placing, so the pause after it is at least this many times as long.
	placingShare = 20
	// The autoscalers are looked for once in this many pauses.
	pausesPerLook    = 3
	repeatErrorAfter = 30 * time.Minute
)

// Controller is for one scheduler.
type Controller struct {
	client  coreclient.CoreV1Interface
	dynamic dynamic.Interface  // nil in a scheduler that was given no kubeconfig
	finder  *autoscaler.Finder // likewise
	found   atomic.Pointer[autoscaler.Set]

	all, enforcing []simulate.Cluster // the second has those that ask for nodes
	started        atomic.Bool

	// Only the loop uses these.
	marks              *mark.Controller
	drift              *autoscaler.Drift
	lookedAt, failedAt time.Time
	clean              bool
}

// New makes no request.
func New(scheduler kubeclient.Scheduler) (*Controller, error) {
	client, err := kubeclient.New(scheduler, 0)
	if err != nil {
		return nil, err
	}
	c := &Controller{client: client.CoreV1()}
	metrics.MarkedNodes.WithLabelValues().Set(0)
	publish(autoscaler.Set{})
	if config := scheduler.KubeConfig(); config != nil {
		names, namesErr := metadata.NewForConfig(config)
		objects, objectsErr := dynamic.NewForConfig(config)
		c.finder, c.dynamic, err = autoscaler.NewFinder(names), objects, errors.Join(namesErr, objectsErr)
	}
	return c, err
}

// Join adds a profile. All must have joined before Start is called.
func (c *Controller) Join(profile simulate.Cluster) {
	c.all = append(c.all, profile)
	if !profile.Args.Observe && profile.Args.ScaleUp.Autoscaler != args.None {
		c.enforcing = append(c.enforcing, profile)
	}
}

// Found may be called from any goroutine. It is empty on a standby, and where no profile has Auto.
func (c *Controller) Found() autoscaler.Set {
	if found := c.found.Load(); found != nil {
		return *found
	}
	return autoscaler.Set{}
}

// Start is for the leader. Only its first call does anything. Marks need the dry runs of plugin.Attach.
func (c *Controller) Start(ctx context.Context, attached bool) {
	if c.started.Swap(true) {
		return
	}
	if attached && len(c.enforcing) > 0 {
		c.marks = mark.New(c.enforcing, c.client.Nodes())
	}
	pause := min(max(c.all[0].Args.Usage.Interval, shortestPause), longestPause)
	go func() {
		for {
			held, err := c.runOnce(ctx, pause)
			if err != nil && ctx.Err() == nil && time.Since(c.failedAt) > repeatErrorAfter {
				c.failedAt = time.Now()
				klog.FromContext(ctx).Error(err, "Cannot tell the autoscaler which nodes to keep")
			}
			select {
			case <-ctx.Done():
				return
			case <-time.After(max(pause, placingShare*held)):
			}
		}
	}()
}

// runOnce returns for how long it kept pods from being placed.
func (c *Controller) runOnce(ctx context.Context, pause time.Duration) (time.Duration, error) {
	if err := c.look(ctx, pause); err != nil {
		return 0, err
	}
	present := c.present()
	publish(present)
	c.followDrift(ctx, present.Karpenter && c.marks != nil)
	if present == (autoscaler.Set{}) {
		return 0, c.cleanOnce(ctx)
	}
	if c.clean = false; c.marks == nil {
		return 0, nil
	}
	decision, err := c.marks.Decide(ctx, mark.Autoscalers{Set: present, Drifted: c.drift.Nodes()})
	if err != nil {
		return 0, err
	}
	nodes, _ := c.all[0].Listers.Nodes.List(labels.Everything()) // a lister cannot fail
	return decision.Held, c.marks.Apply(ctx, nodes, decision)
}

// look fails only if no look has yet succeeded. A new leader must not conclude from an error that there is no autoscaler.
func (c *Controller) look(ctx context.Context, pause time.Duration) error {
	auto := func(p simulate.Cluster) bool { return p.Args.ScaleUp.Autoscaler == args.Auto }
	if c.finder == nil || !slices.ContainsFunc(c.enforcing, auto) || time.Since(c.lookedAt) < pausesPerLook*pause {
		return nil
	}
	found, err := c.finder.Look(ctx, time.Now())
	if err != nil && c.found.Load() == nil && found == (autoscaler.Set{}) {
		return err
	}
	if c.lookedAt = time.Now(); found != c.Found() {
		klog.FromContext(ctx).Info("The cluster's autoscalers have changed", "clusterAutoscaler", found.ClusterAutoscaler, "karpenter", found.Karpenter)
	}
	c.found.Store(&found)
	for _, p := range c.enforcing {
		if auto(p) {
			p.Nodes.GuardNewNodes(found.Buyer() != args.None && p.Args.Usage.Source != args.None)
		}
	}
	return nil
}

// present is the autoscalers that some profile deals with.
func (c *Controller) present() (all autoscaler.Set) {
	for _, p := range c.enforcing {
		its := c.Found().Resolve(p.Args.ScaleUp.Autoscaler)
		all.ClusterAutoscaler, all.Karpenter = all.ClusterAutoscaler || its.ClusterAutoscaler, all.Karpenter || its.Karpenter
	}
	return all
}

func (c *Controller) followDrift(ctx context.Context, wanted bool) {
	if wanted && c.drift == nil && c.dynamic != nil {
		c.drift = autoscaler.WatchDrift(ctx, c.dynamic)
	} else if !wanted && c.drift != nil {
		c.drift.Stop()
		c.drift = nil
	}
}

// cleanOnce does not go on cleaning, so that it cannot fight a second scheduler that does have an autoscaler.
func (c *Controller) cleanOnce(ctx context.Context) error {
	if c.clean {
		return nil
	}
	metrics.MarkedNodes.WithLabelValues().Set(0)
	first := c.all[0]
	nodes, _ := first.Listers.Nodes.List(labels.Everything())
	pods, _ := first.Listers.Pods.List(labels.Everything()) // the scheduler's pods have no index by namespace
	pods = slices.DeleteFunc(pods, func(pod *v1.Pod) bool { return pod.Namespace != first.Args.ScaleUp.Namespace })
	err := takeBack(ctx, c.client, nodes, pods)
	c.clean = err == nil
	return err
}

func publish(present autoscaler.Set) {
	for name, on := range map[string]bool{args.ClusterAutoscaler: present.ClusterAutoscaler, args.Karpenter: present.Karpenter} {
		metrics.Autoscalers.WithLabelValues(name).Set(float64(cshim.FlagOf(on)))
	}
}
