package prometheus

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"plimsoll.dev/plimsoll/internal/usage"
)

func TestSource(t *testing.T) {
	server := Start(t, "", clusterHistory())
	for name, test := range map[string]func(*testing.T, *Server){
		"default queries": defaultQueries, "custom queries": customQueries, "useless queries": uselessQueries,
		"token and CA": tokenAndCA, "slow reply": slowReply, "the manual's queries": manualsQueries, "tenant": tenant, "SigV4": sigV4,
		"a proxy that takes only GET": onlyGET, "matchers and containers": matchersAndContainers,
	} {
		t.Run(name, func(t *testing.T) { test(t, server) })
	}
}

func newSource(t *testing.T, config usage.PrometheusConfig) usage.Source {
	t.Helper()
	config.URL += fmt.Sprintf("?time=%d", now)
	source, err := usage.NewPrometheus(config)
	if err != nil {
		t.Fatal(err)
	}
	return source
}

func figure(memoryMiB, cpuMillis, ageSeconds int64, parts ...usage.Container) usage.Figure {
	return usage.Figure{MemoryBytes: memoryMiB * mib, CPUMillis: cpuMillis, AtMillis: (now - ageSeconds) * 1000, Containers: parts}
}

func part(name string, memoryMiB, cpuMillis int64) usage.Container {
	return usage.Container{Name: name, MemoryBytes: memoryMiB * mib, CPUMillis: cpuMillis}
}

func wantError(t *testing.T, source usage.Source, parts ...string) {
	t.Helper()
	sample, err := source.Sample(t.Context())
	for _, part := range parts {
		if sample != nil || err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v and error %v, want only an error with %q", sample, err, part)
		}
	}
}

