package capacity

import (
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/kubectl/moves"
	"plimsoll.dev/plimsoll/internal/kubectl/setup"
	"plimsoll.dev/plimsoll/internal/kubectl/trial"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/usage"
)

// start is the world that the planner is first given, and the profiles that have pods there. The pods
// that are leaving have left, and the default scheduler's pods are Plimsoll's.
func (in *inventory) start() (*trial.World, []*setup.Profile) {
	world := withOwnFigures(in.world)
	moves.AssumeReadiness(world)
	in.world.Merge(world)
	world.Pods = slices.DeleteFunc(world.Pods, func(pod *v1.Pod) bool {
		p := in.byUID[pod.UID]
		if p == nil && pod.DeletionTimestamp != nil {
			addToNode(world, pod.Spec.NodeName, world.Usage.Pod(pod), -1)
		}
		return p == nil
	})
	if !in.measured {
		in.assumeFigures(world)
	}
	return world, moves.Adopt(world)
}

// assumeFigures has each pod use the memory that it requests. The planner moves nothing without figures.
// A node needs only a token one, since it counts at no less than the sum of its pods.
func (in *inventory) assumeFigures(world *trial.World) {
	world.FiguresAssumed, world.History = true, nil
	clear(world.Usage.Nodes)
	for _, node := range world.Nodes {
		world.Usage.Nodes[node.Name] = usage.Figure{MemoryBytes: 1, AtMillis: world.TakenAt.UnixMilli()}
	}
	for i, pod := range world.Pods {
		if pod.Spec.NodeName != "" {
			world.Pods[i] = settle(world, pod, in.byUID[pod.UID].Estimate)
		}
	}
}

// withOwnFigures returns a copy of a world whose sample may be changed.
func withOwnFigures(world *trial.World) *trial.World {
	sample := &usage.Sample{Nodes: map[string]usage.Figure{}, Pods: map[types.NamespacedName]usage.Figure{}}
	if world.Usage != nil {
		maps.Copy(sample.Nodes, world.Usage.Nodes)
		maps.Copy(sample.Pods, world.Usage.Pods)
	}
	world = world.Copy()
	world.Usage = sample
	return world
}

// settle returns a bound pod as if it had long run, and adds what it then uses to the world's figures.
func settle(world *trial.World, bound *v1.Pod, use cshim.Amounts) *v1.Pod {
	pod, since := new(*bound), metav1.NewTime(world.TakenAt.Add(-24*time.Hour))
	pod.Status = v1.PodStatus{Phase: v1.PodRunning, StartTime: &since, Conditions: bound.Status.Conditions}
	for container := range podinfo.Lasting(pod) {
		running := v1.ContainerState{Running: &v1.ContainerStateRunning{StartedAt: since}}
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, v1.ContainerStatus{Name: container.Name, State: running})
	}
	figure := usage.Figure{MemoryBytes: use[cshim.Memory], CPUMillis: use[cshim.CPU], AtMillis: world.TakenAt.UnixMilli()}
	if world.FiguresAssumed {
		figure.CPUMillis = 1 // so that CPU counts by its requests alone, and warms no node
	} else {
		addToNode(world, pod.Spec.NodeName, figure, 1)
	}
	world.Usage.Pods[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}] = figure
	return pod
}

func addToNode(world *trial.World, name string, pod usage.Figure, sign int64) {
	if node := world.Node(name); node != nil {
		moves.Shift(world, node, cshim.Amounts{cshim.Memory: pod.MemoryBytes, cshim.CPU: pod.CPUMillis}, sign)
	}
}
