package podinfo

import v1 "k8s.io/api/core/v1"

// SchedulerLabel on a namespace names the profile to which the chart's admission policy sends its pods.
// On a pod, with the value default-scheduler, it keeps the pod out of that.
const SchedulerLabel = Prefix + "scheduler"

// OptsOut says whether a pod asks to stay with the cluster's own scheduler, as Plimsoll's replicas do.
func OptsOut(pod *v1.Pod) bool {
	return pod.Labels[SchedulerLabel] == v1.DefaultSchedulerName
}
