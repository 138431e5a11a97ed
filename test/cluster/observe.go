package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// listAll returns all of a lister's objects, by name. A lister cannot fail.
func listAll[O metav1.Object](list func(labels.Selector) ([]O, error)) []O {
	objects, _ := list(labels.Everything())
	slices.SortFunc(objects, func(a, b O) int { return cmp.Compare(a.GetName(), b.GetName()) })
	return objects
}

// Nodes returns every node, by name. Like the pods below, they come from a cache: do not edit them.
func (p *ControlPlane) Nodes() []*v1.Node { return listAll(p.nodes.List) }

// Node returns a node, or nil.
func (p *ControlPlane) Node(name string) *v1.Node {
	node, _ := p.nodes.Get(name)
	return node
}

// AllPods returns the pods of every namespace, terminating and finished ones too.
func (p *ControlPlane) AllPods() []*v1.Pod { return listAll(p.pods.List) }

// Pod returns a pod, or nil.
func (c *Cluster) Pod(name string) *v1.Pod {
	pod, _ := c.pods.Pods(c.Namespace).Get(name)
	return pod
}

// Pods returns the pods with this `app` label that are neither terminating nor finished, by name.
func (c *Cluster) Pods(app string) []*v1.Pod {
	return slices.DeleteFunc(listAll(c.pods.Pods(c.Namespace).List), func(pod *v1.Pod) bool {
		return pod.Labels[AppLabel] != app || pod.DeletionTimestamp != nil || finished(pod)
	})
}

// IsBound tells whether a pod has a node.
func IsBound(pod *v1.Pod) bool { return pod.Spec.NodeName != "" }

// IsRunning tells whether a pod's kubelet has started it.
func IsRunning(pod *v1.Pod) bool { return pod.Status.Phase == v1.PodRunning }

// IsInitializing tells whether a pod is still running an init container.
func IsInitializing(pod *v1.Pod) bool {
	return pod.Status.Phase == v1.PodPending && slices.ContainsFunc(pod.Status.InitContainerStatuses,
		func(status v1.ContainerStatus) bool { return status.State.Running != nil })
}

// IsUnschedulable tells whether a scheduler has tried a pod, found no node, and said why.
func IsUnschedulable(pod *v1.Pod) bool { return WhyPending(pod) != "" }

// WhyPending returns the scheduler's message on an unschedulable pod, or "".
func WhyPending(pod *v1.Pod) string {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == v1.PodScheduled && condition.Reason == v1.PodReasonUnschedulable && !IsBound(pod) {
			return condition.Message
		}
	}
	return ""
}

// Seat returns the seat written on a pod, or 0.
func Seat(pod *v1.Pod) int {
	seat, _ := strconv.Atoi(pod.Annotations[SeatAnnotation])
	return seat
}

// FillSeats tells whether n pods hold the seats from 1 to n.
func FillSeats(pods []*v1.Pod) bool {
	held := map[int]bool{}
	for _, pod := range pods {
		if seat := Seat(pod); seat >= 1 && seat <= len(pods) {
			held[seat] = true
		}
	}
	return len(held) == len(pods)
}

// Count counts the items that pass a test.
func Count[I any](items []I, passes func(I) bool) (count int) {
	for _, item := range items {
		if passes(item) {
			count++
		}
	}
	return count
}

// Settle waits until an app has exactly this many pods, all running.
func (c *Cluster) Settle(app string, replicas int) {
	c.t.Helper()
	c.Eventually(fmt.Sprintf("%d running pods of %s", replicas, app), func() bool {
		pods := c.Pods(app)
		return len(pods) == replicas && Count(pods, IsRunning) == replicas
	})
}

// Decided waits until an app has exactly this many pods, each bound or found unschedulable, and
// returns the unschedulable ones.
func (c *Cluster) Decided(app string, replicas int) (pending []*v1.Pod) {
	c.t.Helper()
	c.Eventually(fmt.Sprintf("a verdict on %d pods of %s", replicas, app), func() bool {
		pods := c.Pods(app)
		total := len(pods)
		pending = slices.DeleteFunc(pods, IsBound)
		return total == replicas && Count(pending, IsUnschedulable) == len(pending)
	})
	return pending
}

// Counts are numbers of pods by node or by pool. A place with none has no entry.
type Counts map[string]int

// Placed counts an app's bound pods by node.
func (c *Cluster) Placed(app string) Counts { return c.PlacedBy(app, v1.LabelHostname) }

// PlacedBy counts an app's bound pods by the value of a label of their nodes.
func (c *Cluster) PlacedBy(app, label string) Counts {
	counts := Counts{}
	for _, pod := range c.Pods(app) {
		if node := c.Node(pod.Spec.NodeName); node != nil {
			counts[node.Labels[label]]++
		}
	}
	return counts
}

// Total is the number of pods.
func (c Counts) Total() (total int) {
	for _, count := range c {
		total += count
	}
	return total
}

// Expect fails the test, which goes on, unless the counts are these.
func (c Counts) Expect(t T, want Counts) {
	t.Helper()
	if !maps.Equal(c, want) {
		t.Errorf("placed %v, want %v", c, want)
	}
}

func (c Counts) String() string {
	var parts []string
	for _, place := range slices.Sorted(maps.Keys(c)) {
		parts = append(parts, fmt.Sprintf("%s=%d", place, c[place]))
	}
	return "[" + strings.Join(parts, " ") + "]"
}

// Events returns the namespace's events that have this reason.
func (c *Cluster) Events(reason string) []v1.Event {
	c.t.Helper()
	list, err := c.Client.CoreV1().Events(c.Namespace).List(c.Context(), metav1.ListOptions{FieldSelector: "reason=" + reason})
	c.Must(err)
	return list.Items
}

// AwaitEvent waits for an event with this reason, about an object whose name has this prefix.
func (c *Cluster) AwaitEvent(reason, namePrefix string) (found v1.Event) {
	c.t.Helper()
	c.Eventually(fmt.Sprintf("an event %s about %s*", reason, namePrefix), func() bool {
		return slices.ContainsFunc(c.Events(reason), func(event v1.Event) bool {
			found = event
			return strings.HasPrefix(event.InvolvedObject.Name, namePrefix)
		})
	})
	return found
}
