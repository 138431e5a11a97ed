package explain

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"plimsoll.dev/plimsoll/internal/kubectl/check"
	"plimsoll.dev/plimsoll/internal/kubectl/nodes"
	"plimsoll.dev/plimsoll/internal/kubectl/rules"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
)

// Report is the outcome of `explain`.
type Report struct {
	Subject  workload.ID     `json:"subject"`
	Causes   []Cause         `json:"causes"`
	Findings []check.Finding `json:"findings,omitempty"`
	Rules    []rules.Rule    `json:"rules,omitempty"`
	Split    []Pool          `json:"split,omitempty"`
	Spread   []Spread        `json:"spread,omitempty"`

	// These are of a node.
	Memory *nodes.Node `json:"memory,omitempty"`
	Pods   []BoundPod  `json:"pods,omitempty"` // the largest first

	// The rest is of one pod: the subject, or the replica that best shows what is wrong.
	Pod         string `json:"pod,omitempty"`
	Node        string `json:"node,omitempty"`
	Choice      string `json:"choice,omitempty"`
	StockChoice string `json:"stockChoice,omitempty"`
	Nodes       []Node `json:"nodes,omitempty"`
}

// Cause is a sentence or two, under a code that a program can match.
type Cause struct {
	Code string `json:"code"`
	Text string `json:"text"`
}

func cause(code, format string, figures ...any) Cause {
	return Cause{code, fmt.Sprintf(format, figures...)}
}

func (r *Report) say(code, format string, figures ...any) {
	r.Causes = append(r.Causes, cause(code, format, figures...))
}

// Print gives the sentences, and then as much of the tables as fits.
func (r *Report) Print(s *screen.Screen) {
	for _, paragraph := range r.paragraphs(s.Wide) {
		s.Say(paragraph)
	}
	if r.Subject.Kind != workload.Pod {
		r.printBalance(s)
	}
	if len(r.Pods) > 0 {
		r.printPods(s)
	}
	const smallestTable = 7
	if len(r.Nodes) > 0 && (r.Subject.Kind == workload.Pod || s.Wide || s.Room() >= min(smallestTable, len(r.Nodes)+2)) {
		r.printNodes(s)
	}
}

// paragraphs puts the findings before a workload's example, since they are about all its pods.
func (r *Report) paragraphs(wide bool) (paragraphs []string) {
	const mostFindings = 2
	var findings []string
	for i, finding := range r.Findings {
		if i == mostFindings && !wide {
			findings[i-1] += fmt.Sprintf(" `check` finds %d more.", len(r.Findings)-i)
			break
		}
		findings = append(findings, finding.Problem+" "+finding.Fix)
	}
	for _, c := range r.Causes {
		if c.Code == "Example" {
			paragraphs, findings = append(paragraphs, findings...), nil
		}
		paragraphs = append(paragraphs, c.Text)
	}
	return append(paragraphs, findings...)
}

// printBalance gives each rule a line or two, and with -o wide every pool and domain.
func (r *Report) printBalance(s *screen.Screen) {
	most := 4
	if s.Wide {
		most = math.MaxInt
	}
	var rows []screen.Row
	if len(r.Split) > 0 {
		var wanted, actual []string
		for _, pool := range r.Split {
			wanted, actual = append(wanted, fmt.Sprintf("%s=%d", pool.Name, pool.Wanted)), append(actual, fmt.Sprintf("%s=%d", pool.Name, pool.Actual))
		}
		rows = append(rows, screen.Row{Cells: []string{"split", pairs(wanted, most), pairs(actual, most)}})
	}
	for _, rule := range r.Spread[:min(len(r.Spread), most)] {
		var actual []string
		for _, domain := range slices.SortedFunc(maps.Keys(rule.Domains), func(a, b string) int {
			return cmp.Or(cmp.Compare(rule.Domains[b], rule.Domains[a]), cmp.Compare(a, b))
		}) {
			actual = append(actual, fmt.Sprintf("%s=%d", domain, rule.Domains[domain]))
		}
		rows = append(rows, screen.Row{Cells: []string{
			"spread over " + rule.TopologyKey, fmt.Sprintf("skew at most %d", rule.MaxSkew), fmt.Sprintf("skew %d: %s", rule.Skew, pairs(actual, most-1)),
		}})
	}
	if len(rows) > 0 {
		s.Blank()
		s.Table([]string{"RULE", "WANTED", "ACTUAL"}, rows)
	}
}

func pairs(all []string, most int) string {
	if len(all) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(all[:most], " "), len(all)-most)
	}
	return strings.Join(all, " ")
}
