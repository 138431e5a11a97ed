package explain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// ending is the latest run of a container that did not end well.
type ending struct {
	*v1.ContainerStateTerminated
	pod       *v1.Pod
	container string
	restarts  int32
}

func endings(pod *v1.Pod) (found []ending) {
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated); ended != nil && (ended.Reason == podinfo.OOMKilled || ended.ExitCode != 0) {
			found = append(found, ending{ended, pod, status.Name, status.RestartCount})
		}
	}
	return found
}

// ran is negative if the kubelet gave no times.
func (k ending) ran() time.Duration {
	if k.StartedAt.Unix() <= 0 || k.FinishedAt.IsZero() {
		return -1
	}
	return k.FinishedAt.Sub(k.StartedAt.Time)
}

// tellEndings leaves out the containers that were merely stopped along with their pod.
func (e *explainer) tellEndings(pod *v1.Pod) {
	const sigkill = 128 + 9
	stopped := pod.DeletionTimestamp != nil || pod.Status.Reason != "" || disruption(pod) != nil
	for _, k := range endings(pod) {
		switch subject := "Its container " + k.container; {
		case k.Reason == podinfo.OOMKilled:
			e.tellOOMKill(subject, k)
		case stopped:
		case k.ExitCode == sigkill:
			e.say("Killed", "%s was killed%s The kubelet does not put that down to memory: a probe may have failed.", subject, e.circumstances(k))
		default:
			e.say("Exited", "%s exited with status %d%s", subject, k.ExitCode, e.circumstances(k))
		}
	}
}

// tellLatestOOMKill is for a workload.
func (e *explainer) tellLatestOOMKill() {
	var kills []ending
	for _, pod := range e.workload.Pods {
		kills = append(kills, slices.DeleteFunc(endings(pod), func(k ending) bool { return k.Reason != podinfo.OOMKilled })...)
	}
	if len(kills) > 0 {
		k := slices.MaxFunc(kills, func(a, b ending) int { return a.FinishedAt.Compare(b.FinishedAt.Time) })
		e.tellOOMKill(fmt.Sprintf("In %s, container %s", k.pod.Name, k.container), k)
	}
}

// circumstances ends a sentence.
func (e *explainer) circumstances(k ending) string {
	text := e.ago(k.FinishedAt.Time) + when(k.ran() >= 0, ", after "+screen.Span(k.ran())) + "."
	return text + when(k.restarts > 1, fmt.Sprintf(" It has restarted %d times.", k.restarts))
}

func (e *explainer) tellOOMKill(subject string, k ending) {
	kill := cshim.OOMKill{Limit: memoryLimit(k.pod, k.container), RanMs: -1}
	if k.ran() >= 0 {
		kill.RanMs = k.ran().Milliseconds()
	}
	e.say("OOMKilled", "%s was killed for memory%s", subject, e.circumstances(k))
	verdict := e.Setup.For(k.pod.Spec.SchedulerName).Args.Settings.JudgeOOMKill(e.replicasOf(k, kill.Limit), &kill)
	limit, usual := screen.Bytes(kill.Limit), screen.Bytes(kill.Usual)
	switch verdict {
	case cshim.OOMOfNode:
		e.say("NodeOutOfMemory", "It has no limit of its own, so its %s ran out.", cmp.Or(when(k.pod.Spec.Resources != nil, "pod or its node"), "node"))
	case cshim.OOMAtStart:
		e.say("LimitTooLow", "Its limit of %s is too low for it to start.", limit)
	case cshim.OOMLimitTooLow:
		e.say("LimitTooLow", "Its limit of %s looks too low: it uses %s in ordinary running, whatever its age.", limit, usual)
	case cshim.OOMLeak:
		e.say("Leak", "That looks like a leak, or a rare burst: it uses %s in ordinary running, far under its limit of %s. A higher limit would only delay a leak.", usual, limit)
	default:
		e.say("CauseUnclear", "Its limit is %s. The figures cannot yet tell a leak from too low a limit: ask again soon after it has restarted and passed its warm-up.", limit)
	}
}

func memoryLimit(pod *v1.Pod, container string) int64 {
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if c.Name == container {
			return podinfo.Listed(c.Resources.Limits)[cshim.Memory]
		}
	}
	return 0
}

// replicasOf lists the killed container wherever it now runs under the same limit.
func (e *explainer) replicasOf(k ending, limit int64) (replicas []cshim.Running) {
	family := podinfo.FamilyOf(k.pod)
	for _, pod := range e.World.Pods {
		if pod != k.pod && (family.Kind == "" || pod.Namespace != family.Namespace || podinfo.FamilyOf(pod) != family) {
			continue
		}
		figure := e.Usage.Pod(pod)
		used, measured := figure.MemoryBytes, figure.AtMillis != 0 && figure.Containers == nil && len(slices.Collect(podinfo.Lasting(pod))) == 1
		for _, part := range figure.Containers {
			if part.Name == k.container {
				used, measured = part.MemoryBytes, true
			}
		}
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			if running := status.State.Running; running != nil && status.Name == k.container && measured && memoryLimit(pod, k.container) == limit {
				replicas = append(replicas, cshim.Running{Used: used, AgeMs: figure.AtMillis - podinfo.Millis(running.StartedAt)})
			}
		}
	}
	return replicas
}
