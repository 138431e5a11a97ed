package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/kubernetes/pkg/apis/core/v1/helper"

	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
)

// checkFit asks whether any node could take the pod, were it empty and in service.
func (s *subject) checkFit() {
	// A DaemonSet for a kind of node that the cluster lacks, such as Windows, is meant to have no pods.
	daemon := s.id.Kind == workload.DaemonSet
	switch key := contradiction(s.pod); {
	case key != "":
		s.report(Error, NoNodeMatches, fmt.Sprintf("Its nodeSelector has %s=%s, which its required node affinity rules out. No node can meet both.",
			key, s.pod.Spec.NodeSelector[key]), "Remove one of them.")
	case s.reach == nil || s.hasNodes():
	case len(s.reach.matching) == 0 && !daemon:
		s.reportNoMatch()
	case len(s.reach.matching) > 0 && len(s.reach.large) == 0:
		s.reportTooLarge()
	case !daemon:
		s.reportTaint()
	}
}

// contradiction returns a key of the node selector whose value fails every term of the required affinity.
func contradiction(pod *v1.Pod) string {
	terms := requiredTerms(pod)
	if len(terms) == 0 {
		return ""
	}
	for _, key := range slices.Sorted(maps.Keys(pod.Spec.NodeSelector)) {
		node := &v1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{key: pod.Spec.NodeSelector[key]}}}
		allows := func(term v1.NodeSelectorTerm) bool {
			onKey := slices.DeleteFunc(slices.Clone(term.MatchExpressions), func(rule v1.NodeSelectorRequirement) bool { return rule.Key != key })
			if len(onKey) == 0 {
				return true
			}
			matches, _ := nodeaffinity.NewLazyErrorNodeSelector(&v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{{MatchExpressions: onKey}}}).Match(node)
			return matches
		}
		if !slices.ContainsFunc(terms, allows) {
			return key
		}
	}
	return ""
}

func (s *subject) reportNoMatch() {
	if name := s.pod.Spec.NodeName; s.plan != nil && name != "" && s.cluster.Node(name) == nil {
		s.report(Error, NoNodeMatches, fmt.Sprintf("Its nodeName, %s, is no node's.", name), "Remove it, or name a node.")
		return
	}
	for _, key := range slices.Sorted(maps.Keys(s.pod.Spec.NodeSelector)) {
		if value, values := s.pod.Spec.NodeSelector[key], s.labels.nodeValues[key]; !values.Has(value) {
			fix := "No node has that label at all. Correct it, or label the nodes."
			if len(values) > 0 {
				fix = fmt.Sprintf("The nodes have %s. Correct it, or add such a node.", screen.List(sets.List(values), 6))
			}
			s.reportPending(NoNodeMatches, fmt.Sprintf("No node has %s=%s, which its nodeSelector requires.", key, value), fix)
			return
		}
	}
	s.reportPending(NoNodeMatches, "No node meets the whole of its nodeSelector and its required node affinity.", "Loosen them, or add such a node.")
}

func (s *subject) reportTooLarge() {
	lacking, sizes := map[v1.ResourceName]int{}, sets.New[int]()
	for _, node := range s.reach.matching {
		sizes.Insert(s.nodes.sizeOf[node])
	}
	for size := range sizes {
		for _, short := range s.nodes.shortfalls(s.pod, size) {
			lacking[short.ResourceName]++
		}
	}
	name := slices.MaxFunc(slices.Sorted(maps.Keys(lacking)), func(a, b v1.ResourceName) int { return cmp.Compare(lacking[a], lacking[b]) })
	request, largest := requestsOf(s.pod)[name], slices.MaxFunc(s.reach.matching, func(a, b *v1.Node) int {
		return new(a.Status.Allocatable[name]).Cmp(b.Status.Allocatable[name])
	}).Status.Allocatable[name]
	problem := fmt.Sprintf("It requests %s of %s, and the largest node that it may use has %s.", &request, name, &largest)
	if lacking[name] < len(sizes) {
		problem = fmt.Sprintf("No node that it may use is large enough for all of its requests at once, such as %s of %s.", &request, name)
	}
	fix := "Request less, or add a larger node."
	if largest.IsZero() && helper.IsExtendedResourceName(name) {
		fix = "Add a node that has it. If a DeviceClass provides it, and could not be read, give that class with -f."
	}
	s.reportPending(NoNodeLargeEnough, problem, fix)
}

// These platforms turn on the admission plugin ExtendedResourceToleration.
var toleratingPlatforms = []string{"eks.amazonaws.com/nodegroup", "eks.amazonaws.com/compute-type", "karpenter.k8s.aws/instance-family", "cloud.google.com/gke-nodepool", "kubernetes.azure.com/agentpool"}

func (s *subject) reportTaint() {
	taints := sets.New[string]()
	for _, node := range s.reach.large {
		taints.Insert(workload.BarringTaint(s.pod, node))
	}
	problem := fmt.Sprintf("Each node that could take it has a taint that it does not tolerate: %s.", screen.List(sets.List(taints), 3))
	for name := range requestsOf(s.pod) {
		admitted := slices.ContainsFunc(toleratingPlatforms, func(label string) bool { return s.labels.nodeValues[label] != nil })
		if admitted && helper.IsExtendedResourceName(name) && taints.Has(string(name)) {
			return
		}
	}
	if s.plan != nil && s.plan.HasRuntimeClass() {
		s.report(Advice, TaintNotTolerated, problem, "Add a toleration, unless its RuntimeClass does.")
		return
	}
	s.reportPending(TaintNotTolerated, problem, "Add a toleration.")
}

// checkHostPorts knows that two replicas with one host port cannot share a node.
func (s *subject) checkHostPorts() {
	if !s.hasNodes() || s.id.Kind == workload.DaemonSet || s.replicas <= len(s.reach.usable) {
		return
	}
	for _, container := range s.pod.Spec.Containers {
		if len(container.Ports) > 0 { // a reduced pod has only its host ports
			s.reportPending(TooManyReplicas, fmt.Sprintf("It has %d replicas, each of which needs host port %d, and can use %s.",
				s.replicas, container.Ports[0].HostPort, screen.Count(len(s.reach.usable), "node")), "Use a Service, or fewer replicas.")
			return
		}
	}
}
