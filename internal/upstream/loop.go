package upstream

import (
	"context"

	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// PluginsOf finds the plugin of a type in each profile. A profile lists its plugins only by name,
// but it hands out those that register events.
func PluginsOf[P fwk.EnqueueExtensions](sched *scheduler.Scheduler) (plugins []P) {
	for _, profile := range sched.Profiles {
		for _, extension := range profile.EnqueueExtensions() {
			if plugin, ok := extension.(P); ok {
				plugins = append(plugins, plugin)
			}
		}
	}
	return plugins
}

// Loop lets other goroutines use the scheduler's snapshot while it waits for a pod.
type Loop struct {
	cache cache.Cache
	idle  chan struct{} // has a value while no cycle runs
}

// JoinLoop must be called before the scheduler runs. The framework has no hook for leadership, but
// only the leader asks its queue for pods, so leading is called each time that it does.
func JoinLoop(sched *scheduler.Scheduler, leading func()) *Loop {
	loop := &Loop{cache: sched.Cache, idle: make(chan struct{}, 1)}
	next := sched.NextEntity
	sched.NextEntity = func(logger klog.Logger) (framework.QueuedEntityInfo, error) {
		leading()
		loop.idle <- struct{}{}
		defer func() { <-loop.idle }()
		return next(logger)
	}
	return loop
}

// BetweenCycles brings a profile's snapshot up to date and calls run. No pod is placed meanwhile.
func (l *Loop) BetweenCycles(ctx context.Context, f *Framework, run func(nodes []fwk.NodeInfo) error) error {
	snapshot, err := f.snapshot()
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-l.idle:
	}
	defer func() { l.idle <- struct{}{} }()
	if err := l.cache.UpdateSnapshot(klog.FromContext(ctx), snapshot); err != nil {
		return err
	}
	nodes, err := snapshot.NodeInfos().List()
	if err != nil {
		return err
	}
	return run(nodes)
}
