package check

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/noderesources"

	"plimsoll.dev/plimsoll/internal/kubectl/workload"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// nodeIndex finds the nodes that could take a pod if they were empty. Most workloads ask the same of a
// node, so answers are shared, and a check does not take the nodes times the workloads.
type nodeIndex struct {
	nodes   []*v1.Node            // with their lasting taints only
	sizes   []*framework.NodeInfo // an empty node of each size
	sizeOf  map[*v1.Node]int
	fitting map[string]string // by a pod's requests: a "y" or an "n" for each size
	reaches map[string]*reach
}

// reach is the nodes that one kind of pod could have. Each list is part of the one before.
type reach struct {
	matching []*v1.Node // its node selector and required affinity
	large    []*v1.Node // enough for its requests
	usable   []*v1.Node // with no taint that bars it

	domains   map[string]domains // by topology key
	closed    map[string]closedDomains
	preferred map[string]int
	pools     map[string]sets.Set[string] // by split-by
}

// domains counts the values that the usable nodes have under a label.
type domains struct {
	count      int
	unlabelled bool // some usable node lacks the label
}

func indexNodes(nodes []*v1.Node, now time.Time) *nodeIndex {
	x := &nodeIndex{sizeOf: map[*v1.Node]int{}, fitting: map[string]string{}, reaches: map[string]*reach{}}
	numbers := map[string]int{}
	for _, original := range nodes {
		node := &v1.Node{ObjectMeta: original.ObjectMeta, Status: original.Status}
		node.Spec.Taints = slices.DeleteFunc(slices.Clone(original.Spec.Taints), func(taint v1.Taint) bool { return podinfo.TaintPasses(original, &taint, now) })
		size := identity(node.Status.Allocatable)
		if _, seen := numbers[size]; !seen {
			info := framework.NewNodeInfo()
			info.SetNode(node)
			numbers[size], x.sizes = len(x.sizes), append(x.sizes, info)
		}
		x.sizeOf[node], x.nodes = numbers[size], append(x.nodes, node)
	}
	return x
}

// identity is equal for equal parts of objects.
func identity(parts ...any) string {
	text, _ := json.Marshal(parts) // API types always marshal
	return string(text)
}

// remember bounds a cache by starting it again.
func remember[V any](cache map[string]V, key string, compute func() V) V {
	const most = 1024
	value, known := cache[key]
	if !known {
		if len(cache) >= most {
			clear(cache)
		}
		value = compute()
		cache[key] = value
	}
	return value
}

func requestsOf(pod *v1.Pod) v1.ResourceList {
	return resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
}

func (x *nodeIndex) shortfalls(pod *v1.Pod, size int) []noderesources.InsufficientResource {
	return noderesources.Fits(pod, x.sizes[size], nil, noderesources.ResourceRequestsOptions{EnablePodLevelResources: true})
}

// reachOf honours the nodeName of a planned pod. That of a running one is only where it was put.
func (x *nodeIndex) reachOf(original *v1.Pod, planned bool) *reach {
	pod := &v1.Pod{Spec: original.Spec}
	if !planned {
		pod.Spec.NodeName = ""
	}
	if podinfo.ControllerKind(original) == "DaemonSet" {
		pod.Spec.Tolerations = slices.Clone(pod.Spec.Tolerations)
		daemonutil.AddOrUpdateDaemonPodTolerations(&pod.Spec)
	}
	fits := remember(x.fitting, identity(requestsOf(pod)), func() string {
		marks := []byte(strings.Repeat("n", len(x.sizes)))
		for size := range x.sizes {
			if len(x.shortfalls(pod, size)) == 0 {
				marks[size] = 'y'
			}
		}
		return string(marks)
	})
	key := fmt.Sprint(fits, identity(pod.Spec.NodeName, pod.Spec.NodeSelector, requiredTerms(pod), pod.Spec.Tolerations))
	return remember(x.reaches, key, func() *reach {
		r := &reach{domains: map[string]domains{}, closed: map[string]closedDomains{}, preferred: map[string]int{}, pools: map[string]sets.Set[string]{}}
		required, named := nodeaffinity.GetRequiredNodeAffinity(pod), pod.Spec.NodeName
		r.matching = filter(x.nodes, func(node *v1.Node) bool {
			matches, _ := required.Match(node) // a rule that cannot be read matches nothing
			return matches && (named == "" || named == node.Name)
		})
		r.large = filter(r.matching, func(node *v1.Node) bool { return fits[x.sizeOf[node]] == 'y' })
		r.usable = filter(r.large, func(node *v1.Node) bool { return named != "" || workload.BarringTaint(pod, node) == "" })
		return r
	})
}

func filter(nodes []*v1.Node, keep func(*v1.Node) bool) (kept []*v1.Node) {
	for _, node := range nodes {
		if keep(node) {
			kept = append(kept, node)
		}
	}
	return kept
}

func requiredTerms(pod *v1.Pod) []v1.NodeSelectorTerm {
	if a := pod.Spec.Affinity; a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		return a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	}
	return nil
}

func (r *reach) domainsOf(key string) domains {
	return remember(r.domains, key, func() domains { return countDomains(r.usable, key) })
}

func countDomains(nodes []*v1.Node, key string) (d domains) {
	values := sets.New[string]()
	for _, node := range nodes {
		if value, labelled := node.Labels[key]; labelled {
			values.Insert(value)
		} else {
			d.unlabelled = true
		}
	}
	d.count = len(values)
	return d
}

// poolsOf lists the values by which a split knows the usable nodes.
func (r *reach) poolsOf(splitBy string) sets.Set[string] {
	return remember(r.pools, splitBy, func() sets.Set[string] { return poolLabels(r.usable, splitBy) })
}

func poolLabels(nodes []*v1.Node, splitBy string) sets.Set[string] {
	values := sets.New[string]()
	for _, node := range nodes {
		values.Insert(podinfo.PoolLabel(node, splitBy))
	}
	return values
}

// hasNodes is false if there are no nodes to go by, or if checkFit has said that none will do.
func (s *subject) hasNodes() bool { return s.reach != nil && len(s.reach.usable) > 0 }
