package capacity

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
)

// plan is one way to run the cluster's pods on few nodes. It starts from where they are, and makes
// only moves that the filters admit, so the count is one that can be reached. It may not be the least.
type plan struct {
	in    *inventory
	hosts []*host
	loads []cshim.NodeLoad // of the hosts, side by side for C
	items []*item

	blueprints     []*blueprint // nil until a node has to be added
	blueprintLoads []cshim.NodeLoad

	index     *termIndex
	reaches   map[string]*reach
	nodeKinds map[nodeKindsKey]*nodeKinds
	searches  int
	steps     int
	cutShort  bool
}

func makePlan(ctx context.Context, in *inventory, set *filterSet, resize bool, progress func(string)) (*plan, error) {
	p := &plan{in: in, reaches: map[string]*reach{}, nodeKinds: map[nodeKindsKey]*nodeKinds{}}
	if err := p.layOut(ctx, set, resize); err != nil {
		return nil, err
	}
	goOn := func() bool {
		p.cutShort = p.exhausted()
		return !p.cutShort && ctx.Err() == nil
	}
	for _, h := range p.hosts[:len(in.nodes)] {
		if h.measured && goOn() {
			p.relieve(ctx, h)
		}
	}
	p.placePending(ctx, goOn)
	for tried := 0; ; tried++ {
		i, found := cshim.NextToGiveUp(p.loads)
		if !found || !goOn() {
			return p, ctx.Err()
		}
		progress(fmt.Sprintf("node %d of %d", tried+1, len(p.hosts)))
		p.drain(ctx, p.hosts[i])
	}
}

func (p *plan) keep(h *host, reason Reason, cause *item) {
	p.loads[h.index].Fate, h.reason, h.cause = cshim.FateKept, reason, cause
}

func (p *plan) remove(h *host) {
	p.loads[h.index].Fate = cshim.FateGivenUp
	for len(h.items) > 0 {
		p.take(h.items[0])
	}
}

func (p *plan) atRisk(h *host) bool { return p.loads[h.index].Risk() != cshim.NoRisk }

// movable lists the pods that could leave a node, the largest first. Those that must follow another come last.
func (p *plan) movable(h *host) []*item {
	items := slices.DeleteFunc(slices.Clone(h.items), func(it *item) bool { return it.perNode || it.blocker != "" })
	shares := make(map[*item]int32, len(items))
	for _, it := range items {
		shares[it] = p.loads[h.index].Share(&it.load)
	}
	follows := func(it *item) int { return min(len(it.info.RequiredAffinityTerms), 1) }
	slices.SortStableFunc(items, func(a, b *item) int { return cmp.Or(follows(a)-follows(b), cmp.Compare(shares[b], shares[a])) })
	return items
}

// relieve moves pods off a node until it is out of risk: to nodes that exist, and failing that to new ones.
func (p *plan) relieve(ctx context.Context, h *host) {
	if !p.atRisk(h) {
		return
	}
	for _, mayAdd := range []bool{false, true} {
		for _, it := range p.movable(h) {
			if !p.atRisk(h) {
				return
			}
			if isFollowed(it) {
				continue
			}
			p.take(it)
			if placed := p.place(ctx, it, h) == "" || mayAdd && p.placeOnNewNode(ctx, it, h); !placed {
				p.put(it, h)
			}
		}
	}
}

// isFollowed says whether another pod is on the same node because this one is.
func isFollowed(it *item) bool {
	return slices.ContainsFunc(it.selectedBy, func(t *term) bool {
		return t.kind == requiredAffinity && t.key == v1.LabelHostname &&
			slices.ContainsFunc(it.at.items, func(other *item) bool { return other != it && slices.Contains(other.terms, t) })
	})
}

func (p *plan) placePending(ctx context.Context, goOn func() bool) {
	// Replicas are refused alike, unless each has volumes of its own.
	refused := map[workload.ID]bool{}
	for _, it := range p.items {
		id := workload.Controller(it.Pod)
		if it.home != nil || refused[id] || !goOn() {
			continue
		}
		if p.place(ctx, it, nil) != "" && !p.placeOnNewNode(ctx, it, nil) {
			refused[id] = it.owner.Kind == workload.Deployment && !hasClaims(it.Pod)
		}
	}
}

// drain gives up a node if all its pods can be placed on others, and else puts them back.
func (p *plan) drain(ctx context.Context, h *host) {
	all, movers := slices.Clone(h.items), p.movable(h)
	var unlisted int64
	if !h.added {
		unlisted = p.loads[h.index].UnlistedShare(h.unlisted, len(movers))
	}
	p.remove(h)
	for i, it := range movers {
		it.load.Peak[cshim.Memory] += unlisted
		reason := p.place(ctx, it, nil)
		if reason == "" {
			continue
		}
		for _, tried := range movers[:i+1] {
			if tried.at != nil {
				p.take(tried)
			}
			tried.load.Peak[cshim.Memory] -= unlisted
		}
		for _, it := range all {
			p.put(it, h)
		}
		p.keep(h, reason, it)
		return
	}
}

// needed lists the nodes that the plan ends with.
func (p *plan) needed() []*host {
	return slices.DeleteFunc(slices.Clone(p.hosts), func(h *host) bool { return p.loads[h.index].Fate == cshim.FateGivenUp })
}
