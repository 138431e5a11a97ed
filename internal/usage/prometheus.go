package usage

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/common/model"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
)

// PrometheusConfig is the argument usage.prometheus.
type PrometheusConfig struct {
	URL          string            `json:"url,omitempty"`          // without /api/v1
	TokenFile    string            `json:"tokenFile,omitempty"`    // a bearer token, read for each query
	CAFile       string            `json:"caFile,omitempty"`       // replaces the system's roots; read for each query
	Tenant       string            `json:"tenant,omitempty"`       // for a server that has several
	TenantHeader string            `json:"tenantHeader,omitempty"` // carries Tenant; X-Scope-OrgID if empty
	SigV4        PrometheusSigV4   `json:"sigv4,omitzero"`
	Matchers     string            `json:"matchers,omitempty"` // added to every selector that the user did not write
	Queries      PrometheusQueries `json:"queries"`
}

// Prometheus is a Source that also knows the past.
type Prometheus struct {
	client         *prometheusClient
	queries        PrometheusQueries
	matchers       matchers
	mayMixClusters bool

	lackedContainers *atomic.Bool // in the last sample
}

// NewPrometheus checks the configuration. It makes no network call.
func NewPrometheus(config PrometheusConfig) (*Prometheus, error) {
	client, err := newPrometheusClient(config)
	if err != nil {
		return nil, err
	}
	m, err := parseMatchers(config.Matchers)
	if err != nil {
		return nil, err
	}
	queries := config.Queries.withDefaults(m)
	if (queries.ContainerMemory == "") != (queries.ContainerCPU == "") {
		return nil, errors.New("usage.prometheus.queries: give both containerMemory and containerCPU, or neither")
	}
	return &Prometheus{client, queries, m, config.Queries.mayMixClusters(m), new(atomic.Bool)}, nil
}

// At returns a source whose samples are of a time in the past.
func (p *Prometheus) At(then time.Time) Source {
	pinned, client := *p, *p.client
	pinned.client, client.at = &client, then
	return &pinned
}

// Sample reads the pods first, so that a pod in the sample had started before the nodes were read.
// The line does not need the containers, so they come last, and the sample stands without them.
func (p *Prometheus) Sample(ctx context.Context) (*Sample, error) {
	pods, err := readFigures(ctx, p.client, podSubject, p.queries.PodMemory, p.queries.PodCPU)
	if err != nil {
		return nil, err
	}
	nodes, err := readFigures(ctx, p.client, nodeSubject, p.queries.NodeMemory, p.queries.NodeCPU)
	if err != nil {
		return nil, err
	}
	err = p.addContainers(ctx, pods)
	if lacked := p.lackedContainers.Swap(err != nil); err != nil && !lacked {
		klog.FromContext(ctx).Error(err, "No figures for each container: the containers of a pod that has several cannot be sized")
	}
	return &Sample{Nodes: nodes, Pods: pods}, nil
}

func (p *Prometheus) addContainers(ctx context.Context, pods map[types.NamespacedName]Figure) error {
	if p.queries.ContainerMemory == "" {
		return errors.New("usage.prometheus.queries: podMemory or podCPU is your own, so give containerMemory and containerCPU too, or usage.prometheus.matchers")
	}
	memory, err := readColumn(ctx, p.client, containerSubject, p.queries.ContainerMemory, 1)
	if err != nil {
		return fmt.Errorf("usage.prometheus.queries.containerMemory: %w", err)
	}
	cpu, err := readColumn(ctx, p.client, containerSubject, p.queries.ContainerCPU, 1000)
	if err != nil {
		return fmt.Errorf("usage.prometheus.queries.containerCPU: %w", err)
	}
	for key, bytes := range memory.values {
		millis, hasCPU := cpu.values[key]
		if figure, measured := pods[key.Pod]; measured && hasCPU {
			figure.Containers = append(figure.Containers, Container{key.Name, bytes, millis})
			pods[key.Pod] = figure
		}
	}
	for _, figure := range pods {
		slices.SortFunc(figure.Containers, func(a, b Container) int { return strings.Compare(a.Name, b.Name) })
	}
	return nil
}

// seriesSubject says how to tell which node or pod a series is about.
type seriesSubject[K comparable] struct {
	kind   string // as in the names of the queries
	labels string // for messages
	key    func(model.Metric) (K, bool)
}

var podSubject = seriesSubject[types.NamespacedName]{
	kind:   "pod",
	labels: "the labels namespace and pod",
	key: func(labels model.Metric) (types.NamespacedName, bool) {
		name := types.NamespacedName{Namespace: string(labels["namespace"]), Name: string(labels["pod"])}
		return name, name.Namespace != "" && name.Name != ""
	},
}

// ContainerName names one container of one pod.
type ContainerName struct {
	Pod  types.NamespacedName
	Name string
}

