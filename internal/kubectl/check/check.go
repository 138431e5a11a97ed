// Package check finds placement rules that do not do what their author meant.
package check

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/internal/kubectl/setup"
	"plimsoll.dev/plimsoll/internal/kubectl/snapshot"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// Code names a kind of finding.
type Code = string

// The codes. Those that the scheduler has as events have the same names.
const (
	SelectorMatchesNothing     Code = "SelectorMatchesNothing"
	SelectorMissesOwnPods      Code = "SelectorMissesOwnPods"
	SpreadCountsTaintedDomains Code = "SpreadCountsTaintedDomains"
	SpreadCountsOldRevisions   Code = "SpreadCountsOldRevisions"
	LabelMisspelled            Code = "LabelMisspelled"
	InvalidAnnotation          Code = "InvalidAnnotation"
	MisplacedAnnotation        Code = "MisplacedAnnotation"
	NotPlacedByPlimsoll        Code = "NotPlacedByPlimsoll"
	SplitWithoutWorkload       Code = "SplitWithoutWorkload"
	PoolHasNoNodes             Code = "PoolHasNoNodes"
	FarOverRequests            Code = "FarOverRequests"
)

// Codes lists them all.
var Codes = []Code{
	SelectorMatchesNothing, SelectorMissesOwnPods, SpreadCountsTaintedDomains, SpreadCountsOldRevisions, LabelMisspelled,
	InvalidAnnotation, MisplacedAnnotation, NotPlacedByPlimsoll, SplitWithoutWorkload, PoolHasNoNodes, FarOverRequests,
}

// Severity says whether a finding fails the check.
type Severity string

// Advice is for what may well be meant.
const (
	Error  Severity = "error"
	Advice Severity = "advice"
)

// Finding is one trap, and the way out of it.
type Finding struct {
	Object   workload.ID `json:"object"`
	Severity Severity    `json:"severity"`
	Code     Code        `json:"code"`
	Problem  string      `json:"problem"`
	Fix      string      `json:"fix"`
}

// Checker holds workloads against a cluster, which may be empty.
type Checker struct {
	cluster    *snapshot.Snapshot
	setup      *setup.Setup
	neighbours map[string][]*v1.Pod // the live and the planned pods of each namespace
	labels     labelIndex
}

// New returns a checker that also counts the pods of the plans.
func New(cluster *snapshot.Snapshot, setup *setup.Setup, plans []*workload.Plan) *Checker {
	c := &Checker{cluster: cluster, setup: setup, neighbours: map[string][]*v1.Pod{}, labels: indexLabels(cluster.Nodes)}
	for _, pod := range cluster.Pods {
		if podinfo.IsLive(pod) {
			c.neighbours[pod.Namespace] = append(c.neighbours[pod.Namespace], pod)
		}
	}
	for _, plan := range plans {
		c.neighbours[plan.Namespace] = append(c.neighbours[plan.Namespace], plan.Pod(0, cluster.TakenAt))
	}
	return c
}

// Running checks a workload by its newest pod, and by what all its pods use.
func (c *Checker) Running(w *workload.Workload) []Finding {
	s := c.rules(w.ID, w.Pods[0])
	s.checkUsage(w.Pods)
	return s.findings
}

// planned checks a workload in a manifest. The pods are those that run under its name now.
func (c *Checker) planned(plan *workload.Plan, running []*v1.Pod) []Finding {
	s := c.rules(plan.ID, plan.Pod(0, c.cluster.TakenAt))
	s.checkMisplaced(plan.Annotations)
	s.checkUsage(running)
	return s.findings
}

// node checks a node's annotations.
func (c *Checker) node(node *v1.Node) []Finding {
	s := &subject{Checker: c, id: workload.ID{Kind: "node", Name: node.Name}}
	_, wrong := podinfo.NodeRules(node, nil)
	s.checkAnnotations(wrong)
	return s.findings
}

func (c *Checker) rules(id workload.ID, pod *v1.Pod) *subject {
	s := &subject{Checker: c, id: id, pod: pod}
	s.checkLabels()
	for i := range pod.Spec.TopologySpreadConstraints {
		s.checkSpread(&pod.Spec.TopologySpreadConstraints[i])
	}
	rules, wrong := podinfo.Rules(pod, nil)
	s.checkAnnotations(wrong)
	s.checkSplit(rules)
	s.checkScheduler()
	return s
}

// subject is one object under check.
type subject struct {
	*Checker
	id       workload.ID
	pod      *v1.Pod
	findings []Finding
}

func (s *subject) report(severity Severity, code Code, problem, fix string) {
	finding := Finding{s.id, severity, code, problem, fix}
	if !slices.Contains(s.findings, finding) {
		s.findings = append(s.findings, finding)
	}
}
