package chart

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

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
