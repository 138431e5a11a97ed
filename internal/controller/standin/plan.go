package standin

import (
	"cmp"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	corehelpers "k8s.io/component-helpers/scheduling/corev1"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// A request is a need that should have a stand-in.
type request struct {
	pod   *v1.Pod
	size  cshim.Amounts
	group *group
}

// attempts is what has come of asking for a node for one pod.
type attempts struct {
	scaleUps cshim.Rounds // that did not take it
	askedMs  int64        // since when it has had a stand-in, or 0
}

// plan returns the stand-ins that should exist, and the nodes that they must not fit.
func (c *Controller) plan(needs []Need, nodes []*v1.Node, present map[string]*v1.Pod, nowMs int64) ([]request, []*v1.Node) {
	c.remember(needs, nowMs)
	groups := map[string]*group{}
	spellings := spellings{nodes: nodes, resolver: c.config.Resolver, known: map[string]labelInUse{}}
	var requests []request
	for _, need := range c.inOrderOfTurn(needs) {
		past := c.attempts[need.Pod.UID]
		askedMs := cmp.Or(past.askedMs, nowMs)
		past.askedMs = 0
		if len(requests) == int(c.config.MaxStandIns) || past.scaleUps.Rests(0, nowMs) {
			continue
		}
		if size, wanted := c.shape(need, sizeOf(present[nameFor(need.Pod.UID)]), spellings, nowMs); len(wanted) > 0 {
			requests = append(requests, request{need.Pod, size, join(groups, need, wanted)})
			past.askedMs = askedMs
		}
	}
	excluded := c.excludeNodes(slices.Collect(maps.Values(groups)), nodes, nowMs)
	return slices.DeleteFunc(requests, func(r request) bool {
		backsOff := c.attempts[r.pod.UID].scaleUps.Rests(r.group.newestMs, nowMs)
		if backsOff {
			c.warn(r.pod, "Several new nodes did not take this pod, so it has no stand-in for a while")
		}
		return backsOff
	}), excluded
}

// remember forgets the pods and workloads that have no need left, and notes the stand-ins that have
// gone unanswered for as long as a node takes to start.
func (c *Controller) remember(needs []Need, nowMs int64) {
	byPod, unanswered := make(map[types.UID]*attempts, len(needs)), map[types.UID]int64{}
	for i := range needs {
		pod := needs[i].Pod
		past := cmp.Or(c.attempts[pod.UID], &attempts{scaleUps: cshim.Rounds{CountedMs: needs[i].Since.UnixMilli()}})
		workload := workloadOf(pod)
		byPod[pod.UID], unanswered[workload] = past, max(unanswered[workload], c.unanswered[workload])
		if past.askedMs != 0 && !cshim.StillStarting(past.askedMs, nowMs) {
			past.askedMs, unanswered[workload] = 0, nowMs
		}
	}
	c.attempts, c.unanswered = byPod, unanswered
}

// inOrderOfTurn decides who goes without when there are more needs than maxStandIns. Some pods ask for a
// node that no autoscaler has, and they must not keep the others from asking. So namespaces take turns, as
// do a namespace's workloads of one priority, and a workload whose stand-in brought no node goes to the back.
func (c *Controller) inOrderOfTurn(needs []Need) []*Need {
	type place struct {
		*Need
		workload                types.UID
		unansweredMs            int64
		inWorkload, inNamespace int
	}
	line := make([]*place, len(needs))
	for i := range needs {
		workload := workloadOf(needs[i].Pod)
		line[i] = &place{Need: &needs[i], workload: workload, unansweredMs: c.unanswered[workload]}
	}
	sort := func() {
		slices.SortFunc(line, func(a, b *place) int {
			return cmp.Or(
				cmp.Compare(a.unansweredMs, b.unansweredMs),
				cmp.Compare(cshim.FlagOf(a.Pod.Spec.NodeName != ""), cshim.FlagOf(b.Pod.Spec.NodeName != "")), // it already runs
				cmp.Compare(a.inNamespace, b.inNamespace),
				cmp.Compare(corehelpers.PodPriority(b.Pod), corehelpers.PodPriority(a.Pod)),
				cmp.Compare(a.inWorkload, b.inWorkload),
				a.Since.Compare(b.Since),
				cmp.Compare(a.Pod.UID, b.Pod.UID))
		})
	}
	byWorkload, byNamespace := map[types.UID]int{}, map[string]int{}
	sort()
	for _, p := range line {
		p.inWorkload = byWorkload[p.workload]
		byWorkload[p.workload]++
	}
	sort()
	for _, p := range line {
		p.inNamespace = byNamespace[p.Pod.Namespace]
		byNamespace[p.Pod.Namespace]++
	}
	sort()
	ordered := make([]*Need, len(line))
	for i, p := range line {
		ordered[i] = p.Need
	}
	return ordered
}

// shape returns no selector for a pod that should have no stand-in.
func (c *Controller) shape(need *Need, present cshim.Amounts, spellings spellings, nowMs int64) (cshim.Amounts, selector) {
	required := ownSelector(need.Pod).and(volumeSelector(c.listers.BoundVolumes(need.Pod)))
	preferred := forNewNode(need.Preferred)
	shape := cshim.StandIn{
		SinceMs: need.Since.UnixMilli(), Size: present,
		Waits:            cshim.FlagOf(need.Waits),
		Pinned:           cshim.FlagOf(len(required) == 0 || cannotBeAskedFor(need.Pod) || need.Demand.Traits&cshim.TiedToNode != 0),
		Prefers:          cshim.FlagOf(len(preferred) > 0 || need.Waits),
		PreferenceHeeded: cshim.FlagOf(c.config.karpenter()),
	}
	if shape.Prefers.On() && shape.PreferenceHeeded.On() {
		shape.PreferenceFits = cshim.FlagOf(slices.ContainsFunc(need.Allowed(), podinfo.Selects(preferred.nodeSelector())))
	}
	need.Demand.NowMs = nowMs
	if !c.config.Settings.ShapeStandIn(need.Rules, &need.Choice, &need.Demand, &shape) {
		return shape.Size, nil
	}
	pool := c.config.poolSelector(need, &shape.Pools, spellings)
	if shape.PreferredOnly.On() {
		pool = pool.and(preferred)
	}
	return shape.Size, pool.and(required).and(domainSelector(need, pool))
}

func join(groups map[string]*group, need *Need, wanted selector) *group {
	tolerations, sinceMs, triedMs := need.Pod.Spec.Tolerations, need.Since.UnixMilli(), need.Tried.UnixMilli()
	key := digest(wanted) + digest(tolerations)
	joined := cmp.Or(groups[key], &group{wanted: wanted, tolerations: tolerations, sinceMs: sinceMs, triedMs: triedMs})
	joined.sinceMs, joined.triedMs = min(joined.sinceMs, sinceMs), min(joined.triedMs, triedMs)
	groups[key] = joined
	return joined
}
