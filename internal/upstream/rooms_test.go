package upstream_test

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/backend/queue"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	schedmetrics "k8s.io/kubernetes/pkg/scheduler/metrics"

	"plimsoll.dev/plimsoll/internal/upstream"
	"plimsoll.dev/plimsoll/test/fixture"
)

func TestARoomIsKeptFromAllButItsPodAndHigherPriorities(t *testing.T) {
	schedmetrics.Register()
	logger, snapshot := klog.Background(), cache.NewEmptySnapshot()
	var next *framework.QueuedPodInfo
	sched := &scheduler.Scheduler{
		Cache: cache.New(t.Context(), nil, false, false), SchedulingQueue: queue.NewTestQueue(t.Context(), nil),
		NextEntity: func(klog.Logger) (framework.QueuedEntityInfo, error) { return next, nil },
	}
	rooms := upstream.JoinRooms(sched)
	sched.Cache.AddNode(logger, fixture.Node("b", 1, fixture.Gi, nil))
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	keep := func() *upstream.Room {
		room := &upstream.Room{Placeholder: fixture.Pod("room", fixture.On("b")), IsFor: func(pod *v1.Pod) bool { return pod.Name == "awaited" }}
		check(rooms.Keep(logger, room))
		return room
	}
	expect := func(pod *v1.Pod, wantKept bool, wantNominated string) {
		t.Helper()
		next = &framework.QueuedPodInfo{PodInfo: &framework.PodInfo{Pod: pod}}
		_, err := sched.NextEntity(logger)
		check(err)
		check(sched.Cache.UpdateSnapshot(logger, snapshot))
		node, err := snapshot.Get("b")
		check(err)
		kept, nominated := len(node.GetPods()) == 1, next.Pod.Status.NominatedNodeName
		if kept != wantKept || nominated != wantNominated || pod.Status.NominatedNodeName != "" {
			t.Errorf("%s: the room is kept: %t, and the pod is nominated to %q", pod.Name, kept, nominated)
		}
	}

	room := keep()
	if len(rooms.OfMoves()) > 0 {
		t.Error("a room with no moved pod is listed as a move's")
	}
	expect(fixture.Pod("stranger"), true, "")
	expect(fixture.Pod("urgent", func(pod *v1.Pod) { pod.Spec.Priority = new(int32(1)) }), false, "")
	expect(fixture.Pod("stranger"), true, "")
	expect(fixture.Pod("awaited"), false, "b")
	if rooms.Of(next.Pod) != room {
		t.Error("the room's pod is not known")
	}
	expect(fixture.Pod("stranger"), true, "") // that attempt found no node
	expect(fixture.Pod("awaited"), false, "b")
	bound := fixture.Pod("awaited", fixture.On("elsewhere"))
	check(sched.Cache.AssumePod(logger, bound))
	expect(fixture.Pod("stranger"), false, "")
	check(sched.Cache.ForgetPod(logger, bound)) // its binding failed
	expect(fixture.Pod("stranger"), true, "")
	rooms.Free(logger, room)
	rooms.Free(logger, keep())
	expect(fixture.Pod("awaited"), false, "")
}
