package resize

import (
	"context"
	"math"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/sizing"
	"plimsoll.dev/plimsoll/internal/upstream"
)

// Nodes says where there is room for a rise.
type Nodes interface {
	// AnyFits is a first check of a Pending pod, by requests and labels. It spares most pods an attempt that must fail.
	AnyFits(ctx context.Context, pod *v1.Pod) bool
	// Book tells grow what is free on a running pod's node, and keeps what that returns from other pods.
	// release takes the resized pod, or nil if there is none.
	Book(ctx context.Context, pod *v1.Pod, grow func(room cshim.Amounts) cshim.Amounts) (release func(resized *v1.Pod), err error)
}

// SchedulerNodes reads the scheduler's own cache, which has the pods that are about to be bound.
type SchedulerNodes struct {
	Framework *upstream.Framework
	Loop      *upstream.Loop
	Rooms     *upstream.Rooms
}

// AnyFits implements Nodes.
func (s SchedulerNodes) AnyFits(ctx context.Context, pod *v1.Pod) (fits bool) {
	asked, affinity := requestsOf(pod), nodeaffinity.GetRequiredNodeAffinity(pod)
	_ = s.Loop.BetweenCycles(ctx, s.Framework, func(nodes []fwk.NodeInfo) error { // on an error the pod does without its rise
		fits = slices.ContainsFunc(nodes, func(info fwk.NodeInfo) bool {
			room := freeOn(info)
			if asked[cshim.Memory] > room[cshim.Memory] || asked[cshim.CPU] > room[cshim.CPU] || info.Node().Spec.Unschedulable {
				return false
			}
			matches, _ := affinity.Match(info.Node())
			return matches
		})
		return nil
	})
	return fits
}

// Book implements Nodes. Without it a new pod could be given the same room, and the kubelet would turn that pod away.
func (s SchedulerNodes) Book(ctx context.Context, pod *v1.Pod, grow func(cshim.Amounts) cshim.Amounts) (func(*v1.Pod), error) {
	logger := klog.FromContext(ctx)
	var kept *upstream.Room
	err := s.withNode(ctx, pod, func(info fwk.NodeInfo) error {
		room := freeOn(info)
		for _, nominated := range s.Framework.NominatedPodsForNode(pod.Spec.NodeName) {
			for r, asked := range requestsOf(nominated.GetPod()) {
				room[r] -= asked
			}
		}
		growth := grow(room)
		if growth[cshim.Memory] <= 0 && growth[cshim.CPU] <= 0 {
			return nil
		}
		kept = &upstream.Room{Placeholder: placeholder(pod, growth), IsFor: func(*v1.Pod) bool { return false }}
		return s.Rooms.Keep(logger, kept)
	})
	return func(resized *v1.Pod) {
		if kept == nil {
			return
		}
		if resized != nil {
			s.awaitCounted(ctx, resized)
		}
		s.Rooms.Free(logger, kept)
	}, err
}

// awaitCounted returns once the scheduler's cache has a pod's new requests, or no longer has the pod.
func (s SchedulerNodes) awaitCounted(ctx context.Context, resized *v1.Pod) {
	_ = wait.PollUntilContextCancel(ctx, 5*time.Millisecond, true, func(ctx context.Context) (counted bool, err error) {
		err = s.withNode(ctx, resized, func(info fwk.NodeInfo) error {
			counted = !slices.ContainsFunc(info.GetPods(), func(on fwk.PodInfo) bool {
				return on.GetPod().UID == resized.UID && !podinfo.SameRequests(on.GetPod(), resized)
			})
			return nil
		})
		return counted, err
	})
}

func (s SchedulerNodes) withNode(ctx context.Context, pod *v1.Pod, use func(fwk.NodeInfo) error) error {
	return s.Loop.BetweenCycles(ctx, s.Framework, func([]fwk.NodeInfo) error {
		info, err := s.Framework.SnapshotSharedLister().NodeInfos().Get(pod.Spec.NodeName)
		if err != nil {
			return err
		}
		return use(info)
	})
}

// placeholder has the highest priority, so that its room is lent to no pod.
func placeholder(pod *v1.Pod, growth cshim.Amounts) *v1.Pod {
	requests := v1.ResourceList{}
	for r := range cshim.Measured {
		requests[podinfo.MeasuredName(r)] = sizing.Quantity(r, max(growth[r], 0))
	}
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name + ".rise", UID: pod.UID + ".rise"},
		Spec: v1.PodSpec{
			NodeName: pod.Spec.NodeName, Priority: new(int32(math.MaxInt32)),
			Containers: []v1.Container{{Name: "rise", Resources: v1.ResourceRequirements{Requests: requests}}},
		},
	}
}

func requestsOf(pod *v1.Pod) cshim.Amounts {
	return podinfo.Measured((&framework.PodInfo{Pod: pod}).CalculateResource().Resource)
}

func freeOn(info fwk.NodeInfo) cshim.Amounts {
	room := podinfo.Measured(info.GetAllocatable())
	for r, requested := range podinfo.Measured(info.GetRequested()) {
		room[r] -= requested
	}
	return room
}
