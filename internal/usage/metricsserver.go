package usage

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

type metricsServer struct {
	client  rest.Interface
	repeats repeats
}

// NewMetricsServer returns a Source that reads metrics.k8s.io through any client of the API server.
func NewMetricsServer(client rest.Interface) Source { return &metricsServer{client: client} }

// metricsItem is the little that is needed of a NodeMetrics or a PodMetrics.
type metricsItem struct {
	Metadata   struct{ Name, Namespace string }
	Timestamp  time.Time
	Window     string
	Usage      metricsUsage
	Containers []struct {
		Name  string
		Usage metricsUsage
	}
}

type metricsUsage struct{ Memory, CPU string }

// Sample reads the pods first, so that a pod in the sample had started before the nodes were read.
func (m *metricsServer) Sample(ctx context.Context) (*Sample, error) {
	sample := &Sample{Nodes: map[string]Figure{}, Pods: map[types.NamespacedName]Figure{}}
	err := m.list(ctx, "pods", func(item *metricsItem) {
		figure, readable := Figure{AtMillis: item.Timestamp.UnixMilli()}, len(item.Containers) > 0
		figure.Containers = make([]Container, len(item.Containers))
		for i, container := range item.Containers {
			memory, cpu, ok := container.Usage.read()
			figure.MemoryBytes, figure.CPUMillis = min(figure.MemoryBytes+memory, largestAmount), min(figure.CPUMillis+cpu, largestAmount)
			if cpu == 0 && !container.Usage.hasCPU() {
				cpu = -1 // or it would look idle, and its request would fall
			}
			figure.Containers[i], readable = Container{container.Name, memory, cpu}, readable && ok
		}
		if readable {
			sample.Pods[types.NamespacedName{Namespace: item.Metadata.Namespace, Name: item.Metadata.Name}] = figure
		}
	})
	if err != nil {
		return nil, fmt.Errorf("listing pods.metrics.k8s.io: %w", listingFailure(err))
	}
	var fromAdapter []string
	err = m.list(ctx, "nodes", func(item *metricsItem) {
		if memory, cpu, ok := item.Usage.read(); ok {
			sample.Nodes[item.Metadata.Name] = Figure{MemoryBytes: memory, CPUMillis: cpu, AtMillis: item.Timestamp.UnixMilli()}
			if window, err := time.ParseDuration(item.Window); err == nil && window >= adapterWindow {
				fromAdapter = append(fromAdapter, item.Metadata.Name)
			}
		}
	})
	if err != nil {
		return nil, fmt.Errorf("listing nodes.metrics.k8s.io: %w", listingFailure(err))
	}
	m.repeats.backdate(ctx, sample.Nodes, fromAdapter)
	return sample, nil
}

func listingFailure(err error) error {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return &failure{err, trouble(fmt.Sprintf("the server answered with status %d", status.ErrStatus.Code))}
	}
	return &failure{err, troubleOf(err)}
}

// list decodes one item at a time: the reply is not paged, and one bad item must not spoil the rest.
func (m *metricsServer) list(ctx context.Context, kind string, take func(*metricsItem)) error {
	body, err := m.client.Get().AbsPath("/apis/metrics.k8s.io/v1beta1", kind).
		SetHeader("Accept", "application/json").Stream(ctx)
	if err != nil {
		return err
	}
	defer body.Close()
	decoder := json.NewDecoder(body)
	if found, err := seekItems(decoder); !found {
		return err
	}
	var raw json.RawMessage
	for decoder.More() {
		if err := decoder.Decode(&raw); err != nil {
			return err
		}
		var item metricsItem
		if json.Unmarshal(raw, &item) == nil && item.Timestamp.UnixMilli() > 0 {
			take(&item)
		}
	}
	_, err = decoder.Token() // fails if the reply was cut short
	return err
}

var errNotAList = errors.New("the reply is not a list")

// seekItems finds none, and no error, in a list whose items are null.
func seekItems(decoder *json.Decoder) (found bool, err error) {
	if open, err := decoder.Token(); err != nil || open != json.Delim('{') {
		return false, errors.Join(errNotAList, err)
	}
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return false, err
		}
		if key == "items" {
			open, err := decoder.Token()
			if err != nil || (open != json.Delim('[') && open != nil) {
				return false, errors.Join(errNotAList, err)
			}
			return open != nil, nil
		}
		if err := decoder.Decode(&json.RawMessage{}); err != nil {
			return false, err
		}
	}
	return false, errNotAList
}

// largestAmount keeps sums from overflowing.
const largestAmount = 1 << 52

// read reports whether the memory could be read. A CPU figure that cannot counts as 0.
func (u metricsUsage) read() (memory, cpu int64, ok bool) {
	memory, ok = readQuantity(u.Memory, 1)
	cpu, _ = readQuantity(u.CPU, 1000)
	return memory, cpu, ok
}

func (u metricsUsage) hasCPU() bool {
	_, ok := readQuantity(u.CPU, 1)
	return ok
}

func readQuantity(text string, scale float64) (int64, bool) {
	// ParseQuantity takes time in proportion to an exponent's value.
	if at := strings.IndexAny(text, "eE"); len(text) > 32 || (at >= 0 && len(strings.TrimLeft(text[at+1:], "+-")) > len("99")) {
		return 0, false
	}
	quantity, err := resource.ParseQuantity(text)
	if err != nil || quantity.Sign() < 0 {
		return 0, false
	}
	return int64(min(math.Round(quantity.AsApproximateFloat64()*scale), largestAmount)), true
}
