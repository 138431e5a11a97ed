package chart

import (
	"net/http"
	"slices"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"plimsoll.dev/plimsoll/test/cluster"
)

const standbyUser = "system:serviceaccount:" + home + ":standby"

// twinAccount has the chart's roles under another name, so that the audit log tells replicas apart.
func twinAccount(c *cluster.Cluster) (kubeconfig string) {
	rbac, ours := c.Client.RbacV1(), metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=plimsoll"}
	twin := rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: home, Name: "standby"}
	c.In(home).Apply("{apiVersion: v1, kind: ServiceAccount, metadata: {name: standby}}")
	everywhere, err := rbac.ClusterRoleBindings().List(c.Context(), ours)
	c.Must(err)
	for _, binding := range everywhere.Items {
		binding.Subjects = append(binding.Subjects, twin)
		_, err = rbac.ClusterRoleBindings().Update(c.Context(), &binding, metav1.UpdateOptions{})
		c.Must(err)
	}
	local, err := rbac.RoleBindings("").List(c.Context(), ours)
	c.Must(err)
	for _, binding := range local.Items {
		binding.Subjects = append(binding.Subjects, twin)
		_, err = rbac.RoleBindings(binding.Namespace).Update(c.Context(), &binding, metav1.UpdateOptions{})
		c.Must(err)
	}
	return c.KubeconfigFor(home, twin.Name)
}

func TestLeaderKilledInABurst(t *testing.T) {
	c := install(t, "{usage: {interval: 1s}, headroom: {maxHold: forever}}")
	// The line is at 13.6Gi, so with pods of 512Mi the nodes have room for 27, 27, 14, 0 and 27.
	c.Create(cluster.Nodes(4, "spot", "64", "16Gi", cluster.NodeLabel(cluster.CapacityType, "spot"))...)
	c.Create(cluster.Node("on-demand", "64", "16Gi", cluster.NodeLabel(cluster.CapacityType, "on-demand")))
	c.Metrics.SetNodeMemory("spot-2", "6656Mi")
	c.Metrics.SetNodeMemory("spot-3", "15Gi")
	c.Metrics.SetAppMemory("web", "512Mi")

	standbyKubeconfig := twinAccount(c)
	leader := startReplica(t, c, c.KubeconfigFor(home, home))
	c.Eventually("a leader", func() bool { return leader.Metric("leader_election_master_status") == 1 })
	leader.AwaitSample()
	startReplica(t, c, standbyKubeconfig)

	// Things for a careless standby to act on: a bad annotation, a held pod, and seats.
	c.Create(cluster.Pod("held", cluster.Rule("expected-memory", "15Gi"), cluster.Rule("wait", "soon")))
	c.AwaitEvent("InvalidAnnotation", "held")
	c.Create(cluster.Deployment(70, cluster.Template("web", cluster.Requests("10m", "32Mi"),
		cluster.Rule("expected-memory", "512Mi"), cluster.Rule("split", "spot=75,on-demand=25"))))
	c.Eventually("the burst to begin", func() bool { return c.Placed("web").Total() >= 10 })
	leader.Kill()
	t.Logf("killed the leader with %d of 70 pods bound", c.Placed("web").Total())

	c.Scale("web", 80) // work for the successor, however quick the leader was
	c.PlacedBy("web", cluster.CapacityType).Expect(t, cluster.Counts{"spot": 60, "on-demand": 20})
	c.Eventually("seats 1 to 80, once each", func() bool { return cluster.FillSeats(c.Pods("web")) })

	c.Patch("deployments.apps", "web", "spec: {replicas: 110}")
	c.Eventually("the nodes to fill to the line", func() bool { return c.Placed("web").Total() >= 95 })
	c.Decided("web", 110)
	c.Placed("web").Expect(t, cluster.Counts{"spot-0": 27, "spot-1": 27, "spot-2": 14, "on-demand": 27})

	expectOneBindingEach(t, c.Writes())
	expectOneWriterAtATime(t, c.Writes())
}

// The API server answers a second binding with a conflict. A request that died with the leader is
// logged as a server error, and may or may not have bound its pod.
func expectOneBindingEach(t *testing.T, writes []cluster.Write) {
	bound := map[string]bool{}
	for _, write := range writes {
		if write.Resource != "pods/binding" || write.Code >= http.StatusInternalServerError {
			continue
		}
		if bound[write.Name] || write.Code != http.StatusCreated {
			t.Errorf("a second or refused binding: %+v", write)
		}
		bound[write.Name] = true
	}
}

func expectOneWriterAtATime(t *testing.T, writes []cluster.Write) {
	takeover := slices.IndexFunc(writes, func(write cluster.Write) bool {
		return write.User == standbyUser && write.Resource == "leases" && write.Code < 300
	})
	if takeover < 0 {
		t.Fatal("the standby never took the lease")
	}
	for _, write := range writes[:takeover] {
		if write.User == standbyUser && write.Resource != "leases" {
			t.Errorf("before it led, the standby wrote %+v", write)
		}
	}
	for user, term := range map[string][]cluster.Write{serviceAccountUser: writes[:takeover], standbyUser: writes[takeover:]} {
		if !slices.ContainsFunc(term, func(write cluster.Write) bool { return write.User == user && write.Resource == "pods/binding" }) {
			t.Errorf("%s bound no pod in its term", user)
		}
	}
}
