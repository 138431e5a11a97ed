package chart

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	schedulerconfig "k8s.io/kube-scheduler/config/v1"
	"sigs.k8s.io/yaml"

	"plimsoll.dev/plimsoll/test/cluster"
)

func decode[V any](t *testing.T, text string) (value V) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}

func renderedProfiles(t *testing.T, values string) []schedulerconfig.KubeSchedulerProfile {
	t.Helper()
	text, err := helm(os.DevNull, values, chartArgs("template", "--show-only", "templates/configmap.yaml")...)
	if err != nil {
		t.Fatal(err)
	}
	config := decode[v1.ConfigMap](t, text).Data["scheduler.yaml"]
	return decode[schedulerconfig.KubeSchedulerConfiguration](t, config).Profiles
}

func TestManifestsAreCurrent(t *testing.T) {
	if output, err := exec.Command(cluster.RepoPath("config/manifests/render"), "--check").CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestProfilesEnableWhatTheRecommendedOneDoes(t *testing.T) {
	text, err := os.ReadFile(cluster.RepoPath("config/scheduler.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	recommended := decode[schedulerconfig.KubeSchedulerConfiguration](t, string(text)).Profiles[0]
	var names []string
	for _, profile := range renderedProfiles(t, "") {
		names = append(names, *profile.SchedulerName)
		if diff := cmp.Diff(recommended.Plugins, profile.Plugins); diff != "" {
			t.Errorf("%s: %s", *profile.SchedulerName, diff)
		}
	}
	if diff := cmp.Diff([]string{"plimsoll", "plimsoll-pack"}, names); diff != "" {
		t.Error(diff)
	}
}

func TestProfileOverridesSharedArguments(t *testing.T) {
	profiles := renderedProfiles(t, `
headroom: {memoryCeilingPercent: 90, maxHold: forever}
capacityRatio: {basis: Requests}
usage: {prometheus: {url: "http://127.0.0.1", queries: {podCPU: "a{b=\"{{ c }}\"}\n# d: e"}}}
profiles:
  plimsoll-pack: null
  plimsoll:
    headroom: {memoryCeilingPercent: 0}
    capacityRatio: {shape: [{utilization: 0, score: 10}]}`)
	want := decode[map[string]any](t, `
mode: Enforce
headroom: {memoryCeilingPercent: 0, maxHold: forever}
capacityRatio: {basis: Requests, shape: [{utilization: 0, score: 10}]}
usage: {source: MetricsServer, prometheus: {url: "http://127.0.0.1", queries: {podCPU: "a{b=\"{{ c }}\"}\n# d: e"}}}
scaleUp: {autoscaler: None, namespace: plimsoll}`)
	if len(profiles) != 1 {
		t.Fatalf("got %d profiles, want 1", len(profiles))
	}
	if diff := cmp.Diff(want, decode[map[string]any](t, string(profiles[0].PluginConfig[0].Args.Raw))); diff != "" {
		t.Error(diff)
	}
}

func TestBadValuesAreRefusedByName(t *testing.T) {
	for values, name := range map[string]string{
		"replica: 3":                            "replica",
		"mode: observe":                         "mode",
		"headroom: {memoryCeilingPercent: 101}": "memoryCeilingPercent",
		"usage: {source: Prometheus}":           "prometheus",
		"usage: {interval: 15}":                 "interval",
		"profiles: {plimsoll: {shortlist: 0}}":  "shortlist",
		"profiles: {default-scheduler: {}}":     "needs kubeadm.enabled",
	} {
		if _, err := helm(os.DevNull, values, chartArgs("template")...); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v, want an error with %q", values, err, name)
		}
	}
	_, err := helm(os.DevNull, "", "template", cluster.RepoPath("config/chart"))
	if err == nil || !strings.Contains(err.Error(), "image is required") {
		t.Errorf("with no image: got %v", err)
	}
}
