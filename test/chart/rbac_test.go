package chart

import (
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/component-helpers/auth/rbac/validation"
	"k8s.io/kubernetes/plugin/pkg/auth/authorizer/rbac/bootstrappolicy"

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
	c := install(t, "scaleUp: {autoscaler: None}")
	c.In("stand-ins")
	expect := func(access map[string]bool) {
		for request, allowed := range access {
			c.Eventually("the right answer to "+request, func() bool { return may(c, request) == allowed })
		}
	}
	expect(map[string]bool{
		"patch pods shop":                                              true,
		"list pods.metrics.k8s.io shop":                                true,
		"patch pods/resize shop":                                       true,
		"watch verticalpodautoscalers.autoscaling.k8s.io /":            true,
		"patch horizontalpodautoscalers.autoscaling shop":              false,
		"update leases.coordination.k8s.io plimsoll/plimsoll":          true,
		"update leases.coordination.k8s.io kube-system/kube-scheduler": false,
		"create leases.coordination.k8s.io kube-system":                false,
		"create leasecandidates.coordination.k8s.io kube-system":       false,
		"patch nodes /a": false,
		"patch configmaps plimsoll/plimsoll-history":  true,
		"delete configmaps plimsoll/plimsoll-history": false,
		"patch configmaps plimsoll/plimsoll":          false,
		"create configmaps plimsoll":                  false,
		"list configmaps plimsoll":                    false,
		"get secrets plimsoll":                        false,
		"create pods plimsoll":                        false,
		"create pods/eviction shop":                   false,
		"get deployments.apps shop/web":               false,
		"list daemonsets.apps shop":                   false,
	})
	upgrade(c, "")
	expect(map[string]bool{
		"patch nodes /a":                             true,
		"create pods plimsoll":                       true,
		"create pods shop":                           false,
		"list configmaps /cluster-autoscaler-status": true,
		"list configmaps kube-system":                false,
		"list nodepools.karpenter.sh /":              true,
		"watch nodeclaims.karpenter.sh /":            true,
		"patch nodeclaims.karpenter.sh /a":           false,
	})
	upgrade(c, "{scaleUp: {autoscaler: Karpenter, namespace: stand-ins}, rebalance: {enabled: true}, usage: {source: None}}")
	expect(map[string]bool{
		"patch nodes /a":                           true,
		"create pods stand-ins":                    true,
		"create pods plimsoll":                     false,
		"create pods shop":                         false,
		"create pods/eviction shop":                true,
		"get deployments.apps shop/web":            true,
		"patch deployments.apps shop/web":          false,
		"list daemonsets.apps shop":                true,
		"list pods.metrics.k8s.io shop":            false,
		"get configmaps plimsoll/plimsoll-history": false,
	})
}

func TestEvictionIsGrantedOnlyForMoves(t *testing.T) {
	for values, want := range map[string]bool{
		"moves: {hotNodes: false, after: 1m}":                false,
		"defaults: {split: spot=1, rebalance: 'false'}":      false,
		"moves: {hotNodes: true}":                            true,
		"moves: {emptyNodes: true}":                          true,
		"profiles: {batch: {moves: {hotNodes: true}}}":       true,
		"defaults: {rebalance: true}":                        true,
		"profiles: {batch: {defaults: {rebalance: 'true'}}}": true,
	} {
		rules := rendered[rbacv1.ClusterRole](t, values, "rbac-plugin.yaml").Rules
		if got := slices.ContainsFunc(rules, func(rule rbacv1.PolicyRule) bool { return rule.Resources[0] == "pods/eviction" }); got != want {
			t.Errorf("%s: eviction is granted: %t", values, got)
		}
	}
}

// stockRules are those of the built-in roles with every feature gate on. The gates are global, so
// this runs the test binary again, with no cluster.
func stockRules(t *testing.T) []rbacv1.PolicyRule {
	command := exec.Command(os.Args[0])
	command.Env = []string{printStockRulesVariable + "=1"}
	text, err := command.Output()
	if err != nil {
		t.Fatal(err)
	}
	return decode[[]rbacv1.PolicyRule](t, string(text))
}

const printStockRulesVariable = "PLIMSOLL_PRINT_STOCK_RULES"

func printStockRules() error {
	if err := utilfeature.DefaultMutableFeatureGate.Set("AllAlpha=true,AllBeta=true"); err != nil {
		return err
	}
	var rules []rbacv1.PolicyRule
	for _, role := range bootstrappolicy.ClusterRoles() {
		if role.Name == "system:kube-scheduler" || role.Name == "system:volume-scheduler" {
			rules = append(rules, role.Rules...)
		}
	}
	return json.NewEncoder(os.Stdout).Encode(rules)
}

// A new Kubernetes may need a right that only a rare pod, or a feature gate, would show to be missing.
func TestRoleKeepsUpWithTheStockScheduler(t *testing.T) {
	stock := stockRules(t)
	if !slices.ContainsFunc(stock, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, "podgroups") }) {
		t.Fatalf("the feature gates are not on: %v", stock)
	}
	// The first two are old names that the scheduler no longer uses, and leases have a Role. Beside the
	// stock scheduler, a candidate could only take that scheduler's lease.
	for values, needless := range map[string][]string{
		"kubeadm: {enabled: true}":  {"extensions/replicasets", "/bindings", "coordination.k8s.io/leases"},
		"kubeadm: {enabled: false}": {"extensions/replicasets", "/bindings", "coordination.k8s.io/leases", "coordination.k8s.io/leasecandidates"},
	} {
		_, missing := validation.Covers(rendered[rbacv1.ClusterRole](t, values, "rbac-scheduler.yaml").Rules, stock)
		for _, rule := range missing {
			if !slices.Contains(needless, rule.APIGroups[0]+"/"+rule.Resources[0]) {
				t.Errorf("with %s, the chart lacks %v", values, rule)
			}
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
