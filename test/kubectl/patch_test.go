package kubectl

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metricsapi "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"plimsoll.dev/plimsoll/test/cluster"
)

// tool runs kubectl or helm in a folder, with none of the developer's own settings.
func (u user) tool(folder, name string, arguments ...string) string {
	u.Helper()
	command := exec.CommandContext(u.Context(), name, arguments...)
	var complaint strings.Builder
	command.Dir, command.Env, command.Stderr = folder, []string{"KUBECONFIG=" + u.kubeconfig, "HOME=" + folder}, &complaint
	output, err := command.Output()
	if err != nil {
		u.Fatalf("%s %v (`.ci/need %s` installs it): %v\n%s", name, arguments, name, err, &complaint)
	}
	return string(output)
}

func (u user) save(folder, name, text string) {
	u.Helper()
	path := filepath.Join(folder, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		u.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		u.Fatal(err)
	}
}

// Each container's memory in the figures, in Mi. Those that are not listed have ended.
var containersUse = map[string]int64{"proxy": 500, "quiet": 100, "main": 1000}

const (
	podSpec = `{restartPolicy: %s, schedulerName: plimsoll, initContainers: [
  {name: first, image: a, resources: {requests: {memory: 50Mi}}},
  {name: proxy, image: b, restartPolicy: Always, resources: {requests: {memory: 100Mi}, limits: {memory: 550Mi}}},
  {name: last, image: c}], containers: [
  {name: quiet, image: d, resources: {requests: {memory: 120Mi, cpu: 115m}}},
  {name: main, image: e, resources: {requests: {memory: 100Mi, cpu: 10m, ephemeral-storage: "0"}}}]}`
	asWritten = "first a 50Mi 0, proxy b 100Mi 0, last c 0 0, quiet d 120Mi 115m, main e 100Mi 10m"
	asAdvised = "first a 50Mi 0, proxy b 550Mi 115m, last c 0 0, quiet d 120Mi 115m, main e 1200Mi 115m"
)

func TestPatchesApplyWithKubectlAndWithKustomize(t *testing.T) {
	c := cluster.Shared(t)
	c.Create(cluster.Node("a", "8", "32Gi"))
	c.StartScheduler(cluster.SchedulerOptions{Stock: true})
	c.Metrics.SetLie(func(sample *cluster.Sample) {
		for i := range sample.Pods {
			sample.Pods[i].Containers = nil
			for name, mebibytes := range containersUse {
				use := v1.ResourceList{v1.ResourceMemory: *resource.NewQuantity(mebibytes<<20, resource.BinarySI), v1.ResourceCPU: resource.MustParse("100m")}
				sample.Pods[i].Containers = append(sample.Pods[i].Containers, metricsapi.ContainerMetrics{Name: name, Usage: use})
			}
		}
	})
	u, folder := user{t, c.Kubeconfig}, t.TempDir()
	kubectl := func(arguments ...string) string {
		return u.tool(folder, "kubectl", append(arguments, "--namespace", c.Namespace)...)
	}
	template := func(app, restart string) string {
		return fmt.Sprintf("template: {metadata: {labels: {app: %s}}, spec: "+podSpec+"}", app, restart)
	}
	manifests := "apiVersion: batch/v1\nkind: CronJob\nmetadata: {name: cronjob}\nspec: {schedule: '@yearly', jobTemplate: {spec: {" + template("cronjob", "Never") + "}}}\n"
	kinds := []string{"cronjob"}
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet"} {
		name := strings.ToLower(kind)
		manifests += fmt.Sprintf("---\napiVersion: apps/v1\nkind: %s\nmetadata: {name: %s}\nspec: {selector: {matchLabels: {app: %[2]s}}, %s}\n", kind, name, template(name, "Always"))
		kinds = append(kinds, name)
	}
	u.save(folder, "base/all.yaml", manifests)
	u.save(folder, "base/kustomization.yaml", "namespace: "+c.Namespace+"\nresources: [all.yaml]")
	kubectl("apply", "-k", "base")
	defer c.Delete("cronjob", "cronjob")
	cron, err := c.Client.BatchV1().CronJobs(c.Namespace).Get(t.Context(), "cronjob", metav1.GetOptions{})
	c.Must(err)
	c.Create(&batchv1.Job{Spec: cron.Spec.JobTemplate.Spec, ObjectMeta: metav1.ObjectMeta{
		Name: "cronjob-29000000", OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(cron, batchv1.SchemeGroupVersion.WithKind("CronJob"))},
	}})
	for _, kind := range kinds {
		c.Settle(kind, 1)
	}

	u.save(folder, "config.yaml", `apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles: [{schedulerName: plimsoll, plugins: {multiPoint: {enabled: [{name: Plimsoll}]}}, pluginConfig: [{name: Plimsoll, args: {usage: {warmUp: 0s}}}]}]`)
	patch := func(names ...string) string {
		return u.run(append([]string{"report", "-o", "patch", "-n", c.Namespace, "--config", filepath.Join(folder, "config.yaml")}, names...)...)
	}
	var all string
	c.Eventually("each workload to have a patch", func() bool { all = patch(); return strings.Count(all, "1200Mi") == len(kinds) })
	if strings.Contains(all, "was not read") {
		t.Error("a template was not read")
	}
	for _, kind := range kinds {
		u.save(folder, kind+".yaml", patch(kind+"/"+kind))
	}
	expect := func(after, want string) {
		t.Helper()
		for _, kind := range kinds {
			path := "{.spec.template.spec}"
			if kind == "cronjob" {
				path = "{.spec.jobTemplate.spec.template.spec}"
			}
			var got []string
			spec := decode[v1.PodSpec](u, kubectl("get", kind, kind, "-o", "jsonpath="+path))
			for _, container := range append(spec.InitContainers, spec.Containers...) {
				got = append(got, fmt.Sprint(container.Name, " ", container.Image, " ", container.Resources.Requests.Memory(), " ", container.Resources.Requests.Cpu()))
			}
			if strings.Join(got, ", ") != want || len(spec.InitContainers[1].Resources.Limits) != 1 || spec.InitContainers[1].RestartPolicy == nil {
				t.Errorf("after %s, the %s has %q in %+v", after, kind, got, spec)
			}
		}
	}

	u.save(folder, "overlay/requests.yaml", all)
	u.save(folder, "overlay/kustomization.yaml", "resources: [../base]\npatches: [{path: requests.yaml}]")
	kubectl("apply", "-k", "overlay")
	expect("Kustomize", asAdvised)
	kubectl("apply", "-k", "base")
	expect("the way back", asWritten)
	for _, kind := range kinds {
		kubectl("patch", kind, kind, "--patch-file", kind+".yaml")
	}
	expect("kubectl patch", asAdvised)
}
