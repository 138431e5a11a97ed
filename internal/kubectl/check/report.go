package check

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
)

// Report is the outcome of `check`.
type Report struct {
	Namespace string    `json:"namespace,omitempty"` // if only one was checked
	Workloads int       `json:"workloads"`
	Nodes     int       `json:"nodes"`
	Findings  []Finding `json:"findings"`
}

// Cluster checks the nodes, and the workloads of a namespace, or with "" of all.
func (c *Checker) Cluster(namespace string) *Report {
	r := &Report{Namespace: namespace, Nodes: len(c.cluster.Nodes), Findings: []Finding{}}
	for _, node := range c.cluster.Nodes {
		r.Findings = append(r.Findings, c.node(node)...)
	}
	for _, w := range workload.Running(c.cluster) {
		if namespace == "" || w.Namespace == namespace {
			r.Workloads++
			r.Findings = append(r.Findings, c.Running(w)...)
		}
	}
	return r
}

// Manifests checks workloads that are yet to be applied.
func (c *Checker) Manifests(plans []*workload.Plan) *Report {
	running := map[workload.ID][]*v1.Pod{}
	for _, w := range workload.Running(c.cluster) {
		running[w.ID] = w.Pods
	}
	r := &Report{Workloads: len(plans), Findings: []Finding{}}
	for _, plan := range plans {
		r.Findings = append(r.Findings, c.planned(plan, running[plan.ID])...)
	}
	return r
}

// Ignore drops the findings of these codes.
func (r *Report) Ignore(codes []Code) {
	r.Findings = slices.DeleteFunc(r.Findings, func(f Finding) bool { return slices.Contains(codes, f.Code) })
}

// Errors counts the findings that fail the check.
func (r *Report) Errors() (count int) {
	for _, finding := range r.Findings {
		if finding.Severity == Error {
			count++
		}
	}
	return count
}

// Print lists every finding.
func (r *Report) Print(s *screen.Screen) {
	for _, f := range r.Findings {
		colour, where := screen.Yellow, ""
		if f.Severity == Error {
			colour = screen.Red
		}
		if f.Object.Namespace != "" {
			where = " in " + f.Object.Namespace
		}
		s.Hang(colour, "", fmt.Sprintf("%s%s: %s (%s)", f.Object, where, f.Code, f.Severity))
		s.Hang(screen.Plain, "  ", f.Problem)
		s.Hang(screen.Plain, "  Fix: ", f.Fix)
		s.Blank()
	}
	checked := screen.Count(r.Workloads, "workload")
	if r.Namespace != "" {
		checked += " in namespace " + r.Namespace
	}
	if r.Nodes > 0 {
		checked += ", and " + screen.Count(r.Nodes, "node")
	}
	outcome := "nothing found"
	if len(r.Findings) > 0 {
		outcome = screen.Count(r.Errors(), "error")
	}
	if advice := len(r.Findings) - r.Errors(); advice > 0 {
		outcome += fmt.Sprintf(", %s of advice", screen.Count(advice, "piece"))
	}
	s.Say(fmt.Sprintf("Checked %s: %s.", checked, outcome))
}
