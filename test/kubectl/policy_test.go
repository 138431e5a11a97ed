package kubectl

import (
	"os"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/test/cluster"
)

func TestCheckAsksTheClusterForTheLabelsPolicyAndForDeviceClasses(t *testing.T) {
	c := plainNamespace(cluster.Shared(t), "sent")
	c.Create(cluster.Node("a", "8", "16Gi"))
	c.Patch("namespaces", "sent", "metadata: {labels: {plimsoll.dev/scheduler: plimsoll}}")
	defer plainNamespace(c, "sent")
	c.Apply("{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: fpga}, spec: {extendedResourceName: example.com/fpga}}")
	defer c.Delete("deviceclasses", "fpga")

	u := user{t, c.Kubeconfig}
	const pod = "{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: sent}, spec: {containers: [{name: c, resources: {limits: {example.com/fpga: 1}}}]}}"
	expect := func(phrase string) {
		t.Helper()
		saved := t.TempDir() + "/snapshot.json"
		c.Must(os.WriteFile(saved, []byte(u.run("snapshot")), 0o600))
		u.says(u.try(pod, "check", "-f", "-").stdout, phrase)
		u.says(u.try(pod, "check", "-f", "-", "--from", saved).stdout, phrase)
	}
	expect("nothing found") // the chart would bring the policy

	shipped, err := os.ReadFile(cluster.RepoPath("config/scheduler.yaml"))
	c.Must(err)
	installed := &v1.ConfigMap{Data: map[string]string{"scheduler.yaml": string(shipped)}}
	installed.Name, installed.Labels = "plimsoll", map[string]string{"app.kubernetes.io/name": "plimsoll"}
	c.Create(installed)
	defer c.Delete("configmaps", "plimsoll")
	expect("does nothing, since the cluster lacks the chart's admission policy")

	policy, err := os.ReadFile(cluster.RepoPath("config/manifests/namespace-label/rendered.yaml"))
	c.Must(err)
	for document := range strings.SplitSeq(string(policy), "---\n") {
		if strings.Contains(document, "kind: MutatingAdmissionPolicy\n") { // with no binding, it leaves other tests' pods alone
			c.Apply(document)
			defer c.Delete("mutatingadmissionpolicies", "plimsoll")
		}
	}
	expect("nothing found")
}
