package cluster

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Owners come before what they own, so that little is made again.
var (
	resetInNamespaces = []string{
		"horizontalpodautoscalers.autoscaling", "limitranges", "resourcequotas",
		"deployments.apps", "replicasets.apps", "statefulsets.apps", "daemonsets.apps", "jobs.batch",
		"controllerrevisions.apps", "poddisruptionbudgets.policy", "pods", "persistentvolumeclaims", "events",
	}
	resetInCluster = []string{"nodes", "persistentvolumes"}
)

// Reset removes every node, workload, pod, volume, disruption budget, HPA, quota and event, and returns the
// kubelets and metrics to their first state. Namespaces, RBAC, policies and priority classes stay.
func (c *Cluster) Reset() {
	c.t.Helper()
	c.Metrics.Reset()
	c.Kubelets.Resume()
	c.Kubelets.SetShutdownTime(0)
	namespaces, err := c.Client.CoreV1().Namespaces().List(c.Context(), metav1.ListOptions{})
	c.Must(err)
	c.Eventually("an empty cluster", func() bool {
		removed := 0
		for _, namespace := range namespaces.Items {
			if namespace.Name != metav1.NamespacePublic && namespace.Name != "kube-node-lease" {
				within := *c
				within.Namespace = namespace.Name
				removed += within.removeAll(resetInNamespaces)
			}
		}
		removed += c.removeAll(resetInCluster)
		return removed+len(listAll(c.pods.List))+len(c.Nodes()) == 0
	})
	c.since = time.Now()
}

func (c *Cluster) removeAll(resources []string) (kindsFound int) {
	c.t.Helper()
	now := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), PropagationPolicy: new(metav1.DeletePropagationBackground)}
	for _, resource := range resources {
		list, err := c.resource(resource).List(c.Context(), metav1.ListOptions{Limit: 1})
		c.Must(err)
		if len(list.Items) > 0 {
			kindsFound++
			c.Must(c.resource(resource).DeleteCollection(c.Context(), now, metav1.ListOptions{}))
		}
	}
	return kindsFound
}
