package upstream

import (
	"slices"
	"sync"

	v1 "k8s.io/api/core/v1"
	corehelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/backend/queue"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
)

// Rooms keeps room on nodes for pods that do not exist yet, for all the profiles of a scheduler.
//
// A placeholder is assumed in the scheduler's cache, so that every filter counts it. It exists nowhere
// else. As with a nominated pod, one of higher priority may take its place, and so it is never a
// victim of preemption.
type Rooms struct {
	cache cache.Cache
	queue queue.SchedulingQueue

	mutex sync.Mutex
	kept  []*Room
}

// Room is for one pod.
type Room struct {
	Placeholder *v1.Pod // bound to the node, and with a UID of its own
	IsFor       func(*v1.Pod) bool
	Moved       *v1.Pod // the pod that is being replaced; nil for the room of a resize
	Size        cshim.Inherited

	lent  bool    // out of the cache: for one cycle, or because its pod is there
	taker *v1.Pod // the last pod that it was given to
}

// JoinRooms must be called before the scheduler runs, and after JoinLoop, so that no work between
// two cycles meets a room that has been lent.
func JoinRooms(sched *scheduler.Scheduler) *Rooms {
	r, next := &Rooms{cache: sched.Cache, queue: sched.SchedulingQueue}, sched.NextEntity
	sched.NextEntity = func(logger klog.Logger) (framework.QueuedEntityInfo, error) {
		r.takeBack(logger)
		entity, err := next(logger)
		if entity != nil {
			r.giveWay(logger, entity)
		}
		return entity, err
	}
	return r
}

// Keep takes the room.
func (r *Rooms) Keep(logger klog.Logger, room *Room) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	err := r.cache.AssumePod(logger, room.Placeholder)
	if err == nil {
		r.kept = append(r.kept, room)
	}
	return err
}

// Free gives up a room, and wakes the pods that it kept out. Its own pod may have gone to another node.
func (r *Rooms) Free(logger klog.Logger, room *Room) {
	r.mutex.Lock()
	i := slices.Index(r.kept, room)
	if i >= 0 {
		r.kept = slices.Delete(r.kept, i, i+1)
		r.lend(logger, room)
	}
	r.mutex.Unlock()
	if i >= 0 {
		r.queue.MoveAllToActiveOrBackoffQueue(logger, framework.EventAssignedPodDelete, room.Placeholder, nil, nil)
	}
}

// OfMoves lists the rooms of moves, whether or not their pods have come. A nil Rooms has none.
func (r *Rooms) OfMoves() []*Room {
	if r == nil {
		return nil
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.DeleteFunc(slices.Clone(r.kept), func(room *Room) bool { return room.Moved == nil })
}

// Of returns the room that a pod was given, or nil.
func (r *Rooms) Of(pod *v1.Pod) *Room {
	if r == nil || pod.Status.NominatedNodeName == "" {
		return nil
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if i := slices.IndexFunc(r.kept, func(room *Room) bool { return room.isTakenBy(pod) }); i >= 0 {
		return r.kept[i]
	}
	return nil
}

func (room *Room) isTakenBy(pod *v1.Pod) bool { return room.taker != nil && room.taker.UID == pod.UID }

// giveWay sees what the scheduler has taken from its queue, before it updates its snapshot. A pod
// that has a room gets it, and is nominated to that node: in memory, and for this attempt only.
func (r *Rooms) giveWay(logger klog.Logger, entity framework.QueuedEntityInfo) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if len(r.kept) == 0 {
		return
	}
	entity.ForEachPodInfo(func(queued *framework.QueuedPodInfo) bool {
		pod := queued.Pod
		if pod == nil {
			return true
		}
		if i := slices.IndexFunc(r.kept, func(room *Room) bool { return room.IsFor(pod) && !r.isFilled(room) }); i >= 0 {
			room, nominated := r.kept[i], pod.DeepCopy()
			room.taker, nominated.Status.NominatedNodeName = pod, room.Placeholder.Spec.NodeName
			queued.PodInfo, _ = framework.NewPodInfo(nominated) // the queue has read the same terms
			r.lend(logger, room)
		}
		for _, room := range r.kept {
			if corehelpers.PodPriority(pod) > corehelpers.PodPriority(room.Placeholder) {
				r.lend(logger, room)
			}
		}
		return true
	})
}

func (r *Rooms) lend(logger klog.Logger, room *Room) {
	if !room.lent {
		room.lent = true
		room.logFailure(logger, r.cache.ForgetPod(logger, room.Placeholder))
	}
}

// isFilled says whether the room's pod is on a node, or on its way to one. That may be another node.
func (r *Rooms) isFilled(room *Room) bool {
	if room.taker == nil {
		return false
	}
	_, err := r.cache.GetPod(room.taker)
	return err == nil
}

// takeBack follows each cycle. A room's own pod may have found no node, or its binding may have failed.
func (r *Rooms) takeBack(logger klog.Logger) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, room := range r.kept {
		if room.lent && !r.isFilled(room) {
			room.lent = false
			room.logFailure(logger, r.cache.AssumePod(logger, room.Placeholder))
		}
	}
}

func (room *Room) logFailure(logger klog.Logger, err error) {
	if err != nil {
		logger.Error(err, "Cannot keep or free a pod's room", "pod", klog.KObj(room.Placeholder))
	}
}
