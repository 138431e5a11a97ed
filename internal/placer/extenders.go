package placer

import (
	"context"
	"slices"

	fwk "k8s.io/kube-scheduler/framework"
)

// askExtenders finds out which nodes the filtering extenders reject. They run after all plugins, and
// might otherwise reject a whole shortlist. One request covers every node that passes the filters.
func (t *trial) askExtenders(ctx context.Context) error {
	extenders := slices.DeleteFunc(slices.Clone(t.placer.framework.Extenders()), func(e fwk.Extender) bool {
		return !e.IsFilter() || !e.IsInterested(t.pod)
	})
	if len(extenders) == 0 || t.placer.args.Observe {
		return nil
	}
	slots, nodes := t.tryAll(ctx)
	for _, extender := range extenders {
		if len(nodes) == 0 {
			break
		}
		if passed, _, _, err := extender.Filter(t.pod, nodes); err == nil {
			nodes = passed
		} else if !extender.IsIgnorable() {
			return errFilterFailed
		}
	}
	accepted := make(map[string]bool, len(nodes))
	for _, info := range nodes {
		accepted[info.Node().Name] = true
	}
	for _, slot := range slots {
		if !accepted[t.placer.fleet.Info(slot).Node().Name] {
			t.outcomes[slot] = infeasible
		}
	}
	return nil
}

// tryAll returns the feasible nodes.
func (t *trial) tryAll(ctx context.Context) (slots []int32, nodes []fwk.NodeInfo) {
	for slot := range int32(len(t.outcomes)) {
		if t.placer.fleet.Info(slot) != nil {
			slots = append(slots, slot)
		}
	}
	t.try(ctx, slots)
	slots = slices.DeleteFunc(slots, func(slot int32) bool { return t.outcomes[slot] != feasible })
	for _, slot := range slots {
		nodes = append(nodes, t.placer.fleet.Info(slot))
	}
	return slots, nodes
}
