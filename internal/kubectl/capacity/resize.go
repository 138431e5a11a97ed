package capacity

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/kubectl/moves"
	"plimsoll.dev/plimsoll/internal/kubectl/trial"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/sizing"
)

// resizes counts the groups that have a request which resizing would raise, and those with one that it would lower.
func (in *inventory) resizes() (rises, falls int) {
	for _, g := range in.groups {
		if !moves.Adopts(in.world, g.pods[0].Pod) {
			continue
		}
		if slices.ContainsFunc(g.sum[:], func(sum sizing.Total) bool { return sum.Advised > sum.Request }) {
			rises++
		}
		if slices.ContainsFunc(g.sum[:], func(sum sizing.Total) bool { return sum.Advised < sum.Request }) {
			falls++
		}
	}
	return rises, falls
}

// resized returns a copy of a world in which every pod of Plimsoll's has been resized as the controller would do it.
func (in *inventory) resized(world *trial.World) *trial.World {
	world = world.Copy()
	size := func(pod *v1.Pod, room cshim.Amounts) (sized *v1.Pod, lacksRoom bool) {
		if p := in.byUID[pod.UID]; p == nil || p.group == nil || !world.Setup.Has(pod.Spec.SchedulerName) {
			return pod, false
		}
		plan, err := in.sizer.Plan(pod, cshim.ResizeOn, sizing.Bounds{Room: room, AtOnce: true})
		if err != nil || plan.Changes == 0 {
			return pod, err == nil && plan.LacksRoom.On()
		}
		return plan.Pod(), plan.LacksRoom.On()
	}
	world.Sized = func(replacement *v1.Pod) *v1.Pod {
		sized, _ := size(replacement, sizing.Unbounded.Room)
		return sized
	}

	// The falls come first, since they make the room for the rises.
	free := map[string]cshim.Amounts{}
	for _, node := range world.Nodes {
		free[node.Name] = podinfo.Listed(node.Status.Allocatable)
	}
	book := func(pod *v1.Pod, sign int64) {
		if room, bound := free[pod.Spec.NodeName]; bound {
			for r, request := range workload.Requests(pod) {
				room[r] -= sign * request
			}
			free[pod.Spec.NodeName] = room
		}
	}
	var rising []int
	for i, pod := range world.Pods {
		var lacksRoom bool
		if world.Pods[i], lacksRoom = size(pod, cshim.Amounts{}); lacksRoom {
			rising = append(rising, i)
		}
		book(world.Pods[i], 1)
	}
	for _, i := range rising {
		pod := world.Pods[i]
		world.Pods[i], _ = size(pod, free[pod.Spec.NodeName])
		book(pod, -1)
		book(world.Pods[i], 1)
	}
	return world
}
