package capacity

import (
	"encoding/json"
	"slices"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"
	corehelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"plimsoll.dev/plimsoll/internal/kubectl/workload"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// reachRules say which nodes a pod may use whatever runs on them: those that its hard rules allow,
// and that suit its soft rules no worse than its present node does.
type reachRules struct {
	Selector    map[string]string
	Required    *v1.NodeSelector
	Preferred   []v1.NodeSelectorTerm // those that its present node meets
	Tolerations []v1.Toleration       // with the soft taints that it already puts up with
	Stays       map[string]string     // the pool or domain, by label; "" is capacity type
	Pending     bool                  // so any node is better than none
}

// reach is the rules' answer for each node, worked out once for all the pods that have them.
type reach struct {
	allows func(*v1.Node) bool
	barred []bool // by the index of a host
}

// barredOf returns a copy that the caller may add to.
func (r *reach) barredOf(hosts []*host) []bool {
	for _, h := range hosts[min(len(r.barred), len(hosts)):] {
		r.barred = append(r.barred, !r.allows(h.info.Node()))
	}
	return slices.Clone(r.barred[:len(hosts)])
}

func (p *plan) reachOf(it *item) *reach {
	if it.reach == nil {
		rules := p.reachRulesOf(it)
		key, _ := json.Marshal(rules) // these types always encode
		if p.reaches[string(key)] == nil {
			p.reaches[string(key)] = &reach{allows: rules.compile()}
			p.spend(len(p.hosts) * stepsPerNode)
		}
		it.reach = p.reaches[string(key)]
	}
	return it.reach
}

func (p *plan) reachRulesOf(it *item) *reachRules {
	r := &reachRules{Selector: it.Spec.NodeSelector, Tolerations: slices.Clone(it.Spec.Tolerations), Stays: map[string]string{}, Pending: it.home == nil}
	if a := it.Spec.Affinity; a != nil && a.NodeAffinity != nil {
		r.Required = a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	if r.Pending {
		return r
	}
	home := it.home.Node
	for _, term := range workload.NodePreferences(it.Pod) {
		if selectorOf(term.Preference)(home) {
			r.Preferred = append(r.Preferred, term.Preference)
		}
	}
	for _, taint := range home.Spec.Taints {
		if taint.Effect == v1.TaintEffectPreferNoSchedule {
			r.Tolerations = append(r.Tolerations, v1.Toleration{Key: taint.Key, Operator: v1.TolerationOpExists, Effect: taint.Effect})
		}
	}
	if resolved := p.in.rules.Of(it.Pod); len(resolved.Pools()) > 0 {
		r.Stays[resolved.SplitBy()] = podinfo.PoolLabel(home, resolved.SplitBy())
	}
	// No filter minds if a pod leaves the zone that it prefers, or the zone of a pod that needs it there.
	for _, t := range slices.Concat(it.terms, it.selectedBy) {
		if t.key != v1.LabelHostname && t.key != "" && (t.kind == preferredTerm || t.kind == requiredAffinity) {
			r.Stays[t.key] = podinfo.PoolLabel(home, t.key)
		}
	}
	return r
}

func selectorOf(terms ...v1.NodeSelectorTerm) func(*v1.Node) bool {
	selector := nodeaffinity.NewLazyErrorNodeSelector(&v1.NodeSelector{NodeSelectorTerms: terms})
	return func(node *v1.Node) bool {
		matches, _ := selector.Match(node) // a term that cannot be read matches nothing
		return matches
	}
}

func (r *reachRules) compile() func(*v1.Node) bool {
	var selectors []func(*v1.Node) bool
	if r.Required != nil {
		selectors = append(selectors, selectorOf(r.Required.NodeSelectorTerms...))
	}
	for _, term := range r.Preferred {
		selectors = append(selectors, selectorOf(term))
	}
	for key, value := range r.Selector {
		selectors = append(selectors, func(node *v1.Node) bool { return node.Labels[key] == value })
	}
	for key, value := range r.Stays {
		selectors = append(selectors, func(node *v1.Node) bool { return podinfo.PoolLabel(node, key) == value })
	}
	counts := func(taint *v1.Taint) bool { return !r.Pending || taint.Effect != v1.TaintEffectPreferNoSchedule }
	return func(node *v1.Node) bool {
		_, tainted := corehelpers.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints, r.Tolerations, counts, true)
		return !tainted && !slices.ContainsFunc(selectors, func(matches func(*v1.Node) bool) bool { return !matches(node) })
	}
}
