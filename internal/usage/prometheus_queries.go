package usage

import (
	"cmp"
	"errors"
	"regexp"
	"strings"
)

// PrometheusQueries are PromQL, giving bytes or cores. An empty one takes its default.
// docs/prometheus.md says which labels each must return.
type PrometheusQueries struct {
	NodeMemory      string `json:"nodeMemory,omitempty"`
	NodeCPU         string `json:"nodeCPU,omitempty"`
	PodMemory       string `json:"podMemory,omitempty"`
	PodCPU          string `json:"podCPU,omitempty"`
	ContainerMemory string `json:"containerMemory,omitempty"`
	ContainerCPU    string `json:"containerCPU,omitempty"`
}

// A series labelled plimsoll="time" holds the Unix time at which its twin was measured. A reply's
// own timestamps cannot serve: they are the time of the query, even for a series five minutes old.
const timeLabelValue = "time"

const (
	workingSet = `container_memory_working_set_bytes`
	cpuSeconds = `container_cpu_usage_seconds_total`

	// The pod's own cgroup is one series, which a container's restart does not double. Grafana's
	// k8s-monitoring chart drops it, so a pod that lacks it is the sum of its containers.
	podCgroup  = `pod!="",container="",image=""`
	containers = `pod!="",container!="",container!="POD"`

	byPod       = ` by (namespace, pod) `
	byContainer = ` by (namespace, pod, container) `

	// cAdvisor measures each container at least every 30 s, so one that lags further has ended.
	containerLagSeconds = `35`
)

// matchers are PromQL's label matchers, with commas between them.
type matchers string

const oneMatcher = `[a-zA-Z_]\w* *(=|!=|=~|!~) *"([^"\\\n]|\\.)*"`

var wellFormedMatchers = regexp.MustCompile(`^(` + oneMatcher + `( *, *` + oneMatcher + `)*)?$`)

func parseMatchers(text string) (matchers, error) {
	if text = strings.TrimSpace(text); !wellFormedMatchers.MatchString(text) {
		return "", errors.New(`usage.prometheus.matchers: must be label matchers with no braces, such as cluster="prod"`)
	}
	return matchers(text), nil
}

// of selects a metric's series by these matchers, and by some more.
func (m matchers) of(metric string, more ...string) string {
	if m != "" {
		more = append(more, string(m))
	}
	return metric + "{" + strings.Join(more, ",") + "}"
}

// The node figures are node-exporter's, since kube-prometheus-stack drops the root cgroup's series.
func defaultQueries(m matchers) PrometheusQueries {
	anonymous := m.of("node_memory_AnonPages_bytes")
	podMemory, podCPU := m.of(workingSet, podCgroup), m.of(cpuSeconds, podCgroup)
	memory, cpu := m.of(workingSet, containers), m.of(cpuSeconds, containers)
	containerMemory, containerCPU := ofRunningContainers(memory, memory), ofRunningContainers(`irate(`+cpu+`[5m])`, cpu)
	return PrometheusQueries{
		// The kubelet's working set: anonymous and file pages, less the inactive file pages.
		NodeMemory: withTimes(
			`max by (node, instance) (`+anonymous+` + `+m.of("node_memory_Cached_bytes")+
				` + `+m.of("node_memory_Buffers_bytes")+` - `+m.of("node_memory_Inactive_file_bytes")+`)`,
			`max by (node, instance) (timestamp(`+anonymous+`))`),
		// The last two scrapes, as in metrics-server. rate() reads low for a young or a late series.
		NodeCPU: `sum by (node, instance) (max by (node, instance, cpu, mode)` +
			` (irate(` + m.of("node_cpu_seconds_total", `mode!~"idle|iowait|steal"`) + `[5m])))`,
		PodMemory: withTimes(
			ofNewestPod(podMemory, podMemory)+` or sum`+byPod+`(`+containerMemory+`)`,
			newestTime(podMemory)+` or `+newestTime(memory)),
		PodCPU:          ofNewestPod(`irate(`+podCPU+`[5m])`, podCPU) + ` or sum` + byPod + `(` + containerCPU + `)`,
		ContainerMemory: containerMemory,
		ContainerCPU:    containerCPU,
	}
}

// ofNewestPod ignores the series that lingers after a pod is recreated under the same name.
func ofNewestPod(values, selector string) string {
	return `max` + byPod + `(` + values + ` and topk` + byPod + `(1, timestamp(` + selector + `)))`
}

// ofRunningContainers gives one series for each container, however many jobs scrape it and however
// often it has restarted. It ignores the series that lingers after an init container has ended.
func ofRunningContainers(values, selector string) string {
	return `max` + byContainer + `(` + values + ` and (topk` + byContainer + `(1, timestamp(` + selector + `))` +
		` > on (namespace, pod) group_left () (` + newestTime(selector) + ` - ` + containerLagSeconds + `)))`
}

func newestTime(selector string) string {
	return `max` + byPod + `(timestamp(` + selector + `))`
}

// mayMixClusters is true where the user has written the pods' queries and given no matchers. The reason
// may be a server that holds several clusters, and a default query would then read the others' containers too.
func (q PrometheusQueries) mayMixClusters(m matchers) bool {
	return m == "" && strings.TrimSpace(q.PodMemory+q.PodCPU) != ""
}

func (q PrometheusQueries) withDefaults(m matchers) PrometheusQueries {
	defaults := defaultQueries(m)
	if q.mayMixClusters(m) {
		defaults.ContainerMemory, defaults.ContainerCPU = "", ""
	}
	return PrometheusQueries{
		NodeMemory:      cmp.Or(strings.TrimSpace(q.NodeMemory), defaults.NodeMemory),
		NodeCPU:         cmp.Or(strings.TrimSpace(q.NodeCPU), defaults.NodeCPU),
		PodMemory:       cmp.Or(strings.TrimSpace(q.PodMemory), defaults.PodMemory),
		PodCPU:          cmp.Or(strings.TrimSpace(q.PodCPU), defaults.PodCPU),
		ContainerMemory: cmp.Or(strings.TrimSpace(q.ContainerMemory), defaults.ContainerMemory),
		ContainerCPU:    cmp.Or(strings.TrimSpace(q.ContainerCPU), defaults.ContainerCPU),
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