var containerSubject = seriesSubject[ContainerName]{
	kind:   "container",
	labels: "the labels namespace, pod and container",
	key: func(labels model.Metric) (ContainerName, bool) {
		pod, named := podSubject.key(labels)
		return ContainerName{pod, string(labels["container"])}, named && labels["container"] != ""
	},
}

var nodeSubject = seriesSubject[string]{
	kind:   "node",
	labels: "the label node or instance",
	key: func(labels model.Metric) (string, bool) {
		if node := labels["node"]; node != "" {
			return string(node), true
		}
		instance := string(labels[model.InstanceLabel])
		if host, _, err := net.SplitHostPort(instance); err == nil {
			return host, host != ""
		}
		return instance, instance != ""
	},
}

// readFigures leaves out whatever lacks memory, CPU or a time: a zero would make it look idle.
func readFigures[K comparable](ctx context.Context, client *prometheusClient, subject seriesSubject[K],
	memoryQuery, cpuQuery string) (map[K]Figure, error) {
	field := "usage.prometheus.queries." + subject.kind
	memory, err := readTimedColumn(ctx, client, subject, memoryQuery)
	if err != nil {
		return nil, fmt.Errorf("%sMemory: %w", field, err)
	}
	cpu, err := readColumn(ctx, client, subject, cpuQuery, 1000)
	if err != nil {
		return nil, fmt.Errorf("%sCPU: %w", field, err)
	}
	figures := make(map[K]Figure, len(memory.values))
	for key, bytes := range memory.values {
		millis, hasCPU := cpu.values[key]
		at, hasTime := memory.atMillis[key]
		if cpuAt, ok := cpu.atMillis[key]; ok {
			at = min(at, cpuAt)
		}
		if hasCPU && hasTime {
			figures[key] = Figure{MemoryBytes: bytes, CPUMillis: millis, AtMillis: at}
		}
	}
	if len(figures) == 0 {
		return nil, fmt.Errorf("%[1]sMemory and %[2]sCPU: no %[2]s has a value in both, and a time", field, subject.kind)
	}
	return figures, nil
}

// seriesColumn is the answer to one query.
type seriesColumn[K comparable] struct {
	values   map[K]int64
	atMillis map[K]int64
}

// readTimedColumn insists on the times of the measurements. If the query does not give them,
// Prometheus can, provided that the query is a plain selector.
func readTimedColumn[K comparable](ctx context.Context, client *prometheusClient, subject seriesSubject[K],
	query string) (seriesColumn[K], error) {
	column, err := readColumn(ctx, client, subject, query, 1)
	if err != nil || len(column.atMillis) > 0 {
		return column, err
	}
	column, err = readColumn(ctx, client, subject, withTimes(query, "timestamp("+query+"\n)"), 1)
	if err == nil && len(column.atMillis) == 0 {
		err = fmt.Errorf("the query does not say when its figures were measured; append: or %s",
			asTimes("max by (LABELS) (timestamp(SELECTOR))"))
	}
	return column, err
}

// readColumn keeps the largest value and the oldest time where several series share a key.
func readColumn[K comparable](ctx context.Context, client *prometheusClient, subject seriesSubject[K],
	query string, scale float64) (seriesColumn[K], error) {
	column := seriesColumn[K]{values: map[K]int64{}, atMillis: map[K]int64{}}
	reply, err := client.query(ctx, query)
	if err != nil {
		return column, err
	}
	for _, series := range reply {
		// What has no value, or a histogram in its place, decodes as zero.
		if series == nil || series.Timestamp == 0 || series.Histogram != nil {
			continue
		}
		key, ok := subject.key(series.Metric)
		if !ok {
			continue
		}
		if series.Metric["plimsoll"] != timeLabelValue {
			if value, ok := scaledInteger(float64(series.Value), scale); ok {
				column.values[key] = max(column.values[key], value)
			}
			continue
		}
		at, ok := scaledInteger(float64(series.Value), 1000)
		// timestamp() of anything but a selector is just the time of the query.
		queriedAt := int64(series.Timestamp)
		if oldest, seen := column.atMillis[key]; ok && at != 0 && at != queriedAt && (!seen || at < oldest) {
			column.atMillis[key] = at
		}
	}
	if len(column.values) == 0 {
		return column, fmt.Errorf("of %d series in the reply, none has a usable value and %s", len(reply), subject.labels)
	}
	return column, nil
}

// scaledInteger refuses NaN, and what is negative or too large to be a measurement.
func scaledInteger(value, scale float64) (int64, bool) {
	const limit = 1 << 53 // 8 PiB; beyond it a float skips integers
	if scaled := math.Round(value * scale); scaled >= 0 && scaled <= limit {
		return int64(scaled), true
	}
	return 0, false
}
