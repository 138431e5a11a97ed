package chart

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/args"
	"plimsoll.dev/plimsoll/internal/history"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/test/cluster"
	"plimsoll.dev/plimsoll/test/prometheus"
)

// What the default queries read from node-exporter and cAdvisor, for one node and its working set.
const exported = `
node_memory_AnonPages_bytes{node=%[1]q} %[2]d
node_memory_Cached_bytes{node=%[1]q} 0
node_memory_Buffers_bytes{node=%[1]q} 0
node_memory_Inactive_file_bytes{node=%[1]q} 0
node_cpu_seconds_total{node=%[1]q,cpu="0",mode="user"} 1
container_memory_working_set_bytes{namespace="kube-system",pod=%[1]q} 1
container_cpu_usage_seconds_total{namespace="kube-system",pod=%[1]q} 1
`

// The metrics API shows both nodes idle, and the account may not read it.
func TestLineHoldsOnPrometheusFigures(t *testing.T) {
	exporter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		_, _ = fmt.Fprintf(w, exported, "hot", 15<<30)
		_, _ = fmt.Fprintf(w, exported, "cool", 1<<30)
	}))
	defer exporter.Close()
	server := prometheus.Start(t, fmt.Sprintf(
		"scrape_configs: [{job_name: nodes, scrape_interval: 1s, static_configs: [{targets: [%q]}]}]", exporter.Listener.Addr()), "")

	c := install(t, fmt.Sprintf("usage: {source: Prometheus, interval: 1s, prometheus: {url: %q}}", server.URL))
	c.Create(cluster.Node("hot", "8", "16Gi"), cluster.Node("cool", "8", "16Gi"))
	c.Eventually("two scrapes", func() bool {
		count, err := server.Count(c.Context(), "irate(node_cpu_seconds_total[5m])")
		return err == nil && count == 2
	})
	startReplica(t, c, c.KubeconfigFor(home, home))

	c.Create(cluster.Pod("held", cluster.OnlyOn("kubernetes.io/hostname", "hot")))
	if pending := c.Decided("held", 1); len(pending) != 1 {
		t.Error("a pod was placed over the line")
	}
	c.Create(cluster.Pods(4, "web")...)
	c.Settle("web", 4)
	c.Placed("web").Expect(t, cluster.Counts{"cool": 4})
}

func TestAnEmptyHistoryIsFilledWhilePodsArePlaced(t *testing.T) {
	const day = 24 * time.Hour
	now, template := time.Now(), cluster.Template("web")
	server := prometheus.Serve(t, "", prometheus.Backfill(t, func(out io.Writer) {
		prometheus.WriteNode(out, "a", now.Add(-time.Second))
		prometheus.WriteRuns(out, prometheus.Run{
			Namespace: "default", Pod: "web-5d8f7c9b6-x2x4q", Container: template.Spec.Containers[0].Name,
			From: now.Add(-3*day - time.Second), To: now, MemoryMiB: prometheus.Flat[int64](900), Cores: prometheus.Flat(0.25),
		})
	}))
	target, _ := url.Parse(server.URL)
	placed := make(chan struct{})
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Body = io.NopCloser(strings.NewReader(string(body))); strings.Contains(string(body), "_over_time") {
			select {
			case <-placed:
			case <-r.Context().Done():
			}
		}
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}))
	t.Cleanup(slow.Close)

	c := install(t, fmt.Sprintf("usage: {source: Prometheus, interval: 250ms, prometheus: {url: %q}}", slow.URL))
	c.Create(cluster.Node("a", "8", "16Gi"), cluster.Deployment(1, template))
	c.Eventually("the replica", func() bool {
		pods, err := c.Client.CoreV1().Pods("default").List(c.Context(), metav1.ListOptions{})
		return err == nil && len(pods.Items) == 1
	})
	startReplica(t, c, c.KubeconfigFor(home, home))
	c.Settle("web", 1)
	close(placed)

	pods, err := c.Client.CoreV1().Pods("default").List(c.Context(), metav1.ListOptions{})
	c.Must(err)
	defaults, err := args.Decode(nil)
	c.Must(err)
	c.Eventually("the store to hold the past", func() bool {
		stored, _ := history.Read(c.Context(), c.Client, types.NamespacedName{Namespace: home, Name: store})
		h, pod := history.New(defaults, nil, time.Now), &pods.Items[0]
		if h.Restore(stored) != nil {
			return false
		}
		got := h.OfPending(pod, podinfo.LikesOf(pod, &cshim.Rules{}, nil)).Workload
		return got.Highest == 900<<20 && got.WatchedMs > (3*day-time.Hour).Milliseconds()
	})
}