// Whatever is NaN, absurd or only half there is left out, and harms nothing else.
func defaultQueries(t *testing.T, server *Server) {
	got, err := newSource(t, usage.PrometheusConfig{URL: server.URL}).Sample(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	want := &usage.Sample{
		Nodes: map[string]usage.Figure{
			"10.0.0.1": figure(1300, 750, 7), // once, though two jobs scrape it
			"fd00::2":  figure(2300, 750, 21),
			"10.0.0.3": figure(3300, 750, 240), // with its true age, for maxAge to judge
			"named":    figure(6300, 750, 7),
		},
		Pods: map[types.NamespacedName]usage.Figure{
			{Namespace: "shop", Name: "web"}:  figure(310, 500, 4, part("app", 300, 500)), // without the crashed container
			{Namespace: "shop", Name: "db-0"}: figure(100, 250, 9),                        // not its namesake
			{Namespace: "shop", Name: "gone"}: figure(500, 1000, 240),
			{Namespace: "shop", Name: "cart"}: figure(250, 375, 5, part("app", 200, 250), part("sidecar", 50, 125)), // its two running containers, once each
		},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func customQueries(t *testing.T, server *Server) {
	timed := func(metric string) string {
		return fmt.Sprintf(`sum by (node) (%[1]s) or label_replace(max by (node) (timestamp(%[1]s)), "plimsoll", "time", "", "")`, metric)
	}
	for name, test := range map[string]struct {
		memory, cpu string
		freshAge    int64
	}{
		"a selector":               {"custom_bytes # a comment", "custom_cores", 5},
		"an expression with times": {timed("custom_bytes"), "custom_cores", 5},
		"CPU that is older":        {"custom_bytes", timed("custom_cores"), 15},
	} {
		queries := usage.PrometheusQueries{NodeMemory: test.memory, NodeCPU: test.cpu}
		got, err := newSource(t, usage.PrometheusConfig{URL: server.URL, Queries: queries}).Sample(t.Context())
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		want := map[string]usage.Figure{"fresh": figure(64, 1500, test.freshAge), "stale": figure(32, 2000, 280)}
		if diff := cmp.Diff(want, got.Nodes); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func matchersAndContainers(t *testing.T, server *Server) {
	own := usage.PrometheusQueries{PodMemory: "pod_memory_working_set_bytes", PodCPU: "irate(pod_cpu_usage_seconds_total[5m])"}
	for name, test := range map[string]struct {
		config usage.PrometheusConfig
		pods   int
		web    usage.Figure
	}{
		"the user's own sums":    {usage.PrometheusConfig{Queries: own}, 1, figure(310, 500, 3)},
		"the same with matchers": {usage.PrometheusConfig{Queries: own, Matchers: `job!=""`}, 1, figure(310, 500, 3, part("app", 300, 500))},
		"matchers alone":         {usage.PrometheusConfig{Matchers: `job=~"kubelet|node-exporter", pod!="gone"`}, 2, figure(310, 500, 4, part("app", 300, 500))},
		"a query that fails":     {usage.PrometheusConfig{Queries: usage.PrometheusQueries{ContainerCPU: "sum("}}, 4, figure(310, 500, 4)},
	} {
		test.config.URL = server.URL
		got, err := newSource(t, test.config).Sample(t.Context())
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if len(got.Pods) != test.pods || !cmp.Equal(got.Pods[types.NamespacedName{Namespace: "shop", Name: "web"}], test.web) {
			t.Errorf("%s: got %+v", name, got.Pods)
		}
	}
}

// manualsQueries runs each example under "Queries" in the manual, where two jobs export the container.
func manualsQueries(t *testing.T, server *Server) {
	page, err := os.ReadFile("../../docs/prometheus.md")
	if err != nil {
		t.Fatal(err)
	}
	examples := regexp.MustCompile("(?s)```yaml\n(queries:.*?)```").FindAllSubmatch(page, -1)
	if len(examples) == 0 {
		t.Fatal("the manual has no example")
	}
	for _, example := range examples {
		config := usage.PrometheusConfig{URL: server.URL}
		if err := yaml.UnmarshalStrict(example[1], &config); err != nil {
			t.Fatal(err)
		}
		got, err := newSource(t, config).Sample(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if web := got.Pods[types.NamespacedName{Namespace: "shop", Name: "web"}]; !cmp.Equal(web, figure(310, 500, 3)) || !cmp.Equal(got.Nodes["a"], figure(1400, 750, 3)) {
			t.Errorf("%s gives %+v", example[1], got)
		}
	}
}

func uselessQueries(t *testing.T, server *Server) {
	for _, test := range []struct {
		queries      usage.PrometheusQueries
		field, cause string
	}{
		{usage.PrometheusQueries{NodeMemory: "absent_metric"}, "nodeMemory", "of 0 series"},
		{usage.PrometheusQueries{PodCPU: "absent_metric"}, "podCPU", "of 0 series"},
		{usage.PrometheusQueries{NodeCPU: "custom_cores * NaN"}, "nodeCPU", "of 2 series"},
		{usage.PrometheusQueries{PodMemory: "custom_bytes"}, "podMemory", "namespace and pod"},
		{usage.PrometheusQueries{NodeMemory: "sum by (node) (custom_bytes)"}, "nodeMemory", "when its figures were measured"},
		{usage.PrometheusQueries{NodeMemory: "custom_bytes"}, "nodeMemory", "no node has a value in both"},
		{usage.PrometheusQueries{NodeCPU: "sum("}, "nodeCPU", "parse error"},
		{usage.PrometheusQueries{NodeCPU: "custom_cores[1m]"}, "nodeCPU", "not an instant vector"},
		{usage.PrometheusQueries{NodeCPU: "1"}, "nodeCPU", "not an instant vector"},
	} {
		source := newSource(t, usage.PrometheusConfig{URL: server.URL, Queries: test.queries})
		wantError(t, source, "usage.prometheus.queries."+test.field, test.cause)
	}
}

// The pods' figures have come, and the nodes' stall halfway.
func slowReply(t *testing.T, server *Server) {
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	var answered atomic.Int32
	slow := front(t, server, func(w http.ResponseWriter, r *http.Request) bool {
		if !bytes.Contains(peek(r), []byte("node_memory")) {
			answered.Add(1)
			return true
		}
		_, _ = w.Write([]byte(`{"status":"success",`))
		_ = http.NewResponseController(w).Flush()
		giveUp()
		<-r.Context().Done()
		return false
	})
	slow.Start()
	sample, err := newSource(t, usage.PrometheusConfig{URL: slow.URL + "/prefix"}).Sample(ctx)
	if sample != nil || !errors.Is(err, context.Canceled) {
		t.Errorf("got %v and error %v, want only the context's error", sample, err)
	}
	if got := answered.Load(); got != 2 {
		t.Errorf("%d queries came before the nodes', want the pods' 2", got)
	}
}
