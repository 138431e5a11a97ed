package chart

import (
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/auth/rbac/validation"

	"plimsoll.dev/plimsoll/test/cluster"
)

const serviceAccountUser = "system:serviceaccount:" + home + ":" + home

// may asks the API server about a request written "verb resource[.group][/subresource] namespace[/name]".
func may(c *cluster.Cluster, request string) bool {
	words := strings.Fields(request)
	attributes := authorizationv1.ResourceAttributes{Verb: words[0]}
	attributes.Resource, attributes.Subresource, _ = strings.Cut(words[1], "/")
	attributes.Resource, attributes.Group, _ = strings.Cut(attributes.Resource, ".")
	attributes.Namespace, attributes.Name, _ = strings.Cut(words[2], "/")
	review, err := c.Client.AuthorizationV1().SubjectAccessReviews().Create(c.Context(), &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{User: serviceAccountUser, ResourceAttributes: &attributes},
	}, metav1.CreateOptions{})
	c.Must(err)
	return review.Status.Allowed
}

func TestAccessIsGrantedOnlyWhenAsked(t *testing.T) {
	c := install(t, "")
	c.In("stand-ins")
	expect := func(access map[string]bool) {
		for request, allowed := range access {
			c.Eventually("the right answer to "+request, func() bool { return may(c, request) == allowed })
		}
	}
	expect(map[string]bool{
		"patch pods shop":                                              true,
		"list pods.metrics.k8s.io shop":                                true,
		"update leases.coordination.k8s.io plimsoll/plimsoll":          true,
		"update leases.coordination.k8s.io kube-system/kube-scheduler": false,
		"create leases.coordination.k8s.io kube-system":                false,
		"patch nodes /a":                                               false,
		"get secrets plimsoll":                                         false,
		"create pods plimsoll":                                         false,
		"create pods/eviction shop":                                    false,
	})
	upgrade(c, "{scaleUp: {autoscaler: Karpenter, namespace: stand-ins}, rebalance: {enabled: true}, usage: {source: None}}")
	expect(map[string]bool{
		"patch nodes /a":                true,
		"create pods stand-ins":         true,
		"create pods plimsoll":          false,
		"create pods shop":              false,
		"create pods/eviction shop":     true,
		"list pods.metrics.k8s.io shop": false,
	})
}

// A new Kubernetes may need a right that only a rare pod would show to be missing.
func TestRoleKeepsUpWithTheStockScheduler(t *testing.T) {
	c := install(t, "")
	rulesOf := func(name string) []rbacv1.PolicyRule {
		role, err := c.Client.RbacV1().ClusterRoles().Get(c.Context(), name, metav1.GetOptions{})
		c.Must(err)
		return role.Rules
	}
	stock := slices.Concat(rulesOf("system:kube-scheduler"), rulesOf("system:volume-scheduler"))
	_, missing := validation.Covers(rulesOf("plimsoll:scheduler"), stock)
	for _, rule := range missing {
		// Its lease is its own, and the other two are old names that the scheduler no longer uses.
		if group := rule.APIGroups[0]; group != "coordination.k8s.io" && group != "extensions" && rule.Resources[0] != "bindings" {
			t.Errorf("the chart lacks %v", rule)
		}
	}
}

func TestAccountMayPreempt(t *testing.T) {
	c := install(t, "usage: {interval: 1s}")
	c.Create(cluster.Node("a", "1", "16Gi"), cluster.Pod("victim", cluster.On("a"), cluster.Requests("1", "1Gi")))
	startReplica(t, c, c.KubeconfigFor(home, home))
	c.Create(cluster.Pod("urgent", cluster.Priority("system-cluster-critical")))
	c.Settle("urgent", 1)
	c.Settle("victim", 0)
}

func TestAccountMayAskForNodesAndRebalance(t *testing.T) {
	c := install(t, "{usage: {interval: 1s}, scaleUp: {autoscaler: Karpenter}, rebalance: {enabled: true}}")
	c.Create(cluster.Node("on-demand", "8", "16Gi"))
	replica := startReplica(t, c, c.KubeconfigFor(home, home))
	c.Create(cluster.Deployment(1, cluster.Template("web", cluster.Rule("split", "spot=1"), cluster.Rule("rebalance", "true"))))
	c.Settle("web", 1)
	c.Create(cluster.Pod("held", cluster.Rule("expected-memory", "20Gi")))
	c.AwaitEvent("StandInCreated", "held")

	c.Create(cluster.Node("spot", "8", "64Gi", cluster.NodeLabel(cluster.CapacityType, "spot")))
	c.Settle("held", 1)
	c.Eventually("the replica to move", func() bool { return c.Placed("web")["spot"] == 1 })
	c.Eventually("the stand-ins to go", func() bool { return replica.Metric("plimsoll_stand_ins") == 0 })
}
