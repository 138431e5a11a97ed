package setup

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTheDefaultsAreTheRecommendedProfile(t *testing.T) {
	shipped, err := Read("../../../config/scheduler.yaml", nil)
	if err != nil {
		t.Fatal(err)
	}
	defaults, err := Defaults()
	if err != nil {
		t.Fatal(err)
	}
	want, got := shipped.Profiles[0], defaults.Profiles[0]
	if diff := cmp.Diff(want.Plugins, got.Plugins) + cmp.Diff(want.Args, got.Args) + cmp.Diff(want.SchedulerName, got.SchedulerName); diff != "" {
		t.Error(diff)
	}
}

const custom = `
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: /private/kubeconfig}
extenders: [{urlPrefix: "https://private.example", filterVerb: filter}]
profiles:
  - schedulerName: plain
  - schedulerName: watching
    plugins: {multiPoint: {enabled: [{name: Plimsoll}, {name: Homemade}]}}
    pluginConfig:
      - {name: Homemade, args: {password: private}}
      - name: Plimsoll
        args:
          mode: Observe
          headroom: {memoryCeilingPercent: 70}
          usage: {source: Prometheus, prometheus: {url: "https://private.example", tokenFile: /private/token}}
  - schedulerName: deciding
    plugins: {multiPoint: {enabled: [{name: Plimsoll}]}}
`

func TestWhatCannotRunHereIsNoted(t *testing.T) {
	s, err := Parse([]byte(custom), "test")
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"extenders", "without Homemade", "watching only observes"} {
		if !strings.Contains(strings.Join(s.Notes, " "), want) {
			t.Errorf("no note of %q in %q", want, s.Notes)
		}
	}
	for name, want := range map[string]bool{"plain": false, "watching": false, "deciding": true} {
		if s.Places(name) != want {
			t.Errorf("Places(%q) is not %t", name, want)
		}
	}
}

func TestAPortableConfigurationKeepsTheSettingsAndNothingPrivate(t *testing.T) {
	s, err := Parse([]byte(custom), "test")
	if err != nil {
		t.Fatal(err)
	}
	text, err := s.Portable()
	if err != nil || strings.Contains(string(text), "private") {
		t.Fatalf("got %s, %v", text, err)
	}
	again, err := Parse(text, "test")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(s.For("watching").Args.Settings, again.For("watching").Args.Settings); diff != "" {
		t.Error(diff)
	}
}
