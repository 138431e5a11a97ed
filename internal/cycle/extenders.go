package cycle

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"

	"plimsoll.dev/plimsoll/cshim"
)

// askExtenders finds out which nodes the filtering extenders reject. They run after all plugins, and
// might otherwise reject a whole shortlist. One request covers every node that passes the stock filters.
func (f *filters) askExtenders(ctx context.Context) error {
	extenders := slices.DeleteFunc(slices.Clone(f.env.Framework.Extenders()), func(e fwk.Extender) bool {
		return !e.IsFilter() || !e.IsInterested(f.Pod)
	})
	if len(extenders) == 0 || f.env.Args.Observe || f.trial != nil {
		return nil
	}
	slots, nodes := f.tryAll(ctx)
	for _, extender := range extenders {
		if len(nodes) == 0 {
			break
		}
		if passed, _, _, err := extender.Filter(f.Pod, nodes); err == nil {
			nodes = passed
		} else if !extender.IsIgnorable() {
			return err
		}
	}
	accepted := sets.New[string]()
	for _, info := range nodes {
		accepted.Insert(info.Node().Name)
	}
	for _, slot := range slots {
		if !accepted.Has(f.nodes.Name(slot)) {
			f.Outcomes[slot] = cshim.Infeasible
		}
	}
	return nil
}

// tryAll returns the nodes that the stock filters allow.
func (f *filters) tryAll(ctx context.Context) (slots []int32, nodes []fwk.NodeInfo) {
	for slot := range int32(len(f.Outcomes)) {
		if f.nodes.Info(slot) != nil {
			slots = append(slots, slot)
		}
	}
	f.try(ctx, slots)
	slots = slices.DeleteFunc(slots, func(slot int32) bool { return !f.allowedByStock(slot) })
	for _, slot := range slots {
		nodes = append(nodes, f.nodes.Info(slot))
	}
	return slots, nodes
}

func (f *filters) allowedByStock(slot int32) bool {
	return f.Outcomes[slot] == cshim.Feasible || f.Outcomes[slot] == cshim.NoHeadroom
}
