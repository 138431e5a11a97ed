// Package plugin registers Plimsoll with the kube-scheduler framework:
//
//	app.NewSchedulerCommand(app.WithPlugin(plugin.Name, plugin.New))
//
// Every framework hook is here, in the order in which a pod meets them: resize.go has the one before
// the queue, schedule.go those of the scheduling cycle, and bind.go those that follow the choice of a node.
package plugin

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"

	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/pending"
	"plimsoll.dev/plimsoll/internal/profile"
	"plimsoll.dev/plimsoll/internal/upstream"
)

// Name is the plugin's name in a scheduler profile.
const Name = args.PluginName

// plimsoll keeps nothing of any pod: that is in the pod's CycleState.
type plimsoll struct {
	*profile.Profile
	starting sync.Mutex // of a cycle, where there is no PreFilter to do it
}

var (
	_ fwk.PreEnqueuePlugin  = (*plimsoll)(nil)
	_ fwk.PreFilterPlugin   = (*plimsoll)(nil)
	_ fwk.FilterPlugin      = (*plimsoll)(nil)
	_ fwk.PostFilterPlugin  = (*plimsoll)(nil)
	_ fwk.PreScorePlugin    = (*plimsoll)(nil)
	_ fwk.ScorePlugin       = (*plimsoll)(nil)
	_ fwk.ReservePlugin     = (*plimsoll)(nil)
	_ fwk.PreBindPlugin     = (*plimsoll)(nil)
	_ fwk.PostBindPlugin    = (*plimsoll)(nil)
	_ fwk.EnqueueExtensions = (*plimsoll)(nil)
	_ upstream.PodFinder    = (*plimsoll)(nil)
)

// New is the plugin's factory. Its background work ends with the context.
func New(ctx context.Context, object runtime.Object, handle fwk.Handle) (fwk.Plugin, error) {
	parts, err := profile.New(ctx, object, handle)
	if err != nil {
		return nil, err
	}
	return &plimsoll{Profile: parts}, nil
}

// Attach tells the plugin as soon as this scheduler leads. Call it between app.Setup and app.Run.
// Without it, the plugin learns so from the first pod, repairs nothing until then, never moves or resizes a pod,
// gives away the room of a binding whose reply was lost, and is slower.
func Attach(sched *scheduler.Scheduler) {
	plugins := upstream.PluginsOf[*plimsoll](sched)
	loop := upstream.JoinLoop(sched, func() {
		for _, p := range plugins {
			p.Lead()
		}
	})
	upstream.JoinCycles(sched, Name)
	upstream.JoinBindings(sched, Name)
	rooms := upstream.JoinRooms(sched)
	for _, p := range plugins {
		p.Loop, p.Rooms = loop, rooms
	}
}

// Name implements fwk.Plugin.
func (*plimsoll) Name() string { return Name }

// EventsToRegister names the changes to objects that can free a held pod.
func (*plimsoll) EventsToRegister(context.Context) ([]fwk.ClusterEventWithHint, error) {
	return pending.Events(), nil
}
