package chart

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	schedulerconfig "k8s.io/kube-scheduler/config/v1"
	"sigs.k8s.io/yaml"

	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/test/cluster"
)

func decode[V any](t *testing.T, text string) (value V) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}

// rendered returns the first object of a template.
func rendered[V any](t *testing.T, values, template string) V {
	t.Helper()
	text, err := helm(os.DevNull, values, chartArgs("template", "--show-only", "templates/"+template)...)
	if err != nil {
		t.Fatal(err)
	}
	return decode[V](t, text)
}

func renderedProfiles(t *testing.T, values string) []schedulerconfig.KubeSchedulerProfile {
	t.Helper()
	config := rendered[v1.ConfigMap](t, values, "configmap.yaml").Data["scheduler.yaml"]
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
usage: {source: MetricsServer, store: plimsoll/plimsoll-history, prometheus: {url: "http://127.0.0.1", queries: {podCPU: "a{b=\"{{ c }}\"}\n# d: e"}}}
scaleUp: {autoscaler: Auto, namespace: plimsoll}
votes: {podTopologySpread: 2, interPodAffinity: 2}`)
	if len(profiles) != 1 {
		t.Fatalf("got %d profiles, want 1", len(profiles))
	}
	if diff := cmp.Diff(want, decode[map[string]any](t, string(profiles[0].PluginConfig[0].Args.Raw))); diff != "" {
		t.Error(diff)
	}
}

func TestMovesAndDefaultsReachTheProfiles(t *testing.T) {
	profiles := renderedProfiles(t, `
usage: {history: 24h}
moves: {hotNodes: true, emptyNodes: true, after: 1m, maxAtOnce: 5}
defaults: {split: "spot=70%", split-min: on-demand=1, rebalance: true}
profiles:
  plimsoll-pack: {moves: {hotNodes: false}, defaults: {split: spot=1}}`)
	for i, own := range []string{
		`{moves: {hotNodes: true, after: 1m, maxAtOnce: 5}, defaults: {split: "spot=70%", split-min: on-demand=1, rebalance: true}}`,
		`{moves: {hotNodes: false, emptyNodes: true, after: 1m, maxAtOnce: 5}, defaults: {split: spot=1, rebalance: true}}`,
	} {
		type arguments struct{ Usage, Moves, Defaults map[string]any }
		want := decode[arguments](t, own)
		want.Usage = map[string]any{"source": "MetricsServer", "history": "24h", "store": "plimsoll/plimsoll-history"}
		raw := profiles[i].PluginConfig[0].Args.Raw
		if diff := cmp.Diff(want, decode[arguments](t, string(raw))); diff != "" {
			t.Errorf("%s: %s", *profiles[i].SchedulerName, diff)
		}
		if _, err := args.Decode(&runtime.Unknown{Raw: raw}); err != nil {
			t.Errorf("the plugin refuses the arguments of %s: %v", *profiles[i].SchedulerName, err)
		}
	}
}

func TestBadValuesAreRefusedByName(t *testing.T) {
	for values, name := range map[string]string{
		"usage: {store: history}":                                      "store",
		"moves: {hotnodes: true}":                                      "hotnodes",
		"profiles: {plimsoll: {moves: {emptyNodes: true}}}":            "profiles.plimsoll.moves.emptyNodes needs",
		"{moves: {emptyNodes: true}, profiles: {plimsoll-pack: null}}": "moves.emptyNodes needs a profile",
		"replica: 3":                            "replica",
		"mode: observe":                         "mode",
		"headroom: {memoryCeilingPercent: 101}": "memoryCeilingPercent",
		"usage: {source: Prometheus}":           "prometheus",
		"usage: {interval: 15}":                 "interval",
		"profiles: {plimsoll: {shortlist: 0}}":  "shortlist",
		"profiles: {default-scheduler: {}}":     "needs kubeadm.enabled",
		"extraArgs: ['--feature-gates=A=true,CoordinatedLeaderElection=true']": "CoordinatedLeaderElection needs kubeadm.enabled",
		"extraArgs: [--feature-gates, AllBeta=true]":                           "CoordinatedLeaderElection needs kubeadm.enabled",
		"{existingConfigMap: mine, kubeadm: {enabled: true}}":                  "existingConfigMap",
		"usage: {prometheus: {url: 'http://127.0.0.1', sigv4: {}}}":            "region",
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

func TestAPasswordInThePrometheusURLIsNeverRendered(t *testing.T) {
	for _, url := range []string{
		"https://me:hunter2@127.0.0.1", "http://:hunter2@127.0.0.1:9090/prefix", "https://me@example.com:hunter2@127.0.0.1",
		"https://me:hunter2/x@127.0.0.1", "https://me:hunter2@[::1]:9090",
	} {
		for _, others := range []string{"", "kubeadm: {enabled: true}"} {
			_, err := helm(os.DevNull, "usage: {prometheus: {url: '"+url+"'}}\n"+others, chartArgs("template")...)
			if err == nil || !strings.Contains(err.Error(), "tokenFile") || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%s: got %v, want a refusal that points to tokenFile and does not repeat the password", url, err)
			}
		}
	}
	for _, url := range []string{"https://me@127.0.0.1:9090", "http://127.0.0.1:9090/a?team=me@example.com", "http://[::1]:9090/@"} {
		if config := rendered[v1.ConfigMap](t, "usage: {prometheus: {url: '"+url+"'}}", "configmap.yaml"); !strings.Contains(config.Data["scheduler.yaml"], url) {
			t.Errorf("%s is missing from:\n%s", url, config.Data["scheduler.yaml"])
		}
	}
}

// The API server tests the one policy, so the other must say the same.
func TestKyvernoPolicyIsTheAdmissionPolicy(t *testing.T) {
	type policy struct {
		APIVersion, Kind string
		Spec             map[string]any
	}
	const values = "namespaceLabel: {enabled: true, kyverno: true}"
	kyverno := rendered[policy](t, values, "kyverno.yaml")
	delete(kyverno.Spec, "autogen")
	delete(kyverno.Spec, "evaluation")
	want := policy{"policies.kyverno.io/v1", "MutatingPolicy", rendered[policy](t, values, "namespace-label.yaml").Spec}
	if diff := cmp.Diff(want, kyverno); diff != "" {
		t.Error(diff)
	}

	text, err := helm(os.DevNull, values, chartArgs("template", "--show-only", "templates/kyverno.yaml",
		"--api-versions", "policies.kyverno.io/v1beta1/MutatingPolicy")...)
	if got := decode[policy](t, text).APIVersion; err != nil || got != "policies.kyverno.io/v1beta1" {
		t.Errorf("got %q and %v, want the only version that the cluster serves", got, err)
	}
}

func TestTheLabelSparesPodsWithClaimsWherePlimsollCannotAllocate(t *testing.T) {
	for version, want := range map[string]bool{"v1.33.5-eks-113cf36": true, "v1.34.0-gke.100": false} {
		text, err := helm(os.DevNull, "namespaceLabel: {kyverno: true}", chartArgs("template", "--kube-version", version, "--show-only", "templates/kyverno.yaml")...)
		if spares := strings.Contains(text, "resourceClaims"); err != nil || spares != want {
			t.Errorf("on %s: got %t and %v, want %t", version, spares, err, want)
		}
	}
}

func TestPodAndAccountValues(t *testing.T) {
	const values = `
podLabels: {team: "007", app.kubernetes.io/name: other}
podAnnotations: {note: "a: {{ b }}"}
extraEnv: [{name: HTTPS_PROXY, value: "http://127.0.0.1:3128"}]
extraArgs: ["--feature-gates=AllBeta=true,CoordinatedLeaderElection=false"]
serviceAccount: {annotations: {role: reader}}`
	pod := rendered[appsv1.Deployment](t, values, "deployment.yaml").Spec.Template
	// The selector's own label cannot be overridden.
	diff := cmp.Diff(map[string]string{"team": "007", "app.kubernetes.io/name": "plimsoll", "plimsoll.dev/scheduler": "default-scheduler"}, pod.Labels) +
		cmp.Diff("a: {{ b }}", pod.Annotations["note"]) +
		cmp.Diff(rendered[v1.ConfigMap](t, values, "configmap.yaml").Data["scheduler.yaml"], pod.Annotations["config/scheduler.yaml"]) +
		cmp.Diff([]v1.EnvVar{{Name: "HTTPS_PROXY", Value: "http://127.0.0.1:3128"}}, pod.Spec.Containers[0].Env) +
		cmp.Diff(map[string]string{"role": "reader"}, rendered[v1.ServiceAccount](t, values, "identity.yaml").Annotations)
	if diff != "" {
		t.Error(diff)
	}
}

func TestADisabledChartInstallsNothing(t *testing.T) {
	const values = `{enabled: false, namespaceLabel: {enabled: true, kyverno: true}, monitoring: {dashboard: true}}`
	if text, err := helm(os.DevNull, values, "template", cluster.RepoPath("config/chart"), "--values", "-"); err != nil || strings.TrimSpace(text) != "" {
		t.Errorf("got %v and:\n%s", err, text)
	}
}

func TestNotesPointToSectionsThatExist(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(cluster.RepoPath(path))
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	notes := read("config/chart/templates/NOTES.txt")
	pointers := regexp.MustCompile(`"([^"\n]+)" in (docs/\w+\.md)`).FindAllStringSubmatch(notes, -1)
	if len(pointers) == 0 || len(pointers) != strings.Count(notes, "docs/") {
		t.Errorf("only %d of the pointers name a section", len(pointers))
	}
	for _, pointer := range pointers {
		if !strings.Contains(read(pointer[2]), "# "+pointer[1]+"\n") {
			t.Errorf("%s has no section %q", pointer[2], pointer[1])
		}
	}
}
