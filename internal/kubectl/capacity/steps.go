package capacity

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/kubectl/moves"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/setup"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// Step is one thing for an operator to do. Its figures are for the cluster after it and all earlier steps.
type Step struct {
	Name     string   `json:"name"`
	Title    string   `json:"title"`
	Detail   string   `json:"detail,omitempty"`
	Values   string   `json:"values,omitempty"` // for the chart, in YAML
	Commands []string `json:"commands,omitempty"`
	Nodes    int      `json:"nodes"`
	Frees    int      `json:"frees"` // negative if it takes more nodes
	// SpareNodes are all of the cluster's nodes that could then go.
	SpareNodes []string `json:"spareNodes,omitempty"`
	Cost       *float64 `json:"cost,omitempty"`
}

// values are those of the chart.
type values struct {
	Mode     string                   `json:"mode,omitempty"`
	Profiles map[string]profileValues `json:"profiles,omitempty"`
	Moves    map[string]bool          `json:"moves,omitempty"`
	Defaults map[string]string        `json:"defaults,omitempty"`
}

type profileValues struct {
	CapacityRatio map[string]string `json:"capacityRatio"`
}

func (v values) String() string {
	text, _ := yaml.Marshal(v) // which cannot fail on this type
	return strings.TrimPrefix(string(text), "{}\n")
}

const mostNamesInAStep = 3

func (f *forecast) steps(prices Prices) (steps []Step) {
	nodes := len(f.nodes)
	if !f.measured {
		return []Step{{Name: stepMeasure, Title: "Get usage figures", Nodes: nodes,
			Detail: "Plimsoll empties a node only by what its pods use. Install metrics-server or give --prometheus, and run this again."}}
	}
	if step, needed := f.adoptStep(); needed {
		steps = append(steps, step)
	}
	stages := slices.Compact(append([]*stage{f.packed, f.resized}, f.further...))
	for i, s := range stages {
		step := f.describe(s, stages[max(i-1, 0)])
		step.Name, step.Nodes, step.Frees, step.SpareNodes, step.Cost = s.step, len(s.needed), nodes-len(s.needed), s.SpareNodes, prices.of(s.needed)
		steps, nodes = append(steps, step), step.Nodes
	}
	return steps
}

func (f *forecast) adoptStep() (step Step, needed bool) {
	var namespaces []string
	spared := sets.New[string]()
	for _, p := range f.pods {
		switch {
		case !moves.Adopts(f.world, p.Pod) || f.world.Setup.Has(p.Pod.Spec.SchedulerName) || podinfo.OnEveryNode(p.Pod):
		case f.world.Rules().Spares(p.Pod):
			spared.Insert(f.ownerOf(p.Pod))
		default:
			namespaces = append(namespaces, p.Pod.Namespace)
		}
	}
	profile := f.world.Setup.For("").SchedulerName
	step = Step{Name: stepAdopt, Title: "Give the pods to Plimsoll", Nodes: len(f.nodes), Detail: "It moves and resizes only its own."}
	if f.world.Setup.Origin == setup.DefaultOrigin {
		step.Title = "Install the chart, and give the pods to Plimsoll"
	}
	if len(namespaces) > 0 {
		step.Detail += " Do this for " + screen.List(byFrequency(namespaces), mostNamesInAStep) + "."
		step.Commands = []string{
			"kubectl label namespace NAME " + podinfo.SchedulerLabel + "=" + profile,
			"kubectl rollout restart deployment,statefulset -n NAME",
		}
	}
	if len(spared) > 0 {
		step.Detail += fmt.Sprintf(" A namespace's label spares the system's pods, so write schedulerName: %s into %s.", profile, screen.List(sets.List(spared), mostNamesInAStep))
	}
	return step, len(namespaces)+len(spared) > 0
}

