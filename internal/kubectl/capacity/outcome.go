package capacity

import (
	"cmp"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/internal/controller/move"
	"plimsoll.dev/plimsoll/internal/kubectl/moves"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// Outcome is how a count of needed nodes was reached.
type Outcome struct {
	SpareNodes  []string `json:"spareNodes"`
	AddedNodes  int      `json:"addedNodes"` // for Pending pods
	MovedPods   int      `json:"movedPods"`
	Kept        []Kept   `json:"kept"`
	Unplaced    []string `json:"unplacedPods,omitempty"` // Pending, as namespace/name
	StillAtRisk []string `json:"stillAtRisk,omitempty"`
	CutShort    bool     `json:"cutShort,omitempty"`
}

// Kept is the cluster's nodes that are needed for one reason.
type Kept struct {
	Reason string   `json:"reason"`
	Nodes  []string `json:"nodes"`
	// Workloads are those of the pods that the reason is about, as namespace/kind/name, the most frequent first.
	Workloads []string   `json:"workloads,omitempty"`
	Example   moves.Stay `json:"example"`
}

// outcomeOf also lists the nodes that are needed.
func (f *forecast) outcomeOf(ending *moves.Ending) (o Outcome, needed []*node) {
	o = Outcome{SpareNodes: []string{}, Kept: []Kept{}, CutShort: ending.CutShort}
	stays := f.staysOf(ending)
	for _, object := range ending.World.Nodes {
		like := f.likeOf[object.Name]
		stay, kept := stays[object.Name]
		switch added := object.Name != like.Object.Name; {
		case kept && added:
			o.AddedNodes++
		case kept:
			f.addKept(&o, stay)
			if f.measured && riskOf(new(ending.Figures[object.Name])) != "" {
				o.StillAtRisk = append(o.StillAtRisk, object.Name)
			}
		case !added:
			o.SpareNodes = append(o.SpareNodes, object.Name)
		}
		if kept {
			needed = append(needed, like)
		}
	}
	for i := range o.Kept {
		o.Kept[i].Workloads = byFrequency(o.Kept[i].Workloads)
	}
	slices.SortStableFunc(o.Kept, func(a, b Kept) int { return cmp.Compare(len(b.Nodes), len(a.Nodes)) })
	for _, pod := range ending.World.Pods {
		if f.canBePlaced(pod) {
			o.Unplaced = append(o.Unplaced, pod.Namespace+"/"+pod.Name)
		} else if p := f.byUID[pod.UID]; p != nil && p.home != nil && p.home.Object.Name != pod.Spec.NodeName {
			o.MovedPods++
		}
	}
	return o, needed
}

// staysOf is the planner's reasons, by node. It adds the nodes that have no pod left to move, and still cannot be counted on to go.
func (f *forecast) staysOf(ending *moves.Ending) map[string]move.Stay {
	stays := map[string]move.Stay{}
	for _, n := range f.nodes {
		if f.measured && !n.measured() {
			stays[n.Object.Name] = move.Stay{Node: n.Object, Reason: move.Reason{Code: "NotMeasured", Why: "it has no fresh usage figure"}}
		}
	}
	for _, p := range f.ownStaticPods() {
		stays[p.home.Object.Name] = move.Stay{Node: p.home.Object, Pod: p.Pod, Reason: move.Reason{Code: "StaticPod", Why: "it is a static pod that other nodes lack"}}
	}
	for _, stay := range ending.Stays {
		if slices.Contains([]string{"PodRules", "LoneReplica", "SharedVolume"}, stay.Code) && f.hasUnreadClaims(stay.Pod) {
			stay.Reason = move.Reason{Code: "NotChecked", Why: "its volumes could not be listed"}
		}
		if _, told := stays[stay.Node.Name]; !told || stay.Pod == nil {
			stays[stay.Node.Name] = stay
		}
	}
	if first := f.nodes[0].Object; len(stays) == 0 {
		stays[first.Name] = move.Stay{Node: first, Reason: move.Reason{Code: "NoRoom", Why: "it is the last node"}}
	}
	return stays
}

// ownStaticPods leaves out one that every worker has, such as a proxy, which is part of the node.
func (in *inventory) ownStaticPods() (own []*pod) {
	manifest := func(p *pod) string {
		return p.Pod.Namespace + "/" + strings.TrimSuffix(p.Pod.Name, "-"+p.home.Object.Name)
	}
	workers, running := 0, map[string]int{}
	for _, n := range in.nodes {
		if move.IsControlPlane(n.Object) {
			continue
		}
		workers++
		for _, p := range n.pods {
			if podinfo.ControllerKind(p.Pod) == "Node" {
				own = append(own, p)
				running[manifest(p)]++
			}
		}
	}
	return slices.DeleteFunc(own, func(p *pod) bool { return running[manifest(p)] == workers || manifest(p) == "kube-system/kube-proxy" })
}

func (f *forecast) addKept(o *Outcome, stay move.Stay) {
	i := slices.IndexFunc(o.Kept, func(k Kept) bool { return k.Reason == stay.Code })
	if i < 0 {
		i, o.Kept = len(o.Kept), append(o.Kept, Kept{Reason: stay.Code, Example: moves.StayOf(stay, f.world)})
	}
	kept := &o.Kept[i]
	if kept.Nodes = append(kept.Nodes, stay.Node.Name); stay.Pod != nil {
		kept.Workloads = append(kept.Workloads, f.ownerOf(stay.Pod))
	}
}

func (in *inventory) ownerOf(pod *v1.Pod) string {
	if p := in.byUID[pod.UID]; p != nil {
		return pod.Namespace + "/" + p.owner.String()
	}
	return pod.Namespace + "/pod/" + pod.Name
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
