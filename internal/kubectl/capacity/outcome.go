package capacity

import (
	"cmp"
	"slices"

	"plimsoll.dev/plimsoll/cshim"
)

// Outcome is how a count of needed nodes was reached.
type Outcome struct {
	SpareNodes  []string `json:"spareNodes"`
	AddedNodes  int      `json:"addedNodes"` // for Pending pods, and for those of nodes at risk
	MovedPods   int      `json:"movedPods"`
	Kept        []Kept   `json:"kept"`
	Unplaced    []string `json:"unplacedPods,omitempty"` // Pending, as namespace/name
	StillAtRisk []string `json:"stillAtRisk,omitempty"`
	CutShort    bool     `json:"cutShort,omitempty"`
}

// Kept is the cluster's nodes that are needed for one reason.
type Kept struct {
	Reason Reason   `json:"reason"`
	Nodes  []string `json:"nodes"`
	// Workloads are those of the pods that the reason is about, as namespace/kind/name, the most frequent first.
	Workloads []string `json:"workloads,omitempty"`
}

func (p *plan) outcome() Outcome {
	o := Outcome{SpareNodes: []string{}, Kept: []Kept{}, CutShort: p.cutShort}
	for _, h := range p.hosts {
		switch gone := p.loads[h.index].Fate == cshim.FateGivenUp; {
		case h.added && !gone:
			o.AddedNodes++
		case h.added:
		case gone:
			o.SpareNodes = append(o.SpareNodes, h.Name)
		default:
			o.addKept(h, p.cutShort)
			if h.measured && p.atRisk(h) {
				o.StillAtRisk = append(o.StillAtRisk, h.Name)
			}
		}
	}
	for i := range o.Kept {
		o.Kept[i].Workloads = byFrequency(o.Kept[i].Workloads)
	}
	slices.SortStableFunc(o.Kept, func(a, b Kept) int { return cmp.Compare(len(b.Nodes), len(a.Nodes)) })
	for _, it := range p.items {
		if it.home == nil && it.at == nil {
			o.Unplaced = append(o.Unplaced, it.Namespace+"/"+it.Name)
		} else if it.home != nil && it.at != nil && (it.at.added || it.at.node != it.home) {
			o.MovedPods++
		}
	}
	return o
}

func (o *Outcome) addKept(h *host, cutShort bool) {
	reason := cmp.Or(h.reason, NoRoom) // the last node is not tried
	if h.reason == "" && cutShort {
		reason = NotTried
	}
	i := slices.IndexFunc(o.Kept, func(k Kept) bool { return k.Reason == reason })
	if i < 0 {
		i, o.Kept = len(o.Kept), append(o.Kept, Kept{Reason: reason})
	}
	kept := &o.Kept[i]
	if kept.Nodes = append(kept.Nodes, h.Name); h.cause != nil {
		kept.Workloads = append(kept.Workloads, h.cause.owner.Namespace+"/"+h.cause.owner.String())
	}
}

// byFrequency drops repeats.
func byFrequency(names []string) []string {
	counts := map[string]int{}
	for _, name := range names {
		counts[name]++
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
	return slices.Compact(names)
}
