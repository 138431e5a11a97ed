package usage

import (
	"fmt"
	"io"
	"net/http"
	"path"
	"reflect"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest/fake"
)

const (
	stamp   = `"timestamp": "2026-01-01T12:00:00Z"`
	stampMs = 1767268800_000
	noItems = `{"items": []}`
)

func sampleOf(t *testing.T, nodes, pods string) (*Sample, error) {
	return sourceOf(map[string]string{"nodes": nodes, "pods": pods}).Sample(t.Context())
}

// sourceOf takes an empty reply for a 503.
func sourceOf(replies map[string]string) Source {
	reply := func(request *http.Request) (*http.Response, error) {
		body, status := replies[path.Base(request.URL.Path)], http.StatusOK
		if body == "" {
			status = http.StatusServiceUnavailable
		}
		return &http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader(body))}, nil
	}
	client := &fake.RESTClient{NegotiatedSerializer: scheme.Codecs.WithoutConversion(), Client: fake.CreateHTTPClient(reply)}
	return NewMetricsServer(client)
}

func listOf(items ...string) string {
	return `{"kind": "List", "metadata": {"items": 1}, "items": [` + strings.Join(items, ",") + `]}`
}

func nodeItem(name, memory, cpu string) string {
	return fmt.Sprintf(`{"metadata": {"name": %q}, %s, "window": "20s", "usage": {"memory": %q, "cpu": %q}}`, name, stamp, memory, cpu)
}

func podItem(name string, memories ...string) string {
	for i, memory := range memories {
		memories[i] = fmt.Sprintf(`{"name": "c", "usage": {"memory": %q, "cpu": "10m"}}`, memory)
	}
	return fmt.Sprintf(`{"metadata": {"name": %q, "namespace": "ns"}, %s, "containers": [%s]}`, name, stamp, strings.Join(memories, ","))
}

func TestMetricsServerQuantities(t *testing.T) {
	var leftOut Figure
	for quantities, want := range map[[2]string]Figure{
		{"1048576Ki", "250499999n"}:     {1 << 30, 250, stampMs, nil},
		{"1.5G", "2"}:                   {1_500_000_000, 2000, stampMs, nil},
		{"0", "0"}:                      {0, 0, stampMs, nil},
		{"1e3", "1e-3"}:                 {1000, 1, stampMs, nil},
		{"7Ei", "1e+99"}:                {largestAmount, largestAmount, stampMs, nil},
		{"1Ki", "NaN"}:                  {1024, 0, stampMs, nil},
		{"1Ki", "0e999"}:                {1024, 0, stampMs, nil},
		{"0e999", "1"}:                  leftOut,
		{"1e2000000000", "1"}:           leftOut,
		{"1e-2000000000", "1"}:          leftOut,
		{strings.Repeat("9", 999), "1"}: leftOut,
		{"-1Mi", "1"}:                   leftOut,
		{"", "1"}:                       leftOut,
		{"lots", "1"}:                   leftOut,
	} {
		sample, err := sampleOf(t, listOf(nodeItem("n", quantities[0], quantities[1])), noItems)
		if err != nil || !reflect.DeepEqual(sample.Nodes["n"], want) {
			t.Errorf("%.20q gives %+v and %v, want %+v", quantities, sample, err, want)
		}
	}
}

func TestMetricsServerBadItemsSpoilNoOthers(t *testing.T) {
	sample, err := sampleOf(t, noItems, listOf(
		podItem("first", "1Ki", "2Ki"), `null`, `7`, `"text"`, `[]`, `{}`, `{"containers": 3}`,
		podItem("no containers"), podItem("half read", "1Ki", "?"),
		strings.Replace(podItem("no time", "1Ki"), stamp, `"timestamp": null`, 1),
		strings.Replace(podItem("wrong time", "1Ki"), stamp, `"timestamp": "noon"`, 1),
		podItem("last", "7Ei", "7Ei"),
	))
	want := map[types.NamespacedName]Figure{
		{Namespace: "ns", Name: "first"}: {3072, 20, stampMs, []Container{{"c", 1024, 10}, {"c", 2048, 10}}},
		{Namespace: "ns", Name: "last"}:  {largestAmount, 20, stampMs, []Container{{"c", largestAmount, 10}, {"c", largestAmount, 10}}},
	}
	if err != nil || !reflect.DeepEqual(sample.Pods, want) {
		t.Errorf("got %+v and %v, want %+v", sample, err, want)
	}
}

func TestMetricsServerEmptyLists(t *testing.T) {
	for _, reply := range []string{noItems, `{"items": null}`, `{"items": null, "kind": "List"}`} {
		if sample, err := sampleOf(t, reply, reply); err != nil || len(sample.Nodes)+len(sample.Pods) > 0 {
			t.Errorf("%s gives %+v and %v", reply, sample, err)
		}
	}
}

// Half a list would pass for a cluster in which the other pods use nothing.
func TestMetricsServerBrokenRepliesGiveNoSample(t *testing.T) {
	whole := listOf(podItem("a", "1Ki"), podItem("b", "1Ki"))
	broken := []string{`<html>`, `[]`, `{"kind": "Status"}`, `{"items": {}}`, `{"items": [{]}`}
	for length := range len(whole) - len("}") {
		broken = append(broken, whole[:length])
	}
	for _, reply := range broken {
		for kind, replies := range map[string][2]string{"nodes": {reply, noItems}, "pods": {noItems, reply}} {
			if sample, err := sampleOf(t, replies[0], replies[1]); sample != nil || err == nil || !strings.Contains(err.Error(), kind+".metrics.k8s.io") {
				t.Errorf("%s of %q gives %+v and %v", kind, reply, sample, err)
			}
		}
	}
}

func TestAnAdaptersRepeatedFigureKeepsItsFirstTime(t *testing.T) {
	replies := map[string]string{"pods": noItems}
	source := sourceOf(replies)
	for _, step := range []struct {
		what           string
		second         int64
		window, memory string
		wantSecond     int64
	}{
		{"the first", 0, "5m0s", "1000", 0},
		{"a repeat", 15, "5m0s", "1000", 0},
		{"the exporter is dead", 280, "5m0s", "1000", 0},
		{"a new scrape", 300, "5m0s", "1001", 300},
		{"its repeat", 315, "1m0s", "1001", 300},
		{"a clock set back", 200, "5m0s", "1001", 200},
		{"metrics-server's times are true", 330, "15.2s", "1001", 330},
		{"and stay so", 345, "15.2s", "1001", 345},
	} {
		// CPU differs each time, as rate() over a series that has stopped does.
		replies["nodes"] = listOf(fmt.Sprintf(`{"metadata": {"name": "n"}, "timestamp": %q, "window": %q, "usage": {"memory": %q, "cpu": "%dm"}}`,
			time.UnixMilli(stampMs+1000*step.second).Format(time.RFC3339), step.window, step.memory, step.second))
		sample, err := source.Sample(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if got := (sample.Nodes["n"].AtMillis - stampMs) / 1000; got != step.wantSecond {
			t.Errorf("%s: dated at second %d, want %d", step.what, got, step.wantSecond)
		}
	}
}
