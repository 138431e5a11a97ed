package prometheus

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

const (
	now = 1_790_000_000 // every query is pinned to this Unix time, so no result depends on the clock
	mib = 1 << 20
)

// history is OpenMetrics lines by metric name.
type history map[string][]string

// add records ten minutes of scrapes, the last of them age seconds ago.
func (h history) add(name, labels string, age int, first, perSecond float64) {
	for elapsed := 0; elapsed <= 600; elapsed += 10 {
		h[name] = append(h[name], fmt.Sprintf("%s{%s} %g %d\n", name, labels, first+perSecond*float64(elapsed), now-age-600+elapsed))
	}
}

// node adds node-exporter's series. The working set is anonMiB + 300 MiB.
func (h history) node(labels string, age int, anonMiB float64, hasCPU bool) {
	h.add("node_memory_AnonPages_bytes", labels, age, anonMiB*mib, 0)
	h.add("node_memory_Cached_bytes", labels, age, 900*mib, 0)
	h.add("node_memory_Buffers_bytes", labels, age, 100*mib, 0)
	h.add("node_memory_Inactive_file_bytes", labels, age, 700*mib, 0)
	for cpu := 0; hasCPU && cpu < 2; cpu++ { // 0.75 cores busy in all
		for mode, share := range map[string]float64{"user": 0.25, "system": 0.125, "iowait": 0.125, "idle": 0.5} {
			h.add("node_cpu_seconds_total", fmt.Sprintf(`%s,cpu="%d",mode="%s"`, labels, cpu, mode), age, 5000, share)
		}
	}
}

// cgroup adds cAdvisor's series.
func (h history) cgroup(labels string, age int, memoryMiB, cores float64) {
	h.add("container_memory_working_set_bytes", labels, age, memoryMiB*mib, 0)
	h.add("container_cpu_usage_seconds_total", labels+`,cpu="total"`, age, 5000, cores)
}

func (h history) String() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(h)) {
		text.WriteString(strings.Join(h[name], ""))
	}
	return text.String()
}

// clusterHistory has the series and labels that a default kube-prometheus-stack keeps: no cgroup
// without a pod, and no node name on node-exporter's series. It adds /metrics/resource for one node
// and pod, and a pod as Grafana's k8s-monitoring chart keeps it.
func clusterHistory() string {
	h := history{}
	exporter := func(instance string) string {
		return `job="node-exporter",namespace="monitoring",pod="exporter",container="node-exporter",instance="` + instance + `"`
	}
	h.node(exporter("10.0.0.1:9100"), 7, 1000, true)
	h.node(exporter("[fd00::2]:9100"), 21, 2000, true)
	h.node(exporter("10.0.0.3:9100"), 240, 3000, true) // dead, but within Prometheus's look-back
	h.node(exporter("10.0.0.4:9100"), 7, math.NaN(), true)
	h.node(exporter("10.0.0.5:9100"), 7, 5000, false)
	h.node(exporter("10.0.0.6:9100")+`,node="named"`, 7, 6000, true)
	h.node(`job="second-exporter",instance="10.0.0.1:9100"`, 7, 1000, true)

	pod := func(name, id string) string {
		return `job="kubelet",metrics_path="/metrics/cadvisor",instance="10.0.0.1:10250",node="a",namespace="shop",pod="` +
			name + `",id="/kubepods/` + id + `"`
	}
	h.cgroup(pod("web", "1"), 4, 310, 0.5)
	h.cgroup(pod("web", "1/sandbox")+`,image="pause",name="s"`, 4, 10, 0)
	h.cgroup(pod("web", "1/app")+`,container="app",image="app",name="c2"`, 4, 300, 0.5)
	h.cgroup(pod("web", "1/crashed")+`,container="app",image="app",name="c1"`, 60, 900, 2)
	h.cgroup(pod("web", "1")+`,service="second-kubelet"`, 6, 310, 0.5)
	h.cgroup(pod("db-0", "old"), 200, 4000, 2)
	h.cgroup(pod("db-0", "new"), 9, 100, 0.25)
	h.cgroup(pod("gone", "2"), 240, 500, 1)
	h.cgroup(pod("nan", "3"), 4, math.NaN(), 1)
	h.cgroup(pod("infinite", "4"), 4, math.Inf(1), 1)
	h.cgroup(pod("negative", "5"), 4, -1, 1)
	h.cgroup(pod("absurd", "6"), 4, 1e30, 1)

	resource := `job="kubelet",metrics_path="/metrics/resource",instance="10.0.0.1:10250",node="a"`
	h.add("node_memory_working_set_bytes", resource, 3, 1400*mib, 0)
	h.add("node_cpu_usage_seconds_total", resource, 3, 5000, 0.75)
	resource += `,namespace="shop",pod="web"`
	h.add("pod_memory_working_set_bytes", resource, 3, 310*mib, 0)
	h.add("pod_cpu_usage_seconds_total", resource, 3, 5000, 0.5)
	h.cgroup(resource+`,container="app"`, 3, 300, 0.5) // under the same names as cAdvisor's

	alloy := func(container, id string) string {
		return fmt.Sprintf(`job="integrations/kubernetes/cadvisor",instance="b",namespace="shop",pod="cart",container=%q,image="i",id=%q`, container, id)
	}
	h.cgroup(alloy("app", "app"), 5, 200, 0.25)
	h.cgroup(alloy("app", "app")+`,replica="second"`, 5, 200, 0.25)
	h.cgroup(alloy("app", "crashed"), 20, 900, 2)
	h.cgroup(alloy("sidecar", "sidecar"), 25, 50, 0.125)
	h.cgroup(alloy("init", "init"), 90, 2000, 1)

	h.add("custom_bytes", `node="fresh"`, 5, 64*mib, 0)
	h.add("custom_bytes", `node="stale"`, 280, 32*mib, 0)
	h.add("custom_cores", `node="fresh"`, 15, 1.5, 0)
	h.add("custom_cores", `node="stale"`, 15, 2, 0)
	return h.String()
}
