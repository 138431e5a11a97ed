package chart

import (
	"path/filepath"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"plimsoll.dev/plimsoll/test/cluster"
)

// The parts of kubeadm's static pod that the patch touches or relies on.
const staticPod = `
metadata: {name: kube-scheduler, namespace: kube-system}
spec:
  containers:
    - name: kube-scheduler
      image: kube-scheduler
      command: [kube-scheduler, --leader-elect=true]
      volumeMounts: [{name: kubeconfig, mountPath: /etc/kubernetes/scheduler.conf}]
  volumes: [{name: kubeconfig, hostPath: {path: /etc/kubernetes/scheduler.conf}}]`

func TestInPlaceOfKubeadmsScheduler(t *testing.T) {
	c := install(t, "{kubeadm: {enabled: true}, usage: {interval: 1s}}")

	original, err := yaml.YAMLToJSON([]byte(staticPod))
	c.Must(err)
	patch, err := yaml.YAMLToJSON([]byte(installedFile(t, c, "kubeadm-patch.yaml")))
	c.Must(err)
	patched, err := strategicpatch.StrategicMergePatch(original, patch, v1.Pod{})
	c.Must(err)
	pod := decode[v1.Pod](t, string(patched))
	_, err = c.Client.CoreV1().Pods(pod.Namespace).Create(c.Context(), &pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	c.Must(err)
	if got := pod.Spec.Containers; len(got) != 1 || got[0].Image != image || got[0].Command != nil || len(got[0].VolumeMounts) != 2 {
		t.Errorf("the patched containers are %+v", got)
	}

	// Act as the user in kubeadm's scheduler.conf.
	kubeconfig, err := clientcmd.LoadFromFile(c.Kubeconfig)
	c.Must(err)
	for _, user := range kubeconfig.AuthInfos {
		user.Impersonate = "system:kube-scheduler"
	}
	path := filepath.Join(t.TempDir(), "scheduler.conf")
	c.Must(clientcmd.WriteToFile(*kubeconfig, path))

	c.Create(cluster.Node("hot", "64", "64Gi"), cluster.Node("cool", "4", "4Gi"))
	c.Metrics.SetNodeMemory("hot", "60Gi")
	startWith(t, c, installedFile(t, c, "scheduler.yaml"), path).AwaitSample()
	c.Create(cluster.Deployment(4, cluster.Template("web", ordinary, cluster.Rule("split", "on-demand=1"))))
	c.Settle("web", 4)
	c.Placed("web").Expect(t, cluster.Counts{"cool": 4})
	c.Eventually("seats", func() bool { return cluster.FillSeats(c.Pods("web")) })
	_, err = c.Client.CoordinationV1().Leases(metav1.NamespaceSystem).Get(c.Context(), "kube-scheduler", metav1.GetOptions{})
	c.Must(err)
}
