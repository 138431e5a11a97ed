package promise

// The controllers, as far as they decide which pods exist.

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"plimsoll.dev/plimsoll/test/fixture"
)

func (w *world) scale(a *app, replicas int) {
	w.tell("%v is scaled to %d", a, replicas)
	w.workloads[slices.Index(w.apps, a)].wanted = replicas
}

func (w *world) rollOut(a *app) {
	w.tell("%s is rolled out", a.name)
	w.workloads[slices.Index(w.apps, a)].revision++
}

func (w *world) runControllers() {
	for _, of := range w.workloads {
		switch {
		case of.wanted == 0:
		case of.kind == deployment:
			w.syncDeployment(of)
		case of.kind == statefulSet:
			w.syncStatefulSet(of)
		case of.kind == cronJob && w.now >= of.nextRun:
			of.nextRun, of.revision = w.now+of.every, int(w.clock(w.now).Unix()/60)
			for task := range of.wanted {
				w.create(of, task, of.revision)
			}
		}
	}
}

func isLive(p *pod) bool  { return p.goneAt == 0 }
func isReady(p *pod) bool { return p.running && isLive(p) }

func (of *workload) current() []*pod {
	return filter(of.pods, func(p *pod) bool { return isLive(p) && p.revision == of.revision })
}

func freeOrdinal(pods []*pod) (ordinal int) {
	for slices.ContainsFunc(pods, func(p *pod) bool { return p.ordinal == ordinal }) {
		ordinal++
	}
	return ordinal
}

// syncDeployment has the default maxSurge and maxUnavailable, 25% each.
func (w *world) syncDeployment(of *workload) {
	current := of.current()
	if len(current) == of.wanted && len(of.pods) == of.wanted {
		return
	}
	old := filter(of.pods, func(p *pod) bool { return isLive(p) && p.revision != of.revision })
	for len(current) < of.wanted && len(current)+len(old) < of.wanted+(of.wanted+3)/4 {
		current = append(current, w.create(of, freeOrdinal(current), of.revision))
	}
	spare := len(old) + len(filter(current, isReady)) - (of.wanted - of.wanted/4)
	for _, p := range deletionOrder(old, deletionCost)[:max(0, min(spare, len(old)))] {
		w.delete(p)
	}
	if surplus := len(current) - of.wanted; surplus > 0 {
		order := deletionOrder(current, deletionCost)
		w.judgeScaleDown(order[:surplus], order[surplus:])
		for _, p := range order[:surplus] {
			w.delete(p)
		}
		// Whichever pods the scheduler's choices have spared, they go on to use the same.
		for _, p := range order[surplus:] {
			if p.ordinal >= of.wanted {
				p.ordinal, p.tookOver = freeOrdinal(order[surplus:]), w.now
			}
		}
	}
}

func deletionCost(p *pod) int {
	cost, _ := strconv.Atoi(p.object.Annotations[v1.PodDeletionCost]) // none is 0
	return cost
}

// deletionOrder is the ReplicaSet controller's: unbound, not ready, cheaper, on a more crowded node, newer.
func deletionOrder(pods []*pod, cost func(*pod) int) []*pod {
	progress := func(p *pod) int {
		if p.node == nil {
			return 0
		} else if !p.running {
			return 1
		}
		return 2
	}
	crowd := func(p *pod) int {
		return len(filter(p.of.pods, func(q *pod) bool { return isLive(q) && q.node == p.node }))
	}
	return slices.SortedFunc(slices.Values(pods), func(a, b *pod) int {
		return cmp.Or(progress(a)-progress(b), cost(a)-cost(b), crowd(b)-crowd(a), cmp.Compare(b.startedAt, a.startedAt), cmp.Compare(b.object.UID, a.object.UID))
	})
}

// syncStatefulSet makes pods in parallel, and updates them one at a time from the highest ordinal.
func (w *world) syncStatefulSet(of *workload) {
	for ordinal := freeOrdinal(of.pods); ordinal < of.wanted; ordinal = freeOrdinal(of.pods) {
		w.create(of, ordinal, of.revision)
	}
	var next *pod
	for _, p := range of.pods {
		if p.ordinal >= of.wanted {
			w.delete(p)
		} else if p.revision != of.revision && (next == nil || p.ordinal > next.ordinal) {
			next = p
		}
	}
	if next != nil && len(filter(of.pods, isReady)) == len(of.pods) {
		w.delete(next)
	}
}

// create also shows the scheduler the pod's controller, from which the default spread takes its selector.
func (w *world) create(of *workload, ordinal, revision int) *pod {
	w.made++
	hash := fmt.Sprint("r", revision)
	object := fixture.Pod(fmt.Sprintf("%s-%s-%d", of.name, hash, w.made), fixture.Label("app", of.name), fixture.Requests(of.main.request.cpu, of.main.request.memory))
	object.UID, object.CreationTimestamp, object.Status.Phase = types.UID(fmt.Sprintf("%06d", w.made)), w.clock(w.now), v1.PodPending
	object.Spec.Containers[0].Image, object.Spec.Containers[0].Resources.Limits = of.name+":"+hash, fixture.Amounts(0, of.limit)
	if request := of.sidecar.request; request.memory > 0 {
		resources := v1.ResourceRequirements{Requests: fixture.Amounts(request.cpu, request.memory)}
		object.Spec.Containers = append(object.Spec.Containers, v1.Container{Name: "sidecar", Image: "proxy", Resources: resources})
	}
	if of.byStock || of.kind == daemonSet {
		object.Spec.SchedulerName = v1.DefaultSchedulerName
	}
	switch of.kind {
	case deployment:
		fixture.Of(of.name, hash)(object)
		meta := metav1.ObjectMeta{Namespace: object.Namespace, Name: of.name + "-" + hash}
		w.show(&appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Selector: &metav1.LabelSelector{MatchLabels: object.Labels}}})
	case statefulSet:
		object.Name = fmt.Sprint(of.name, "-", ordinal)
		object.Labels[appsv1.ControllerRevisionHashLabelKey], object.Labels[appsv1.PodIndexLabel] = hash, strconv.Itoa(ordinal)
		fixture.Owner(statefulSet, of.name)(object)
		meta := metav1.ObjectMeta{Namespace: object.Namespace, Name: of.name}
		w.show(&appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{Selector: fixture.Selects(of.name)}})
	case cronJob: // its runs share an image
		object.Spec.Containers[0].Image, object.Spec.RestartPolicy = of.name, v1.RestartPolicyOnFailure
		fixture.Owner("Job", fmt.Sprint(of.name, "-", revision))(object)
	case daemonSet:
		fixture.Owner(daemonSet, of.name)(object)
	}
	switch of.rule {
	case avoidsItself:
		fixture.Avoids(100, fixture.Beside(of.name, fixture.Host))(object)
	case spreadsByZone:
		fixture.Spreads(of.name, fixture.Zone, v1.ScheduleAnyway)(object)
		object.Spec.TopologySpreadConstraints[0].LabelSelector.MatchLabels[appsv1.DefaultDeploymentUniqueLabelKey] = hash
	case splits:
		fixture.Note("split", "spot=80%")(object)
	}
	p := &pod{of: of, object: object, ordinal: ordinal, revision: revision, created: w.now, roomSince: map[*node]time.Duration{}}
	of.pods, w.queue = append(of.pods, p), append(w.queue, p)
	w.show(object)
	return p
}

// lose is for a pod that was stopped before its end. A Job runs such a task again.
func (w *world) lose(p *pod) {
	w.remove(p)
	if p.of.kind == cronJob {
		w.create(p.of, p.ordinal, p.revision)
	}
}
