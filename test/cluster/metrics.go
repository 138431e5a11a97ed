package cluster

import (
	"slices"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corelisters "k8s.io/client-go/listers/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	metricsapi "k8s.io/metrics/pkg/apis/metrics/v1beta1"
)

// Sample is what the metrics API serves at one moment.
type Sample struct {
	Nodes []metricsapi.NodeMetrics
	Pods  []metricsapi.PodMetrics
}

// Metrics stands in for metrics-server. A running pod uses what it requests, and a node what its
// pods use, until told otherwise. Figures are instant until Cluster.DelayMetrics.
// Quantities are written as in a manifest: "6Gi", "250m".
type Metrics struct {
	nodes corelisters.NodeLister
	pods  corelisters.PodLister

	mu sync.Mutex
	metricsState
	nodeLists int // how often the list of nodes has been asked for
}

// metricsState is all that a test can set. Its zero value is an honest, healthy server.
type metricsState struct {
	usage      map[usageKey]resource.Quantity
	unmeasured []string
	frozen     *Sample
	delays     *pipeline
	down, hung bool
	lie        func(*Sample)
}

type usageKey struct {
	kind, name string
	resource   v1.ResourceName
}

func newMetrics(nodes corelisters.NodeLister, pods corelisters.PodLister) *Metrics {
	return &Metrics{nodes: nodes, pods: pods}
}

// SetNodeMemory sets what a node uses outside its pods.
func (m *Metrics) SetNodeMemory(node, quantity string) {
	m.set(usageKey{"node", node, v1.ResourceMemory}, quantity)
}

// SetNodeCPU sets what a node uses outside its pods.
func (m *Metrics) SetNodeCPU(node, quantity string) {
	m.set(usageKey{"node", node, v1.ResourceCPU}, quantity)
}

// SetAppMemory sets what each pod with this `app` label uses.
func (m *Metrics) SetAppMemory(app, quantity string) {
	m.set(usageKey{"app", app, v1.ResourceMemory}, quantity)
}

// SetAppCPU sets what each pod with this `app` label uses.
func (m *Metrics) SetAppCPU(app, quantity string) {
	m.set(usageKey{"app", app, v1.ResourceCPU}, quantity)
}

// SetAppVolumeMemory sets what each pod with this `app` label keeps in a memory emptyDir that an
// init container filled. It shows in the node's figure, and not in the pod's.
func (m *Metrics) SetAppVolumeMemory(app, quantity string) {
	m.set(usageKey{"volume", app, v1.ResourceMemory}, quantity)
}

// SetPodMemory sets what the pod of this name uses, whatever its app does.
func (m *Metrics) SetPodMemory(pod, quantity string) {
	m.set(usageKey{"pod", pod, v1.ResourceMemory}, quantity)
}

// SetUnmeasured leaves exactly these nodes, and their pods, out of the samples.
func (m *Metrics) SetUnmeasured(nodes ...string) { m.locked(func() { m.unmeasured = nodes }) }

// SetOutage makes every request for figures fail with 503, or work again.
func (m *Metrics) SetOutage(down bool) { m.locked(func() { m.down = down }) }

// SetHung leaves every new request for figures unanswered until its client gives up.
func (m *Metrics) SetHung(hung bool) { m.locked(func() { m.hung = hung }) }

// SetLie has a function edit each sample before it is served. Nil tells the truth again.
func (m *Metrics) SetLie(lie func(*Sample)) { m.locked(func() { m.lie = lie }) }

// Freeze takes a sample now, and serves that one, with its timestamps, until Thaw.
func (m *Metrics) Freeze() { m.locked(func() { m.frozen = m.current() }) }

// Thaw serves current figures again.
func (m *Metrics) Thaw() { m.locked(func() { m.frozen = nil }) }

// Reset forgets everything that was set.
func (m *Metrics) Reset() { m.locked(func() { m.metricsState = metricsState{} }) }

// Polls counts the requests for the list of nodes so far, failed ones too.
func (m *Metrics) Polls() (count int) {
	m.locked(func() { count = m.nodeLists })
	return count
}

