package capacity

import (
	"context"

	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
)

// The work of a plan is counted, not timed, so that one snapshot always gives one answer.
// A step is about a tenth of a microsecond.
const (
	stepsPerNode   = 6 // in a walk over the nodes
	stepsPerPod    = 6 // that is related to the one being placed
	stepsPerFilter = 100
	nodesPerStep   = 16 // in C's search

	stepsAllowedPerPod = 3000
	leastPodsAllowed   = 30000
)

func (p *plan) spend(steps int) { p.steps += steps }

func (p *plan) exhausted() bool {
	return p.steps > stepsAllowedPerPod*max(len(p.items), leastPodsAllowed)
}

// place puts a pod on the first node with room that the filters admit, or says why there is none.
func (p *plan) place(ctx context.Context, it *item, notOn *host) Reason {
	barred := p.reachOf(it).barredOf(p.hosts)
	if notOn != nil {
		barred[notOn.index] = true
	}
	i, reason := p.search(ctx, it, p.loads, barred, func(i int) fwk.NodeInfo {
		if r := it.replicas; r.apart && len(r.on) == 1 && r.on[p.hosts[i]] > 0 { // one node's loss would take them all
			return nil
		}
		return p.hosts[i].info
	})
	if reason == "" {
		p.put(it, p.hosts[i])
	}
	return reason
}

// placeOnNewNode adds a copy of a node that would take the pod: of its own, if that would.
func (p *plan) placeOnNewNode(ctx context.Context, it *item, from *host) bool {
	if p.blueprints == nil {
		p.drawBlueprints()
	}
	barred := p.reachOf(it).barredOf(p.hosts[:len(p.blueprints)])
	find := func(start, end int) (int, bool) {
		i, reason := p.search(ctx, it, p.blueprintLoads[start:end], barred[start:end], func(i int) fwk.NodeInfo { return p.blueprints[start+i].info })
		return start + i, reason == ""
	}
	like, found := 0, false
	if from != nil && !from.added {
		like, found = find(from.index, from.index+1)
	}
	if !found {
		like, found = find(0, len(p.blueprints))
	}
	if !found {
		return false
	}
	h := p.addHost(like)
	if p.place(ctx, it, from) != "" { // a rule about the node's daemons, which the blueprint could not show
		p.remove(h)
	}
	return it.at != nil
}

// search asks C for nodes with room, best first, until the filters admit one. infoOf may refuse a node with nil.
func (p *plan) search(ctx context.Context, it *item, loads []cshim.NodeLoad, barred []bool, infoOf func(int) fwk.NodeInfo) (int, Reason) {
	var state fwk.CycleState
	for reason := NoRoom; ; reason = PodRules {
		p.spend(len(loads)/nodesPerStep + stepsPerFilter)
		i, found := cshim.NextTarget(loads, &it.load, barred)
		if !found {
			return 0, reason
		}
		if state == nil {
			if state = p.prepare(ctx, it); state == nil {
				return 0, PodRules
			}
		}
		if info := infoOf(i); info != nil && it.filters.admit(ctx, state, it.info.Pod, info) {
			return i, ""
		}
		barred[i] = true
	}
}

// prepare returns nil for a pod that no node could take, as when its claim is missing.
func (p *plan) prepare(ctx context.Context, it *item) fwk.CycleState {
	related := p.showRelated(it)
	defer func() {
		for _, info := range related {
			shown := info.(*relatedNode)
			shown.pods = shown.pods[:0]
		}
	}()
	state, status := it.filters.prepare(ctx, it.info.Pod, related, p.spreadNodes(it, related))
	if !status.IsSuccess() {
		return nil
	}
	return state
}

// showRelated lists, on their nodes, the pods that this pod's hard rules select and those that shun it.
func (p *plan) showRelated(it *item) (nodes []fwk.NodeInfo) {
	p.searches++
	show := func(others []*item) {
		p.spend(len(others) * stepsPerPod)
		for _, other := range others {
			if other.at == nil || other.listedIn == p.searches {
				continue
			}
			shown := &other.at.related
			if len(shown.pods) == 0 {
				nodes = append(nodes, shown)
			}
			other.listedIn, shown.pods = p.searches, append(shown.pods, other.info)
		}
	}
	for _, t := range it.terms {
		if t.kind != preferredTerm {
			show(t.selected)
		}
	}
	for _, t := range it.selectedBy {
		if t.kind == requiredAntiAffinity {
			show(t.owners)
		}
	}
	return nodes
}
