package standin

import (
	"cmp"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	corehelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"

	"plimsoll.dev/plimsoll/cshim"
)

// An order is a need that should have a stand-in.
type order struct {
	pod  *v1.Pod
	size cshim.Amounts
	kind *kind
}

// plan returns the stand-ins that should exist, and the nodes that are shut to them.
func (k *Keeper) plan(logger klog.Logger, needs []Need, nodes []*v1.Node, present map[string]*v1.Pod, nowMs int64) ([]order, []*v1.Node) {
	slices.SortFunc(needs, byUrgency)
	kinds, rounds := map[string]*kind{}, make(map[types.UID]*cshim.Rounds, len(needs))
	spellings := spellings{nodes: nodes, known: map[string]labelInUse{}}
	var orders []order
	for i := range needs {
		need := &needs[i]
		round := cmp.Or(k.rounds[need.Pod.UID], &cshim.Rounds{CountedMs: need.Since.UnixMilli()})
		rounds[need.Pod.UID] = round
		if len(orders) == int(k.config.MaxStandIns) || round.Rests(0, nowMs) {
			continue
		}
		if size, wanted := k.shape(need, sizeOf(present[nameFor(need.Pod.UID)]), spellings, nowMs); len(wanted) > 0 {
			orders = append(orders, order{need.Pod, size, join(kinds, need, wanted)})
		}
	}
	k.rounds = rounds
	shut := k.shutOut(logger, slices.Collect(maps.Values(kinds)), nodes, nowMs)
	return slices.DeleteFunc(orders, func(o order) bool {
		rests := rounds[o.pod.UID].Rests(o.kind.newestMs, nowMs)
		if rests {
			k.warn(o.pod, "Several new nodes did not take this pod, so it has no stand-in for a while")
		}
		return rests
	}), shut
}

// byUrgency is the scheduling queue's order, with the pods that already run last.
func byUrgency(a, b Need) int {
	return cmp.Or(
		cmp.Compare(cshim.FlagOf(a.Pod.Spec.NodeName != ""), cshim.FlagOf(b.Pod.Spec.NodeName != "")),
		cmp.Compare(corehelpers.PodPriority(b.Pod), corehelpers.PodPriority(a.Pod)),
		a.Since.Compare(b.Since),
		cmp.Compare(a.Pod.UID, b.Pod.UID))
}

// shape returns no selector for a pod that should have no stand-in.
func (k *Keeper) shape(need *Need, present cshim.Amounts, spellings spellings, nowMs int64) (cshim.Amounts, selector) {
	required := ownSelector(need.Pod).and(volumeSelector(k.listers.BoundVolumes(need.Pod)))
	preferred := forNewNode(need.Preferred)
	shape := cshim.StandIn{
		SinceMs: need.Since.UnixMilli(), Size: present,
		Waits:            cshim.FlagOf(need.Waits),
		Pinned:           cshim.FlagOf(len(required) == 0 || beyondAStandIn(need.Pod) || need.Demand.Traits&cshim.TiedToNode != 0),
		Prefers:          cshim.FlagOf(len(preferred) > 0 || need.Waits),
		PreferenceHeeded: cshim.FlagOf(k.config.karpenter()),
	}
	if shape.Prefers.On() && shape.PreferenceHeeded.On() {
		for range matching(preferred, need.Allowed()) {
			shape.PreferenceFits = cshim.FlagOf(true)
			break
		}
	}
	need.Demand.NowMs = nowMs
	if !k.config.Settings.ShapeStandIn(need.Rules, &need.Choice, &need.Demand, &shape) {
		return shape.Size, nil
	}
	pool := k.config.poolSelector(need, &shape.Pools, spellings)
	if shape.PreferredOnly.On() {
		pool = pool.and(preferred)
	}
	return shape.Size, pool.and(required).and(domainSelector(need, pool))
}

func join(kinds map[string]*kind, need *Need, wanted selector) *kind {
	tolerations, sinceMs, triedMs := need.Pod.Spec.Tolerations, need.Since.UnixMilli(), need.Tried.UnixMilli()
	key := digest(wanted) + digest(tolerations)
	joined := cmp.Or(kinds[key], &kind{wanted: wanted, tolerations: tolerations, sinceMs: sinceMs, triedMs: triedMs})
	joined.sinceMs, joined.triedMs = min(joined.sinceMs, sinceMs), min(joined.triedMs, triedMs)
	kinds[key] = joined
	return joined
}
