package cluster

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	metricsclient "k8s.io/metrics/pkg/client/clientset/versioned"
)

// These tests check the test bed itself, which every other result rests on.
func TestMain(m *testing.M) { os.Exit(Main(m)) }

func TestWorkloadsRunUnderTheStockProfile(t *testing.T) {
	c := Shared(t)
	c.Create(Nodes(2, "node", "4", "16Gi")...)
	s := c.StartScheduler(SchedulerOptions{Stock: true})
	c.Create(Deployment(3, Template("web")), StatefulSet(2, Template("db")), DaemonSet(Template("agent")), Job(2, 2, Template("job")))
	for app, replicas := range map[string]int{"web": 3, "db": 2, "agent": 2, "job": 2} {
		c.Settle(app, replicas)
	}
	c.Eventually("9 bindings in the audit log and the metrics", func() bool {
		return Count(c.Writes(), func(w Write) bool { return w.Resource == "pods/binding" && w.User == SchedulerUser }) == 9 &&
			s.Metric("scheduler_schedule_attempts_total", "result=scheduled") == 9
	})
	c.Roll("web", 3)
	c.Delete("deployment", "web")
	c.Settle("web", 0)
	c.Delete("node", "node-1")
	c.Settle("agent", 1)
}

func TestARaceInTheSchedulerFailsTheTest(t *testing.T) {
	c := Shared(t)
	racy := filepath.Join(t.TempDir(), "racy")
	c.Must(os.WriteFile(racy, []byte("#!/bin/sh\nprintf 'WARNING: DATA RACE\\nWrite at 0x1\\n' >&2\n"), 0o700))
	err := Run(t.Context(), c.ControlPlane, func(c *Cluster) { <-c.LaunchScheduler(SchedulerOptions{Binary: racy}).Done() })
	if err == nil || !strings.Contains(err.Error(), "Write at 0x1") {
		t.Errorf("got %v, want the report", err)
	}
}

func TestMetricsComeThroughTheAggregationLayer(t *testing.T) {
	c := Shared(t)
	c.Create(Node("a", "4", "16Gi"), Node("b", "4", "16Gi"), Pod("web", On("a")))
	c.Settle("web", 1)
	config := rest.CopyConfig(c.Config)
	config.ContentType = runtime.ContentTypeProtobuf
	api := metricsclient.NewForConfigOrDie(config).MetricsV1beta1()
	expect := func(want string) {
		t.Helper()
		list, err := api.NodeMetricses().List(t.Context(), metav1.ListOptions{})
		c.Must(err)
		if len(list.Items) != 1 || list.Items[0].Usage.Memory().String() != want {
			t.Errorf("got %v, want only node a, at %s", list.Items, want)
		}
	}
	c.Metrics.SetUnmeasured("b")
	c.Metrics.SetNodeMemory("a", "1Gi")
	c.Metrics.SetAppMemory("web", "2Gi")
	c.Metrics.Freeze()
	c.Metrics.SetAppMemory("web", "4Gi")
	expect("3Gi")
	c.Metrics.Thaw()
	expect("5Gi")
	c.Metrics.SetOutage(true)
	if _, err := api.PodMetricses("").List(t.Context(), metav1.ListOptions{}); !apierrors.IsServiceUnavailable(err) {
		t.Errorf("in an outage, got %v", err)
	}
}

func TestServiceAccountsHaveOnlyTheirRoles(t *testing.T) {
	c := Shared(t).In("team")
	config, err := clientcmd.BuildConfigFromFlags("", c.KubeconfigFor("team", "default"))
	c.Must(err)
	pods := kubernetes.NewForConfigOrDie(config).CoreV1().Pods("team")
	if _, err := pods.List(t.Context(), metav1.ListOptions{}); !apierrors.IsForbidden(err) {
		t.Fatalf("with no role, got %v", err)
	}
	c.Apply(`
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: view}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects: [{kind: ServiceAccount, name: default, namespace: team}]`)
	defer c.Delete("rolebinding", "view")
	c.Eventually("the role to take effect", func() bool {
		_, err := pods.List(t.Context(), metav1.ListOptions{})
		return err == nil
	})
}

func TestEvictionIsGracefulAndKeepsTheBudget(t *testing.T) {
	c := Shared(t)
	c.Create(Node("a", "4", "16Gi"))
	c.Create(Pods(2, "web", On("a"), func(p *v1.PodTemplateSpec) { p.Spec.TerminationGracePeriodSeconds = new(int64(3600)) })...)
	c.Apply(`
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}`)
	c.Settle("web", 2)
	c.Kubelets.SetShutdownTime(time.Hour)
	evict := func(name string) error {
		return c.Client.PolicyV1().Evictions(c.Namespace).Evict(t.Context(),
			&policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: name}})
	}
	c.Eventually("the budget to allow one eviction", func() bool {
		budget, err := c.Client.PolicyV1().PodDisruptionBudgets(c.Namespace).Get(t.Context(), "web", metav1.GetOptions{})
		return err == nil && budget.Status.DisruptionsAllowed == 1
	})
	c.Must(evict("web-0"))
	if err := evict("web-1"); !apierrors.IsTooManyRequests(err) {
		t.Errorf("the second eviction got %v", err)
	}
	c.Settle("web", 1)
	if c.Pod("web-0") == nil {
		t.Error("web-0 went before its shutdown time")
	}
	c.Kubelets.SetShutdownTime(0)
	c.Eventually("web-0 to go", func() bool { return c.Pod("web-0") == nil })
}

func TestAPIServerRestarts(t *testing.T) {
	c := Shared(t)
	c.Create(Node("a", "4", "16Gi"))
	c.StopAPIServer()
	if _, err := c.Client.Discovery().ServerVersion(); err == nil {
		t.Error("a stopped server answered")
	}
	c.RestartAPIServer()
	c.Create(Deployment(2, Template("web", On("a"))))
	c.Settle("web", 2)
	if !slices.ContainsFunc(c.Nodes(), func(n *v1.Node) bool { return n.Name == "a" }) {
		t.Error("the node was lost")
	}
}
