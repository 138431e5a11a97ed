package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	. "plimsoll.dev/plimsoll/test/cluster"
)

// bareProfile enables the plugin and says nothing else. More YAML may follow it.
const bareProfile = `
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: plimsoll
    plugins: {multiPoint: {enabled: [{name: Plimsoll}]}}
`

func TestOneEntryEnablesEverything(t *testing.T) {
	b := newBed(t, spot("spot"), onDemand("on-demand"), busy("spot"))
	b.resident("hog", "on-demand", 40)
	b.startWith(SchedulerOptions{Config: bareProfile})
	b.expectRoom("on-demand", line-40)
	b.deploy(8, "web", threeToOne).Expect(t, Counts{"spot": 6, "on-demand": 2})
	b.awaitSeats("web")
}

func TestFilterAndScoreAloneHoldTheLineAndSayWhatIsLost(t *testing.T) {
	b := newBed(t, node("hot"))
	b.Metrics.SetNodeMemory("hot", "90Gi")
	b.startWith(SchedulerOptions{Config: strings.Replace(bareProfile, "multiPoint:", "filter: {enabled: [{name: Plimsoll}]}, score:", 1) +
		"    pluginConfig: [{name: Plimsoll, args: {}}]"})
	b.expectHeld(b.try("job"), memoryLine)
	b.Metrics.SetNodeMemory("hot", "10Gi")
	b.awaitOn("hot", "job")
	if said := strings.Count(b.scheduler.Log(), "enable it under multiPoint"); said != 1 {
		t.Errorf("it said %d times what is lost", said)
	}
}

func TestProfilesShareOnePollerAndCountEachOthersPods(t *testing.T) {
	b := newBed(t, node("a"))
	before := b.Metrics.Polls()
	b.startWith(SchedulerOptions{Args: "usage: {interval: 1h, maxAge: 2h}", Config: bareProfile + `
    pluginConfig: [{name: Plimsoll, args: {}}]
  - schedulerName: pack
    plugins: {multiPoint: {enabled: [{name: Plimsoll}]}}
    pluginConfig: [{name: Plimsoll, args: {capacityRatio: {strategy: Pack}, headroom: {memoryCeilingPercent: 50}}}]`})
	pack := func(p *v1.PodTemplateSpec) { p.Spec.SchedulerName = "pack" }
	b.expectOn("a", "packed", pack, needs(30))
	b.expectRoom("a", line-30)
	b.expectOn("a", "spread", needs(15))
	b.expectHeld(b.try("over-its-line", pack, needs(10)), "memory line of 50")
	if polls := b.Metrics.Polls() - before; polls != 1 {
		t.Errorf("two profiles took %d samples", polls)
	}
}

// extender serves a filter that rejects one node, and returns the configuration that calls it.
func extender(t *testing.T, rejected string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var args extenderv1.ExtenderArgs
		if err := json.NewDecoder(r.Body).Decode(&args); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		passed := slices.DeleteFunc(*args.NodeNames, func(name string) bool { return name == rejected })
		_ = json.NewEncoder(w).Encode(extenderv1.ExtenderFilterResult{NodeNames: &passed})
	}))
	t.Cleanup(server.Close)
	return "extenders: [{urlPrefix: '" + server.URL + "', filterVerb: filter, nodeCacheCapable: true}]"
}

func TestExtenderMayRejectTheBestClass(t *testing.T) {
	b := newBed(t, node("first", pool("first")), node("second", pool("second")), node("hot", pool("first")), node("last"))
	b.Metrics.SetNodeMemory("hot", "90Gi")
	b.Metrics.SetNodeMemory("second", "30Gi")
	b.startWith(SchedulerOptions{Config: bareProfile + extender(t, "first")})
	b.expectOn("second", "job", PreferNodes(100, "pool", "first"), PreferNodes(1, "pool", "second"))
	b.deploy(8, "web", Rule("split-by", "pool"), Rule("split", "first=3,second=1")).Expect(t, Counts{"second": 8})
	b.expectHeld(b.try("cornered", OnlyOn("pool", "first"), PreferNodes(1, "pool", "second")), memoryLine)
}

func TestObserveDecidesNothingAndSaysWhatWouldDiffer(t *testing.T) {
	b := newBed(t, spot("hot", pool("large")), onDemand("small", pool("small")), busy("small"))
	b.Metrics.SetNodeMemory("hot", "90Gi")
	b.startWith(SchedulerOptions{Config: bareProfile + "    pluginConfig: [{name: Plimsoll, args: {mode: Observe}}]"})
	b.expectOn("hot", "refused")
	if event := b.AwaitEvent("WouldDiffer", "refused"); event.Type != v1.EventTypeNormal {
		t.Errorf("WouldDiffer has type %s", event.Type)
	} else {
		b.expectWords(event.Message, memoryLine)
	}
	b.expectOn("small", "same", pinnedTo("small"))
	b.expectOn("hot", "outranked", small, large, Priority("system-node-critical"))
	b.AwaitEvent("WouldDiffer", "outranked")
	for _, outcome := range []string{"refused", "same", "outranked"} {
		b.awaitMetric(1, "plimsoll_observed_pods_total", "outcome="+outcome)
	}
	b.expectNoEvent("WouldDiffer", "same")

	b.deploy(3, "web", threeToOne, Rule("split-max", "spot=1"), forever, pinnedTo("hot"))
	for _, write := range b.Writes() {
		if write.Resource == "pods" {
			t.Errorf("an observer wrote: %+v", write)
		}
	}
}

// The recommended profile turns the stock resource scores off, and an observer must not leave a gap.
func TestObserveInTheRecommendedProfileStillBalancesByRequests(t *testing.T) {
	b := newBed(t, node("hot"), node("cool"), busy("cool"))
	b.Metrics.SetNodeMemory("hot", "90Gi")
	b.start("mode: Observe")
	b.Create(Pods(8, "job")...)
	b.Settle("job", 8)
	b.Placed("job").Expect(t, Counts{"hot": 8})
}
