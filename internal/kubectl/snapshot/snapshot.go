// Package snapshot holds what scheduling needs to know of a cluster, and nothing else. Every
// command works on one, so a saved snapshot gives the same answers as the live cluster gave.
package snapshot

import (
	"cmp"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"plimsoll.dev/plimsoll/internal/kubectl/manifest"
	"plimsoll.dev/plimsoll/internal/usage"
)

// Snapshot is a cluster at one moment.
type Snapshot struct {
	TakenAt time.Time
	Nodes   []*v1.Node        // by name
	Pods    []*v1.Pod         // by namespace and name
	Others  []manifest.Object // what the stock plugins read besides
	Usage   *usage.Sample     // nil if there is none
	History []byte            // of usage.store, as it is stored; nil if there is none
	Scalers Scalers
	Config  *Config // nil if none was found

	DeviceResources DeviceResources
	NoLabelPolicy   bool // nothing acts on a namespace's scheduler label

	Unread  []string // the resources that could not be listed, such as "persistentvolumes"
	Partial []string // those that could be listed in one namespace only
	Notes   []string // what is missing, in words
}

// Config is a KubeSchedulerConfiguration, and where it was found.
type Config struct {
	Origin string `json:"origin"`
	Text   string `json:"text"`
}

// Lacks says whether any of these resources could not be listed.
func (s *Snapshot) Lacks(resources ...string) bool {
	return slices.ContainsFunc(resources, func(r string) bool { return slices.Contains(s.Unread, r) })
}

// Pod finds a pod, or returns nil.
func (s *Snapshot) Pod(namespace, name string) *v1.Pod {
	if i, found := s.findPod(namespace, name); found {
		return s.Pods[i]
	}
	return nil
}

// ReplacePod puts a pod in the place of the one with its name.
func (s *Snapshot) ReplacePod(pod *v1.Pod) {
	if i, found := s.findPod(pod.Namespace, pod.Name); found {
		s.Pods[i] = pod
	}
}

func (s *Snapshot) findPod(namespace, name string) (index int, found bool) {
	return slices.BinarySearchFunc(s.Pods, name, func(pod *v1.Pod, name string) int {
		return cmp.Or(cmp.Compare(pod.Namespace, namespace), cmp.Compare(pod.Name, name))
	})
}

// Node finds a node, or returns nil.
func (s *Snapshot) Node(name string) *v1.Node {
	i, found := slices.BinarySearchFunc(s.Nodes, name, func(node *v1.Node, name string) int { return cmp.Compare(node.Name, name) })
	if !found {
		return nil
	}
	return s.Nodes[i]
}

// keep takes what Reduce has returned.
func (s *Snapshot) keep(reduced manifest.Object) {
	switch kept := reduced.(type) {
	case nil:
	case *v1.Node:
		s.Nodes = append(s.Nodes, kept)
	case *v1.Pod:
		s.Pods = append(s.Pods, kept)
	default:
		s.Others = append(s.Others, kept)
	}
}

// tidy sorts the objects. Of two with one name, as in dumps joined together, the later stays.
func (s *Snapshot) tidy() {
	s.Nodes, s.Pods = latestByName(s.Nodes), latestByName(s.Pods)
	// The scheduler tells pods apart by UID, which one written or copied by hand may lack or share.
	seen := make(map[types.UID]bool, len(s.Pods))
	for _, pod := range s.Pods {
		if pod.UID == "" || seen[pod.UID] {
			pod.UID = types.UID(pod.Namespace + "/" + pod.Name)
		}
		seen[pod.UID] = true
	}
}

func latestByName[T manifest.Object](objects []T) []T {
	compare := func(a, b T) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	}
	slices.Reverse(objects)
	slices.SortStableFunc(objects, compare)
	return slices.CompactFunc(objects, func(a, b T) bool { return compare(a, b) == 0 })
}
