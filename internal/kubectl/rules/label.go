package rules

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubernetes/pkg/apis/scheduling"

	"plimsoll.dev/plimsoll/internal/podinfo"
)

// This file predicts what the chart's admission policy does: see config/chart/templates/_label.tpl.

// DefaultSchedulers are the names that a cluster gives to a pod that names no scheduler. The second
// is GKE's, under its optimize-utilization profile.
var DefaultSchedulers = []string{v1.DefaultSchedulerName, "gke.io/optimize-utilization-scheduler"}

// IsDefault says whether a pod with this schedulerName is left to the cluster's own scheduler.
func IsDefault(schedulerName string) bool {
	return schedulerName == "" || slices.Contains(DefaultSchedulers, schedulerName)
}

// Spares says whether a pod keeps its scheduler whatever its namespace's label says. Unless it has
// opted out, that is because the cluster needs it in order to start Plimsoll.
func (r *Resolver) Spares(pod *v1.Pod) bool {
	return podinfo.OptsOut(pod) || pod.Namespace == metav1.NamespaceSystem || pod.Namespace == r.setup.Namespace ||
		pod.Spec.PriorityClassName == scheduling.SystemClusterCritical || pod.Spec.PriorityClassName == scheduling.SystemNodeCritical ||
		slices.ContainsFunc(pod.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == "DaemonSet" })
}

// Scheduler returns the schedulerName that a new pod like this one has once it is admitted.
func (r *Resolver) Scheduler(pod *v1.Pod) string {
	own, namespace := cmp.Or(pod.Spec.SchedulerName, v1.DefaultSchedulerName), r.Namespace(pod.Namespace)
	if r.LabelWorks && IsDefault(own) && !r.Spares(pod) && namespace != nil && r.setup.Has(namespace.Labels[podinfo.SchedulerLabel]) {
		return namespace.Labels[podinfo.SchedulerLabel]
	}
	return own
}
