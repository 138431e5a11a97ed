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
	From        string // the node that the pod is to relieve

	lent  bool    // out of the cache for one cycle
	taker *v1.Pod // once it has come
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

// Free gives up a room if its pod has not come, and wakes the pods that it kept out.
func (r *Rooms) Free(logger klog.Logger, room *Room) {
	r.mutex.Lock()
	dropped := r.drop(logger, room)
	r.mutex.Unlock()
	if dropped {
		r.queue.MoveAllToActiveOrBackoffQueue(logger, framework.EventAssignedPodDelete, room.Placeholder, nil, nil)
	}
}

func (r *Rooms) drop(logger klog.Logger, room *Room) (dropped bool) {
	i := slices.Index(r.kept, room)
	if i >= 0 {
		r.kept = slices.Delete(r.kept, i, i+1)
		room.logFailure(logger, r.cache.ForgetPod(logger, room.Placeholder))
	}
	return i >= 0
}

// Sources lists the From of each room whose pod has not come.
func (r *Rooms) Sources() (nodes []string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, room := range r.kept {
		nodes = append(nodes, room.From)
	}
	return nodes
}

// Taker returns the pod that a room was given to, or nil.
func (r *Rooms) Taker(room *Room) *v1.Pod {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return room.taker
}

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
		if i := slices.IndexFunc(r.kept, func(room *Room) bool { return room.IsFor(pod) }); i >= 0 {
			room, nominated := r.kept[i], pod.DeepCopy()
			room.taker, nominated.Status.NominatedNodeName = pod, room.Placeholder.Spec.NodeName
			queued.PodInfo, _ = framework.NewPodInfo(nominated) // the queue has read the same terms
			r.drop(logger, room)
		}
		for _, room := range r.kept {
			if !room.lent && corehelpers.PodPriority(pod) > corehelpers.PodPriority(room.Placeholder) {
				room.lent = true
				room.logFailure(logger, r.cache.ForgetPod(logger, room.Placeholder))
			}
		}
		return true
	})
}

// takeBack follows the cycle of a pod of higher priority.
func (r *Rooms) takeBack(logger klog.Logger) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, room := range r.kept {
		if room.lent {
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