func (f *forecast) describe(s, before *stage) Step {
	// Every switch so far, since a second key moves in a file of values would replace the first.
	switches := map[string]bool{"emptyNodes": true}
	own := f.world.Setup.For("").Args.Moves
	for name, on := range map[string]bool{"deleteEmptyDirData": s.options.DeleteEmptyDirData || own.DeleteEmptyDirData, "hotNodes": s.options.HotNodes || own.HotNodes} {
		if on {
			switches[name] = true
		}
	}
	switch s.step {
	case stepPack:
		return f.packStep(switches)
	case stepResize:
		return f.resizeStep()
	case stepEmptyDir:
		return Step{Title: "Let pods with an emptyDir move", Values: values{Moves: switches}.String(),
			Detail: "What those volumes hold is then lost, as in a drain: " + before.holders("EmptyDir") + "."}
	case stepHotNodes:
		return Step{Title: "Relieve the nodes that are over their line", Values: values{Moves: switches}.String(),
			Detail: "It takes " + screen.Count(len(before.StillAtRisk)-len(s.StillAtRisk), "node") + " out of risk."}
	}
	return Step{Title: "Remove the annotations that pin nodes, if they are no longer meant",
		Detail: screen.List(s.unpinned, len(s.unpinned)) + ", on " + before.holders("Protected") + "."}
}

// holders names the workloads, and else the nodes, that stay for a reason.
func (s *stage) holders(reason string) string {
	kept := s.Kept[max(slices.IndexFunc(s.Kept, func(k Kept) bool { return k.Reason == reason }), 0)]
	names := kept.Workloads
	for _, stay := range s.stays {
		if stay.Code == reason && stay.Pod == nil {
			names = append(slices.Clip(names), "node/"+stay.Node.Name)
		}
	}
	return screen.List(names, mostNamesInAStep)
}

func (f *forecast) packStep(switches map[string]bool) Step {
	v, shaped := values{Profiles: map[string]profileValues{}}, false
	for _, profile := range f.profiles {
		if profile.Args.Observe {
			v.Mode = "Enforce"
		}
		if strategy := profile.Args.Settings.Strategy; strategy != cshim.Pack {
			v.Profiles[profile.SchedulerName] = profileValues{map[string]string{"strategy": "Pack"}}
			shaped = shaped || strategy == cshim.Shape
		}
		if !profile.Args.Moves.EmptyNodes {
			v.Moves = switches
		}
	}
	step := Step{Title: "Pack, and empty the spare nodes", Values: v.String(), Detail: "Plimsoll removes no node: your autoscaler does, once it is empty."}
	if step.Values == "" {
		step.Detail = "This is on already. " + step.Detail
	}
	if shaped {
		step.Detail += " Remove capacityRatio.shape, which would overrule the strategy."
	}
	if added := f.packed.AddedNodes; added > 0 {
		step.Detail += " The count includes " + screen.Count(added, "new node") + " for Pending pods."
	}
	return step
}

func (f *forecast) resizeStep() Step {
	step := Step{Title: "Let requests follow use"}
	rises, falls := f.resizes()
	fall := "They would fall in " + screen.Count(falls, "workload") + ", by half for each " + screen.Span(f.sizer.Args.Resize.After) + " of history"
	switch {
	case falls == 0:
		step.Detail = "They would rise in " + screen.Count(rises, "workload") + "."
	case rises == 0:
		step.Detail = fall + "."
	default:
		step.Detail = fmt.Sprintf("%s, and rise in %d.", fall, rises)
	}
	optedOut, off, daemons := sets.New[string](), false, false
	for _, g := range f.groups {
		first := g.pods[0].Pod
		if !moves.Adopts(f.world, first) || g.sum[cshim.Memory].Advised == g.sum[cshim.Memory].Request && g.sum[cshim.CPU].Advised == g.sum[cshim.CPU].Request {
			continue
		}
		daemons = daemons || podinfo.OnEveryNode(first) && !f.world.Setup.Has(first.Spec.SchedulerName)
		switch rule := f.world.Rules().Of(first); {
		case rule.Resize == cshim.ResizeOn:
		case rule.Source(cshim.KeyResize) == cshim.FromPod || rule.Source(cshim.KeyResize) == cshim.FromNamespace:
			optedOut.Insert(f.ownerOf(first))
		default:
			off = true
		}
	}
	if off {
		step.Values = values{Defaults: map[string]string{"resize": "true"}}.String()
	} else if len(optedOut) == 0 {
		step.Detail = "This is on already. " + step.Detail
	}
	if len(optedOut) > 0 {
		step.Detail += fmt.Sprintf(` That needs %sresize: "true" in place of the rule of %s.`, podinfo.Prefix, screen.List(sets.List(optedOut), mostNamesInAStep))
	}
	if step.Detail += " -o patch writes the same sizes for manifests"; daemons {
		step.Detail += ", which DaemonSets need"
	}
	step.Detail += "."
	return step
}
