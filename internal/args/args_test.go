package args

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"plimsoll.dev/plimsoll/cshim"
)

func decode(text string) (*Args, error) { return Decode(&runtime.Unknown{Raw: []byte(text)}) }

func TestTheRecommendedProfileShowsTheDefaultsAndCastsTheVotes(t *testing.T) {
	file, err := os.ReadFile("../../config/scheduler.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var config struct {
		Profiles []struct {
			PluginConfig []struct{ Args runtime.RawExtension }
		}
	}
	if err := yaml.Unmarshal(file, &config); err != nil {
		t.Fatal(err)
	}
	want, _ := Decode(nil)
	for _, text := range []string{"", "{}", "null", "usage: {interval: null}"} {
		if got, err := decode(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %+v and %v, want %+v", text, got, err, want)
		}
	}
	// Votes cannot be a default: a profile that keeps the stock scorers would count them twice.
	want.Votes.Spread, want.Votes.Affinity = 2, 2
	if got, err := decode(string(config.Profiles[0].PluginConfig[0].Args.Raw)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("the profile gives %+v and %v, want %+v", got, err, want)
	}
}

func TestEachArgumentReachesItsSetting(t *testing.T) {
	got, err := decode(`
mode: Observe
usage: {source: Prometheus, interval: 1s, maxAge: 2s, warmUp: 0, history: 1h, store: a/b, prometheus: {url: somewhere}}
headroom: {memoryCeilingPercent: 92.5, cpuCeilingPercent: 70, maxHold: Forever}
capacityRatio:
  basis: Requests
  shape: [{utilization: 0, score: 1}, {utilization: 80, score: 10}]
  resources: [{name: nvidia.com/gpu, weight: 5}, {name: ephemeral-storage}]
preferences: Weighted
shortlist: 1
scaleUp: {autoscaler: Karpenter, namespace: spare, maxStandIns: 7}
resize: {after: 2h}
moves: {hotNodes: true, deleteEmptyDirData: true, after: 1m, maxAtOnce: 2}`)
	if err != nil {
		t.Fatal(err)
	}
	want := &Args{
		Observe: true, Usage: Usage{Source: Prometheus, Interval: time.Second}, ScaleUp: ScaleUp{Karpenter, "spare", 7},
		History: History{time.Hour, types.NamespacedName{Namespace: "a", Name: "b"}}, Moves: Moves{true, false, true, time.Minute, 2},
		Resize: Resize{2 * time.Hour},
		Scored: []v1.ResourceName{"nvidia.com/gpu", "ephemeral-storage"},
		Settings: cshim.Settings{
			IntervalMs: 1000, MaxAgeMs: 2000, MaxHoldMs: cshim.Forever, CeilingBp: [...]int32{9250, 7000},
			GuardNewNodes: 1, ByRequests: 1, Weighted: 1, Shortlist: 1, Strategy: cshim.Shape, ScoredCount: 2, PointCount: 2,
			Scored: [cshim.MaxScored]cshim.Scored{{Resource: cshim.Extended, Weight: 5}, {Resource: cshim.Storage, Weight: 1}},
			Shape:  [cshim.MaxPoints]cshim.Point{{Utilization: 0, Score: 1}, {Utilization: 80, Score: 10}},
			Curve:  got.Settings.Curve,
		},
	}
	if want.Usage.Prometheus.URL = "somewhere"; !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func repeated(format string, times int) (text string) {
	for i := range times {
		text += fmt.Sprintf(format, i) + ","
	}
	return text
}

func TestABadArgumentIsNamed(t *testing.T) {
	for field, texts := range map[string][]string{
		"shortlists":                    {"shortlists: 1"},
		"Shortlist":                     {"Shortlist: 1"},
		"usage.intervall":               {"usage: {intervall: 1s}"},
		"usage.prometheus.queries.disk": {"usage: {prometheus: {queries: {disk: x}}}"},
		"mode":                          {"mode: enforce", "mode: 1", "mode: Observe\nmode: Enforce"},
		"usage.source":                  {"usage: {source: Datadog}"},
		"usage.interval":                {"usage: {interval: 15}", "usage: {interval: 0s}", "usage: {interval: [1s]}", "usage: {interval: 99999h}"},
		"usage.maxAge":                  {"usage: {maxAge: -1m}", "usage: {maxAge: forever}"},
		"usage.warmUp":                  {"usage: {warmUp: -1s}", "usage: {warmUp: soon}"},
		"usage.history":                 {"usage: {history: 8d}", "usage: {history: -1h}"},
		"usage.store":                   {"usage: {store: history}", "usage: {store: a/b/c}", "usage: {store: /b}"},
		"moves.after":                   {"moves: {after: 5}"},
		"resize.after":                  {"resize: {after: 1d}", "resize: {after: 0s}"},
		"moves.maxAtOnce":               {"moves: {maxAtOnce: 0}"},
		"headroom.maxHold":              {"headroom: {maxHold: -5m}", "headroom: {maxHold: never}"},
		"headroom.memoryCeilingPercent": {"headroom: {memoryCeilingPercent: 100.01}", "headroom: {memoryCeilingPercent: 85%}", "headroom: {memoryCeilingPercent: 42949757.96}"},
		"headroom.cpuCeilingPercent":    {"headroom: {cpuCeilingPercent: -1}", "headroom: {cpuCeilingPercent: 1.0}", "headroom: {cpuCeilingPercent: 0.92}", "headroom: {cpuCeilingPercent: 1e300}"},
		"preferences":                   {"preferences: Soft"},
		"shortlist":                     {"shortlist: 0", "shortlist: 101", "shortlist: 1.5", "shortlist: 4294967297"},
		"scaleUp.autoscaler":            {"scaleUp: {autoscaler: KEDA}"},
		"scaleUp.namespace":             {"scaleUp: {namespace: Not/One}", `scaleUp: {namespace: ""}`},
		"scaleUp.maxStandIns":           {"scaleUp: {maxStandIns: 0}"},
		"capacityRatio.basis":           {"capacityRatio: {basis: Limits}"},
		"capacityRatio.strategy":        {"capacityRatio: {strategy: Even}", "capacityRatio: {strategy: Pack, shape: [{}]}"},
		"capacityRatio.resources":       {"capacityRatio: {resources: []}", "capacityRatio: {resources: [" + repeated("{name: a.b/r%d}", 9) + "]}"},
		"capacityRatio.shape":           {"capacityRatio: {shape: []}", "capacityRatio: {shape: [" + repeated("{utilization: %d}", 102) + "]}"},

		"capacityRatio.resources[1].name":    {"capacityRatio: {resources: [{name: cpu}, {name: ram}]}", "capacityRatio: {resources: [{name: cpu}, {name: cpu}]}"},
		"capacityRatio.resources[1].weight":  {"capacityRatio: {resources: [{name: cpu}, {name: memory, weight: 0}]}"},
		"capacityRatio.shape[1].utilization": {"capacityRatio: {shape: [{utilization: 5}, {utilization: 5}]}", "capacityRatio: {shape: [{}, {utilization: 101}]}"},
		"capacityRatio.shape[0].score":       {"capacityRatio: {shape: [{score: 11}]}"},
	} {
		for _, text := range texts {
			if _, err := decode(text); err == nil || !strings.Contains(err.Error(), field) {
				t.Errorf("%.70q gives %v, want an error that names %s", text, err, field)
			}
		}
	}
}
