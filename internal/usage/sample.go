// Package usage reads what nodes and pods really use.
package usage

import (
	"context"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Figure is one measurement of a node or of a whole pod.
type Figure struct {
	MemoryBytes int64 // the working set
	CPUMillis   int64
	AtMillis    int64 // Unix time of the measurement, not of the query; 0 for no figure
	// Containers has the parts of a pod's figure. It is nil for a node, and from a source that gives only sums.
	Containers []Container
}

// Container is one running container's part of its pod's figure.
type Container struct {
	Name        string `json:"name"`
	MemoryBytes int64  `json:"memoryBytes"`
	CPUMillis   int64  `json:"cpuMillis"` // negative if the source gave none
}

// Sample is one reading of the cluster. Nobody changes it once it is shared.
type Sample struct {
	Nodes map[string]Figure // by name, or by address where the source knows no name
	Pods  map[types.NamespacedName]Figure
}

// Source takes samples. It leaves out a figure that it cannot read, and returns an error when
// it cannot have both the node figures and the pod figures.
type Source interface {
	Sample(ctx context.Context) (*Sample, error)
}

// Node returns a node's figure, or the zero Figure. The sample may be nil.
func (s *Sample) Node(node *v1.Node) Figure {
	if s == nil {
		return Figure{}
	}
	if figure, ok := s.Nodes[node.Name]; ok {
		return figure
	}
	for _, address := range node.Status.Addresses {
		if figure, ok := s.Nodes[address.Address]; ok {
			return figure
		}
	}
	return Figure{}
}

// Pod returns a pod's figure, or the zero Figure. The sample may be nil.
func (s *Sample) Pod(pod *v1.Pod) Figure {
	if s == nil {
		return Figure{}
	}
	return s.Pods[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}]
}
