package usage

import (
	"cmp"
	"strings"
)

// PrometheusQueries are PromQL, giving bytes or cores. An empty one takes its default.
// docs/prometheus.md says which labels each must return.
type PrometheusQueries struct {
	NodeMemory string `json:"nodeMemory,omitempty"`
	NodeCPU    string `json:"nodeCPU,omitempty"`
	PodMemory  string `json:"podMemory,omitempty"`
	PodCPU     string `json:"podCPU,omitempty"`
}

// A series labelled plimsoll="time" holds the Unix time at which its twin was measured. A reply's
// own timestamps cannot serve: they are the time of the query, even for a series five minutes old.
const timeLabelValue = "time"

const (
	workingSet = `container_memory_working_set_bytes`
	cpuSeconds = `container_cpu_usage_seconds_total`

	// The pod's own cgroup is one series, which a container's restart does not double. Grafana's
	// k8s-monitoring chart drops it, so a pod that lacks it is the sum of its containers.
	podCgroup  = `{pod!="",container="",image=""}`
	containers = `{pod!="",container!="",container!="POD"}`

	// cAdvisor measures each container at least every 30 s, so one that lags further has ended.
	containerLagSeconds = `35`
)

// The node figures are node-exporter's, since kube-prometheus-stack drops the root cgroup's series.
var defaultQueries = PrometheusQueries{
	// The kubelet's working set: anonymous and file pages, less the inactive file pages.
	NodeMemory: withTimes(
		`max by (node, instance) (node_memory_AnonPages_bytes + node_memory_Cached_bytes`+
			` + node_memory_Buffers_bytes - node_memory_Inactive_file_bytes)`,
		`max by (node, instance) (timestamp(node_memory_AnonPages_bytes))`),
	// The last two scrapes, as in metrics-server. rate() reads low for a young or a late series.
	NodeCPU: `sum by (node, instance) (max by (node, instance, cpu, mode)` +
		` (irate(node_cpu_seconds_total{mode!~"idle|iowait|steal"}[5m])))`,
	PodMemory: withTimes(
		ofNewestPod(workingSet+podCgroup, workingSet+podCgroup)+` or `+
			ofRunningContainers(workingSet+containers, workingSet+containers),
		newestTime(workingSet+podCgroup)+` or `+newestTime(workingSet+containers)),
	PodCPU: ofNewestPod(`irate(`+cpuSeconds+podCgroup+`[5m])`, cpuSeconds+podCgroup) + ` or ` +
		ofRunningContainers(`irate(`+cpuSeconds+containers+`[5m])`, cpuSeconds+containers),
}

// ofNewestPod ignores the series that lingers after a pod is recreated under the same name.
func ofNewestPod(values, selector string) string {
	return `max by (namespace, pod) (` + values + ` and topk by (namespace, pod) (1, timestamp(` + selector + `)))`
}

// ofRunningContainers sums one series for each container, however many jobs scrape it and however
// often it has restarted. It ignores the series that lingers after an init container has ended.
func ofRunningContainers(values, selector string) string {
	return `sum by (namespace, pod) (` + values + ` and (topk by (namespace, pod, container) (1, timestamp(` + selector + `))` +
		` > on (namespace, pod) group_left () (` + newestTime(selector) + ` - ` + containerLagSeconds + `)))`
}

func newestTime(selector string) string {
	return `max by (namespace, pod) (timestamp(` + selector + `))`
}

func (q PrometheusQueries) withDefaults() PrometheusQueries {
	return PrometheusQueries{
		NodeMemory: cmp.Or(strings.TrimSpace(q.NodeMemory), defaultQueries.NodeMemory),
		NodeCPU:    cmp.Or(strings.TrimSpace(q.NodeCPU), defaultQueries.NodeCPU),
		PodMemory:  cmp.Or(strings.TrimSpace(q.PodMemory), defaultQueries.PodMemory),
		PodCPU:     cmp.Or(strings.TrimSpace(q.PodCPU), defaultQueries.PodCPU),
	}
}

// withTimes asks for both at once, so that no scrape falls between a value and its time.
// The new line ends any comment in values.
func withTimes(values, times string) string {
	return "(" + values + "\n) or " + asTimes(times)
}

func asTimes(times string) string {
	return `label_replace(` + times + `, "plimsoll", "` + timeLabelValue + `", "", "")`
}
