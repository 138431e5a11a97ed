package chart

import (
	"maps"
	"os/exec"
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"plimsoll.dev/plimsoll/test/cluster"
)

func runHook(t *testing.T, c *cluster.Cluster, values string, args ...string) {
	t.Helper()
	playHook(t, c, func() error {
		_, err := helm(c.Kubeconfig, values, args...)
		return err
	})
}

// playHook runs a Helm command, and does the part of the container of the Job that it waits for.
func playHook(t *testing.T, c *cluster.Cluster, runHelm func() error) {
	t.Helper()
	done := make(chan error, 1)
	go func() { done <- runHelm() }()
	var pod *v1.Pod
	c.Eventually("the Job's pod", func() bool {
		pods := c.AllPods()
		i := slices.IndexFunc(pods, func(pod *v1.Pod) bool { return pod.Spec.ServiceAccountName == "plimsoll-clean-up" })
		if i >= 0 {
			pod = pods[i].DeepCopy()
		}
		return i >= 0
	})
	command := append(pod.Spec.Containers[0].Args, "--kubeconfig="+c.KubeconfigFor(home, pod.Spec.ServiceAccountName))
	// As the Job would, it tries again: the API server may not yet know of the new role.
	c.Eventually("the Job's command to succeed", func() bool {
		output, err := exec.Command(cluster.SchedulerOptions{}.Program(), command...).CombinedOutput()
		t.Logf("%v: %v %s", command[:2], err, output)
		return err == nil
	})
	pod.ResourceVersion, pod.Status.Phase = "", v1.PodSucceeded
	_, err := c.Client.CoreV1().Pods(home).UpdateStatus(c.Context(), pod, metav1.UpdateOptions{})
	c.Must(err)
	c.Must(<-done)
}

func TestHelmTakesBackWhatTheAutoscalerWasTold(t *testing.T) {
	const annotation = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	for name, args := range map[string][]string{"uninstall": {"uninstall", home}, "turned off": chartArgs("upgrade", "--reset-values")} {
		t.Run(name, func(t *testing.T) {
			c := install(t, "{usage: {interval: 1s}, scaleUp: {autoscaler: ClusterAutoscaler}}")
			operators := cluster.Node("operators", "8", "1Gi")
			operators.Annotations = map[string]string{annotation: "true"}
			c.Metrics.SetAppMemory("web", "10Gi")
			c.Create(operators, cluster.Node("needed", "8", "16Gi"), cluster.Pod("web", cluster.On("needed"), cluster.Age(time.Hour)))
			replica := startReplica(t, c, c.KubeconfigFor(home, home))
			c.Create(cluster.Pod("held", cluster.Rule("expected-memory", "20Gi")))
			c.AwaitEvent("StandInCreated", "held")
			c.AwaitEvent("NodeMarked", "needed")
			stop(replica)

			runHook(t, c, "scaleUp: {autoscaler: None}", args...)
			c.Eventually("the mark and the stand-in to go", func() bool {
				standIns := cluster.Count(c.AllPods(), func(pod *v1.Pod) bool { return pod.Labels["plimsoll.dev/stand-in"] != "" })
				return standIns == 0 && len(c.Node("needed").Annotations) == 0
			})
			if c.Node("operators").Annotations[annotation] != "true" {
				t.Error("the operator's own annotation is gone")
			}
			c.Eventually("the scheduler's right to go", func() bool { return !may(c, "patch nodes /a") })
			if _, err := c.Client.RbacV1().ClusterRoles().Get(c.Context(), "plimsoll-clean-up", metav1.GetOptions{}); err == nil {
				t.Error("the Job's role is left")
			}
		})
	}
}

func TestAnUninstallUndoesAnUnfinishedMove(t *testing.T) {
	c := install(t, "{usage: {interval: 1s}, scaleUp: {autoscaler: None}, rebalance: {enabled: true}}")
	c.Create(cluster.Node("on-demand", "8", "16Gi"))
	replica := startReplica(t, c, c.KubeconfigFor(home, home))
	c.Create(cluster.Deployment(1, cluster.Template("web", cluster.Rule("split", "spot=1"), cluster.Rule("rebalance", "true"))))
	c.Settle("web", 1)
	old := c.Pods("web")[0]
	c.Kubelets.Pause()
	c.Create(cluster.Node("spot", "8", "16Gi", cluster.NodeLabel(cluster.CapacityType, "spot")))
	c.Eventually("the replacement to be bound", func() bool { return c.Placed("web")["spot"] == 1 })
	stop(replica)

	runHook(t, c, "", "uninstall", home)
	c.Eventually("the old pod to be its ReplicaSet's only one", func() bool {
		pods := c.Pods("web")
		return len(pods) == 1 && pods[0].UID == old.UID && metav1.GetControllerOf(pods[0]) != nil
	})
	if now := c.Pod(old.Name); !maps.Equal(now.Labels, old.Labels) {
		t.Errorf("the labels were %v, and are %v", old.Labels, now.Labels)
	}
}
