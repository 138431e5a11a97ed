package capacity

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/controller/move"
	"plimsoll.dev/plimsoll/internal/cycle"
	"plimsoll.dev/plimsoll/internal/kubectl/moves"
	"plimsoll.dev/plimsoll/internal/kubectl/trial"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// canBePlaced says whether a pod is Pending, and waits for nothing but a node.
func (in *inventory) canBePlaced(pod *v1.Pod) bool {
	return pod.Spec.NodeName == "" && len(pod.Spec.SchedulingGates) == 0 && !podinfo.OnEveryNode(pod) &&
		moves.Adopts(in.world, pod) && len(pod.Spec.ResourceClaims) == 0 && !in.hasUnreadClaims(pod)
}

func (in *inventory) hasUnreadClaims(pod *v1.Pod) bool {
	return hasClaims(pod) && in.world.Lacks("persistentvolumeclaims", "persistentvolumes")
}

func hasClaims(pod *v1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(v v1.Volume) bool { return v.PersistentVolumeClaim != nil || v.Ephemeral != nil })
}

// placePending returns a world in which the Pending pods run. Those that find no node are offered a new
// copy of every node, again and again for as long as any takes one.
func (f *forecast) placePending(ctx context.Context, world *trial.World) (*trial.World, error) {
	for _, profile := range f.profiles {
		waits := func(pod *v1.Pod) bool { return pod.Spec.SchedulerName == profile.SchedulerName && f.canBePlaced(pod) }
		for withCopies := false; slices.ContainsFunc(world.Pods, waits); withCopies = true {
			world = withOwnFigures(world)
			unused := sets.New[string]()
			if withCopies {
				unused = f.addCopies(world)
			}
			used, err := f.place(ctx, world, profile.SchedulerName, waits)
			if err != nil {
				return nil, err
			}
			unused.Delete(used...)
			world.Nodes = slices.DeleteFunc(slices.Clone(world.Nodes), func(node *v1.Node) bool { return unused.Has(node.Name) })
			world.Pods = slices.DeleteFunc(world.Pods, func(pod *v1.Pod) bool { return unused.Has(pod.Spec.NodeName) })
			if withCopies && len(used) == 0 {
				break
			}
		}
	}
	return world, nil
}

// place runs a scheduling cycle for each pod that waits, and returns the nodes that they went to.
func (f *forecast) place(ctx context.Context, world *trial.World, profile string, waits func(*v1.Pod) bool) (used []string, err error) {
	ctx, stop := context.WithCancel(ctx) // which frees the scheduler
	defer stop()
	scheduler, err := world.Planning(ctx, profile, true)
	if err != nil {
		return nil, err
	}
	world.Usage = withOwnFigures(world).Usage // the scheduler goes on reading the other
	refused, started := sets.New[workload.ID](), map[workload.ID]int32{}
	for i, pod := range world.Pods {
		controller := workload.Controller(pod)
		if !waits(pod) || refused.Has(controller) {
			continue
		}
		pod = new(*pod)
		pod.CreationTimestamp = metav1.Unix(1, 0) // the clock stands still here, so its wait for a better node would never end
		decision, err := scheduler.Decide(ctx, pod)
		if err != nil {
			return nil, fmt.Errorf("pod %s/%s: %w", pod.Namespace, pod.Name, err)
		}
		use := workload.Requests(pod)
		if g := f.byUID[pod.UID].group; g != nil {
			use = cshim.Amounts{cshim.Memory: g.sum[cshim.Memory].Peak, cshim.CPU: g.sum[cshim.CPU].Peak}
		} else if c := cycle.Of(decision.State); c != nil {
			use = c.Demand.Estimate
		}
		switch bound, err := scheduler.Commit(ctx, decision); {
		case err != nil:
			return nil, err
		case bound != nil:
			world.Pods[i], used = settle(world, bound, use), append(used, decision.Node)
			world.Pods[i].Status.Conditions = []v1.PodCondition{{Type: v1.PodReady, Status: v1.ConditionTrue}}
			started[controller]++
		case controller.Kind == "replicaset" && !hasClaims(pod): // its other pods would hear the same
			refused.Insert(controller)
		}
	}
	countAsAvailable(world, started)
	return used, nil
}

// countAsAvailable tells the controllers of their new pods. No pod moves while its workload lacks a replica.
func countAsAvailable(world *trial.World, started map[workload.ID]int32) {
	world.Others = slices.Clone(world.Others)
	for i, object := range world.Others {
		of := func(kind string) int32 {
			return started[workload.ID{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName()}]
		}
		switch o := object.(type) {
		case *appsv1.ReplicaSet:
			o = new(*o)
			o.Status.AvailableReplicas, world.Others[i] = o.Status.AvailableReplicas+of("replicaset"), o
		case *appsv1.StatefulSet:
			o = new(*o)
			o.Status.AvailableReplicas, world.Others[i] = o.Status.AvailableReplicas+of(workload.StatefulSet), o
		case *v1.ReplicationController:
			o = new(*o)
			o.Status.AvailableReplicas, world.Others[i] = o.Status.AvailableReplicas+of("replicationcontroller"), o
		}
	}
}

// addCopies adds one for each worker, with the pods that every node has. No real node can have their names.
func (f *forecast) addCopies(world *trial.World) sets.Set[string] {
	copyOf, names := map[string]string{}, sets.New[string]()
	for _, original := range world.Nodes {
		like, figure := f.likeOf[original.Name], world.Usage.Node(original)
		if !podinfo.InServiceAt(original, world.TakenAt) || move.IsControlPlane(original) || f.measured && !like.measured() {
			continue
		}
		node := new(*original)
		node.Name, node.Annotations, node.Status.Addresses = fmt.Sprintf("%s+%d", like.Object.Name, len(f.likeOf)), nil, nil
		node.UID, node.Labels = types.UID(node.Name), labels.Merge(original.Labels, labels.Set{v1.LabelHostname: node.Name})
		world.Nodes, world.Usage.Nodes[node.Name] = append(slices.Clip(world.Nodes), node), figure
		f.likeOf[node.Name], copyOf[original.Name] = like, node.Name
		names.Insert(node.Name)
	}
	slices.SortFunc(world.Nodes, func(a, b *v1.Node) int { return cmp.Compare(a.Name, b.Name) })
	for _, original := range world.Pods {
		if node := copyOf[original.Spec.NodeName]; node == "" || !podinfo.OnEveryNode(original) {
			addToNode(world, node, world.Usage.Pod(original), -1)
		} else {
			pod := new(*original)
			pod.Name, pod.UID, pod.Spec.NodeName = pod.Name+"+"+node, pod.UID+types.UID("+"+node), node
			world.Pods, world.Usage.Pods[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}] = append(world.Pods, pod), world.Usage.Pod(original)
		}
	}
	slices.SortFunc(world.Pods, func(a, b *v1.Pod) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return names
}
