package check

import (
	"fmt"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"plimsoll.dev/plimsoll/internal/kubectl/manifest"
	"plimsoll.dev/plimsoll/internal/kubectl/rules"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
)

// Report is the outcome of `check`.
type Report struct {
	Namespace string `json:"namespace,omitempty"` // if only one was checked
	Workloads int    `json:"workloads"`
	Nodes     int    `json:"nodes"`
	// Namespaces counts those that have defaults or name a profile.
	Namespaces int             `json:"namespaces,omitempty"`
	Findings   []Finding       `json:"findings"`
	Rules      []WorkloadRules `json:"rules,omitempty"`
}

// WorkloadRules are the rules in force for a workload that goes to Plimsoll.
type WorkloadRules struct {
	Object workload.ID  `json:"object"`
	Rules  []rules.Rule `json:"rules"`
}

// Empty says whether there was nothing to check.
func (r *Report) Empty() bool { return r.Workloads+r.Namespaces+len(r.Findings) == 0 }

func (r *Report) add(s *subject) {
	r.Workloads++
	r.Findings = append(r.Findings, s.list...)
	if s.setup.Has(s.scheduler) {
		if written := s.resolver.Written(s.pod); len(written) > 0 {
			r.Rules = append(r.Rules, WorkloadRules{s.id, written})
		}
	}
}

func (r *Report) addNamespaces(c *Checker, names sets.Set[string]) {
	for _, name := range sets.List(names) {
		if found, hasRules := c.namespace(name); hasRules {
			r.Namespaces, r.Findings = r.Namespaces+1, append(r.Findings, found...)
		}
	}
}

func namespacesAmong(objects []manifest.Object) sets.Set[string] {
	names := sets.New[string]()
	for _, object := range objects {
		if _, ok := object.(*v1.Namespace); ok {
			names.Insert(object.GetName())
		}
	}
	return names
}

// Cluster checks the nodes, and the workloads of a namespace, or with "" of all.
func (c *Checker) Cluster(namespace string) *Report {
	r := &Report{Namespace: namespace, Nodes: len(c.cluster.Nodes), Findings: []Finding{}}
	for _, node := range c.cluster.Nodes {
		r.Findings = append(r.Findings, Node(node)...)
	}
	if namespace == "" {
		r.addNamespaces(c, namespacesAmong(c.cluster.Others))
	} else {
		r.addNamespaces(c, sets.New(namespace))
	}
	for _, w := range workload.Running(c.cluster) {
		if namespace == "" || w.Namespace == namespace {
			r.add(c.running(w))
		}
	}
	return r
}

// Manifests checks the workloads that are yet to be applied, and their namespaces.
func (c *Checker) Manifests() *Report {
	running := map[workload.ID][]*v1.Pod{}
	for _, w := range workload.Running(c.cluster) {
		running[w.ID] = w.Pods
	}
	r, namespaces := &Report{Findings: c.refusals()}, namespacesAmong(c.Objects)
	for _, plan := range c.Plans {
		namespaces.Insert(plan.Namespace)
	}
	r.addNamespaces(c, namespaces)
	for _, plan := range c.Plans {
		r.add(c.planned(plan, running[plan.ID]))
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

// printRules counts the workloads that inherit each set of rules. With -o wide it lists every workload's.
func (r *Report) printRules(s *screen.Screen) {
	heirs := map[string][]string{}
	for _, w := range r.Rules {
		if s.Wide {
			s.Hang(screen.Plain, "", fmt.Sprintf("%s in %s has %s.", w.Object, w.Object.Namespace, rules.Describe(w.Rules)))
		} else if text := rules.Describe(slices.DeleteFunc(slices.Clone(w.Rules), func(rule rules.Rule) bool { return !rule.Inherited() })); text != "" {
			heirs[text] = append(heirs[text], w.Object.String())
		}
	}
	for _, text := range slices.Sorted(maps.Keys(heirs)) {
		s.Say(fmt.Sprintf("Inherited by %s: %s.", screen.List(heirs[text], 3), text))
	}
	if len(heirs) > 0 || s.Wide && len(r.Rules) > 0 {
		s.Blank()
	}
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
	r.printRules(s)
	checked := screen.Count(r.Workloads, "workload")
	if r.Namespace != "" {
		checked += " in namespace " + r.Namespace
	}
	if r.Namespaces > 0 && r.Namespace == "" {
		checked += ", the rules of " + screen.Count(r.Namespaces, "namespace")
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