// Sample returns what a client would be served now.
func (m *Metrics) Sample() (sample *Sample) {
	m.locked(func() {
		if sample = m.frozen; sample == nil {
			sample = m.current()
		}
	})
	return sample
}

// MemoryPercent is what a node really uses, against its allocatable memory, whatever is served.
func (m *Metrics) MemoryPercent(node *v1.Node) float64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	used := m.usage[usageKey{"node", node.Name, v1.ResourceMemory}].DeepCopy()
	for _, pod := range listAll(m.pods.List) {
		if pod.Spec.NodeName == node.Name && (IsRunning(pod) || IsInitializing(pod)) {
			used.Add(m.podUsage(pod)[v1.ResourceMemory])
			used.Add(m.usage[usageKey{"volume", pod.Labels[AppLabel], v1.ResourceMemory}])
		}
	}
	return 100 * used.AsApproximateFloat64() / node.Status.Allocatable.Memory().AsApproximateFloat64()
}

func (m *Metrics) locked(do func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	do()
}

func (m *Metrics) set(key usageKey, quantity string) {
	m.locked(func() {
		if m.usage == nil {
			m.usage = map[usageKey]resource.Quantity{}
		}
		m.usage[key] = resource.MustParse(quantity)
	})
}

var measured = []v1.ResourceName{v1.ResourceMemory, v1.ResourceCPU}

func (m *Metrics) podUsage(pod *v1.Pod) v1.ResourceList {
	requests, usage := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}), v1.ResourceList{}
	for _, name := range measured {
		usage[name] = requests[name]
		for _, key := range []usageKey{{"app", pod.Labels[AppLabel], name}, {"pod", pod.Name, name}} {
			if quantity, ok := m.usage[key]; ok {
				usage[name] = quantity.DeepCopy()
			}
		}
	}
	return usage
}

// current is the sample to serve, unless one is frozen.
func (m *Metrics) current() (sample *Sample) {
	if m.delays != nil {
		sample = m.delays.served()
	} else {
		sample = m.measure().Sample
	}
	if m.lie != nil {
		m.lie(sample)
	}
	return sample
}

func (m *Metrics) measure() measurement {
	sample, now, window := &Sample{}, metav1.Now(), metav1.Duration{Duration: time.Second}
	totals := map[string]v1.ResourceList{}
	for _, node := range listAll(m.nodes.List) {
		if slices.Contains(m.unmeasured, node.Name) {
			continue
		}
		totals[node.Name] = v1.ResourceList{}
		for _, name := range measured {
			totals[node.Name][name] = m.usage[usageKey{"node", node.Name, name}].DeepCopy()
		}
		sample.Nodes = append(sample.Nodes, metricsapi.NodeMetrics{
			ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: node.Labels},
			Timestamp:  now, Window: window, Usage: totals[node.Name],
		})
	}
	pods := map[types.NamespacedName]*v1.Pod{}
	for _, pod := range listAll(m.pods.List) {
		pods[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}] = pod
		total := totals[pod.Spec.NodeName]
		if total == nil || !IsRunning(pod) && !IsInitializing(pod) {
			continue
		}
		usage := m.podUsage(pod)
		for name, sum := range total {
			sum.Add(usage[name])
			sum.Add(m.usage[usageKey{"volume", pod.Labels[AppLabel], name}])
			total[name] = sum
		}
		if IsInitializing(pod) {
			continue // metrics-server lists only running pods
		}
		containers := []metricsapi.ContainerMetrics{{Name: pod.Spec.Containers[0].Name, Usage: usage}}
		for _, other := range pod.Spec.Containers[1:] {
			containers = append(containers, metricsapi.ContainerMetrics{Name: other.Name, Usage: resources("0", "0")})
		}
		sample.Pods = append(sample.Pods, metricsapi.PodMetrics{
			ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, Labels: pod.Labels},
			Timestamp:  now, Window: window, Containers: containers,
		})
	}
	return measurement{sample, now.Time, pods}
}
