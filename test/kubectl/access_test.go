package kubectl

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/test/cluster"
)

func stage(t *testing.T) *cluster.Cluster {
	c := cluster.Shared(t)
	secretive := func(p *v1.PodTemplateSpec) {
		p.Spec.Containers[0].Env = []v1.EnvVar{{Name: "PASSWORD", Value: "hunter2"}}
		p.Spec.Containers[0].Args = []string{"--token=hunter2"}
		p.Annotations["example.com/key"] = "hunter2"
	}
	c.Metrics.SetAppMemory("leaky", "12Gi")
	c.Create(cluster.Node("a", "8", "16Gi"), cluster.Node("b", "8", "16Gi"),
		cluster.Pod("leaky", cluster.On("a"), cluster.Requests("1", "1Gi"), cluster.Rule("wait", "soon"), secretive))
	c.Settle("leaky", 1)
	return c
}

// account makes a user with a role's rules, across the cluster or in one namespace.
func account(t *testing.T, c *cluster.Cluster, name, binding, rules string) user {
	c.Apply(strings.NewReplacer("NAME", name, "BINDING", binding, "RULES", rules).Replace(`
{apiVersion: v1, kind: ServiceAccount, metadata: {name: NAME}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: NAME}, rules: RULES}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: BINDING
metadata: {name: NAME}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: NAME}
subjects: [{kind: ServiceAccount, namespace: default, name: NAME}]
`)[1:])
	u := user{t, c.KubeconfigFor("default", name)}
	c.Eventually("the role to take effect", func() bool { return u.try("", "snapshot").status == 0 })
	return u
}

func TestItOnlyReadsAndASnapshotGivesTheSameAnswers(t *testing.T) {
	c := stage(t)
	u := account(t, c, "powerful", "ClusterRoleBinding", `[{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]`)
	c.Metrics.Freeze()
	saved := u.run("snapshot")
	if strings.Contains(saved, "hunter2") {
		t.Error("the snapshot holds a secret")
	}
	for _, question := range [][]string{
		{"explain", "leaky"}, {"check", "-A"}, {"simulate", "-f", cluster.RepoPath("config/examples/hot-node.yaml")}, {"simulate", "--without", v1.LabelHostname + "=a"},
	} {
		live, _, _ := strings.Cut(u.try("", question...).stdout, "Configuration:")
		offline, _, _ := strings.Cut(u.try(saved, append(question, "--from", "-")...).stdout, "Configuration:")
		if live == "" || live != offline {
			t.Errorf("%q differs offline", question)
		}
	}
	u.says(u.run("nodes"), "leaky +11Gi")
	for _, write := range c.Writes() {
		if strings.HasSuffix(write.User, ":powerful") {
			t.Errorf("it wrote: %+v", write)
		}
	}
}

func TestWithTooLittleItSaysWhatIsMissingAndDoesTheRest(t *testing.T) {
	c := stage(t)
	u := account(t, c, "no-metrics", "ClusterRoleBinding", `[{apiGroups: [""], resources: [nodes, pods], verbs: [list]}]`)
	u.says(u.run("explain", "leaky"), "Pod default/leaky is on a", "b on-demand",
		"needs permission to list nodes and pods in metrics.k8s.io", "may not list namespaces, services", "may not read ConfigMap")

	u = account(t, c, "tenant", "RoleBinding", `[{apiGroups: [""], resources: [pods], verbs: [list]}]`)
	u.says(u.run("explain", "leaky"), "Pod default/leaky is on a", "The nodes could not be listed", "pods only in namespace default")
	if r := u.try("", "check"); r.status != 1 || !strings.Contains(r.stdout, "InvalidAnnotation") {
		t.Errorf("check ended with %d", r.status)
	}
	u.says(u.try("", "nodes").stderr, "this needs the nodes")

	c.Metrics.SetOutage(true)
	u = user{t, c.Kubeconfig}
	u.says(u.run("nodes"), "a on-demand", "No usage figures", "the metrics API failed")
}

func TestTheInstalledConfigurationComesFirst(t *testing.T) {
	c := stage(t)
	u := user{t, c.Kubeconfig}
	shipped, err := os.ReadFile(cluster.RepoPath("config/scheduler.yaml"))
	c.Must(err)
	withLine := func(percent string) string {
		return strings.Replace(string(shipped), "memoryCeilingPercent: 85", "memoryCeilingPercent: "+percent, 1)
	}
	own := filepath.Join(t.TempDir(), "own.yaml")
	c.Must(os.WriteFile(own, []byte(withLine("60")), 0o600))
	expect := func(origin string, line float64, stdin string, flags ...string) {
		t.Helper()
		got := decode[struct {
			Configuration string
			Nodes         []struct{ LinePercent float64 }
		}](u, u.try(stdin, append(flags, "nodes", "-o", "json")...).stdout)
		if got.Configuration != origin || got.Nodes[0].LinePercent != line {
			t.Errorf("%q: got %+v, want %v from %s", flags, got, line, origin)
		}
	}
	expect("the defaults", 85, "")
	expect(own, 60, "", "--config", own)

	installed := &v1.ConfigMap{Data: map[string]string{"scheduler.yaml": withLine("70")}}
	installed.Name, installed.Labels = "plimsoll", map[string]string{"app.kubernetes.io/name": "plimsoll"}
	c.Create(installed)
	defer c.Delete("configmaps", "plimsoll")
	expect("ConfigMap default/plimsoll", 70, "", "--config", own)
	expect("ConfigMap default/plimsoll", 70, u.run("snapshot"), "--from", "-")
	expect(own, 60, "", "--config", own, "--ignore-installed")
}

func TestAVolumeTiesAPodToItsZone(t *testing.T) {
	c := cluster.Shared(t)
	c.Create(cluster.Node("a", "1", "16Gi", cluster.NodeLabel("zone", "a")), cluster.Node("b", "8", "16Gi", cluster.NodeLabel("zone", "b")))
	c.Apply(`
apiVersion: v1
kind: PersistentVolume
metadata: {name: data}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: example.com, volumeHandle: data}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}]}]}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, annotations: {pv.kubernetes.io/bind-completed: "yes"}}
spec: {volumeName: data, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
`)
	c.Create(cluster.Pod("db", cluster.Requests("2", "1Gi"), func(p *v1.PodTemplateSpec) {
		p.Spec.Volumes = []v1.Volume{{Name: "data", VolumeSource: v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}}}
	}))
	u := user{t, c.Kubeconfig}
	u.says(u.try(u.run("snapshot"), "explain", "db", "--from", "-").stdout,
		"No node passes the stock rules", "doesn't match PersistentVolume's node affinity (1 node)", "1 CPU unrequested, needs 2 CPU")
}
