package promise

// The kubelet: it starts containers, backs off from those that die, and evicts when memory runs out.

import (
	"cmp"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
)

// process is the state of a pod's main container. A sidecar starts with it, and never dies.
type process struct {
	running                         bool
	startsAt, firstStart, startedAt time.Duration
	tookOver                        time.Duration // when it took the ordinal of a pod that was scaled away
	backOff                         time.Duration
	restarts                        int32
	lastEnd                         *v1.ContainerStateTerminated
	main, sidecar                   amounts // what they use
}

func (p *pod) use() amounts     { return p.main.plus(p.sidecar) }
func (p *pod) request() amounts { return p.of.main.request.plus(p.of.sidecar.request) }

func (w *world) runKubelet(n *node) {
	for _, p := range n.pods {
		w.runPod(p)
	}
	n.use = amounts{}
	for _, p := range n.pods {
		n.use, p.of.most = n.use.plus(p.use()), p.of.most.atLeast(p.use())
	}
	for n.use.memory > n.allocatable.memory {
		// No pod has a priority, so the first to go is the one that is furthest over its request.
		victim := slices.MaxFunc(filter(n.pods, func(p *pod) bool { return p.of.kind != daemonSet }), func(a, b *pod) int {
			return cmp.Compare(a.use().memory-a.request().memory, b.use().memory-b.request().memory)
		})
		w.tell("%s, which uses %v, is EVICTED from %v", victim.object.Name, victim.use(), n)
		w.evicted[victim.of.app]++
		w.lose(victim)
		n.use, n.pressureUntil = n.use.minus(victim.use()), w.now+5*time.Minute
		w.publishNode(n)
	}
	if n.pressureUntil > 0 && w.now >= n.pressureUntil {
		n.pressureUntil = 0
		w.publishNode(n)
	}
}

func (w *world) runPod(p *pod) {
	if !isLive(p) && w.now >= p.goneAt {
		w.lose(p)
		return
	}
	if !p.running && isLive(p) && w.now >= p.startsAt {
		if p.lastEnd != nil {
			p.restarts++
		}
		p.running, p.startedAt, p.firstStart, p.sidecar = true, w.now, cmp.Or(p.firstStart, w.now), p.of.sidecar.use
		w.publish(p)
	}
	if !p.running {
		return
	}
	age, runsFor := w.now-p.startedAt, p.of.runsFor
	if p.of.has(leaks, p.ordinal, w.now) && p.tookOver > p.startedAt { // it has lost nothing before then
		age = min(age, w.now-p.tookOver+p.of.startsFor)
	}
	if p.of.has(hasLongTask, p.ordinal, p.created) {
		runsFor *= 6
	}
	p.main = p.of.use(p.ordinal, age, w.now)
	switch {
	case p.of.limit > 0 && p.main.memory > p.of.limit:
		w.kill(p, "OOMKilled", 137)
	case p.of.has(crashes, p.ordinal, w.now) && age >= 20*time.Second:
		w.kill(p, "Error", 1)
	case p.of.kind == cronJob && age >= runsFor:
		w.remove(p)
		w.completed(p.object)
	}
}

func (w *world) kill(p *pod, reason string, code int32) {
	if w.now-p.startedAt > 10*time.Minute || p.backOff == 0 {
		w.tell("%s dies: %s", p.object.Name, reason)
		p.backOff = 5 * time.Second
	}
	p.backOff = min(2*p.backOff, 5*time.Minute)
	p.running, p.main, p.startsAt = false, amounts{}, w.now+p.backOff
	p.lastEnd = &v1.ContainerStateTerminated{Reason: reason, ExitCode: code, StartedAt: w.clock(p.startedAt), FinishedAt: w.clock(w.now)}
	w.publish(p)
}

// publish writes the status of a bound pod.
func (w *world) publish(p *pod) {
	object := *p.object
	object.Spec.NodeName = p.node.name
	if !isLive(p) {
		object.DeletionTimestamp = new(w.clock(p.goneAt))
	}
	status := func(name string, running bool, since time.Duration, waitsFor string) v1.ContainerStatus {
		state := v1.ContainerState{Waiting: &v1.ContainerStateWaiting{Reason: waitsFor}}
		if running {
			state = v1.ContainerState{Running: &v1.ContainerStateRunning{StartedAt: w.clock(since)}}
		}
		return v1.ContainerStatus{Name: name, State: state, Ready: running, Started: &running}
	}
	phase, waitsFor, ready := v1.PodPending, "ContainerCreating", v1.ConditionFalse
	if p.firstStart > 0 {
		phase, waitsFor = v1.PodRunning, "CrashLoopBackOff"
	}
	if p.running {
		ready = v1.ConditionTrue
	}
	main := status("main", p.running, p.startedAt, waitsFor)
	main.RestartCount, main.LastTerminationState.Terminated = p.restarts, p.lastEnd
	object.Status = v1.PodStatus{Phase: phase, StartTime: new(w.clock(p.bound)), ContainerStatuses: []v1.ContainerStatus{main}, Conditions: []v1.PodCondition{
		{Type: v1.PodScheduled, Status: v1.ConditionTrue, LastTransitionTime: w.clock(p.bound)},
		{Type: v1.PodReady, Status: ready, LastTransitionTime: w.clock(w.now)},
	}}
	if len(object.Spec.Containers) > 1 {
		object.Status.ContainerStatuses = append(object.Status.ContainerStatuses, status("sidecar", p.firstStart > 0, p.firstStart, waitsFor))
	}
	p.object = &object
	w.show(p.object)
}
