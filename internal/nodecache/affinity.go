package nodecache

import (
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
)

// HeldTerm is a pod affinity term that running pods have. The replicas of a workload share one.
type HeldTerm struct {
	fwk.AffinityTerm
	Weight   int32           // negative for anti-affinity
	Required bool            // affinity, whose weight is the scheduler's to give
	Holders  map[int32]int32 // pods by slot

	key   termKey
	shelf shelf
}

type termKey struct {
	selector, namespaces, namespaceSelector, topologyKey string
	byNamespaceLabels, required                          bool
	weight                                               int32
}

// shelf is the key under which a term is indexed. It is what a pod must have for a term to match it: a
// namespace and a label. Either may be empty.
type shelf struct{ namespace, label, value string }

// heldTerms finds the terms that match a new pod without a look at the others.
type heldTerms map[shelf]map[termKey]*HeldTerm

// TermsMatching returns the terms of running pods that select a pod. Required anti-affinity is a
// filter, and not among them. They last until the next Sync.
func (c *Cache) TermsMatching(pod *v1.Pod, namespaceLabels labels.Set) (matching []*HeldTerm) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.terms == nil { // the terms are indexed on first use, so a profile that never asks is spared the work
		c.terms = heldTerms{}
		for _, p := range c.pods {
			c.terms.add(p)
		}
	}
	search := func(s shelf) {
		for _, term := range c.terms[s] {
			if term.Matches(pod, namespaceLabels) {
				matching = append(matching, term)
			}
		}
	}
	for _, namespace := range [...]string{pod.Namespace, ""} {
		search(shelf{namespace: namespace})
		for label, value := range pod.Labels {
			search(shelf{namespace, label, value})
		}
	}
	return matching
}

func (h heldTerms) add(p *boundPod) {
	if h == nil {
		return
	}
	for _, term := range p.info.GetRequiredAffinityTerms() {
		h.hold(p, HeldTerm{AffinityTerm: term, Required: true})
	}
	for _, term := range p.info.GetPreferredAffinityTerms() {
		h.hold(p, HeldTerm{AffinityTerm: term.AffinityTerm, Weight: term.Weight})
	}
	for _, term := range p.info.GetPreferredAntiAffinityTerms() {
		h.hold(p, HeldTerm{AffinityTerm: term.AffinityTerm, Weight: -term.Weight})
	}
}

func (h heldTerms) hold(p *boundPod, t HeldTerm) {
	if labels.MatchesNothing(t.Selector) {
		return
	}
	namespaces := sets.List(t.Namespaces)
	t.key = termKey{
		selector: t.Selector.String(), namespaces: strings.Join(namespaces, ","), namespaceSelector: t.NamespaceSelector.String(),
		topologyKey: t.TopologyKey, byNamespaceLabels: !labels.MatchesNothing(t.NamespaceSelector), required: t.Required, weight: t.Weight,
	}
	if len(namespaces) == 1 && !t.key.byNamespaceLabels {
		t.shelf.namespace = namespaces[0]
	}
	requirements, _ := t.Selector.Requirements()
	for _, requirement := range requirements {
		if value, exact := t.Selector.RequiresExactMatch(requirement.Key()); exact {
			t.shelf.label, t.shelf.value = requirement.Key(), value
			break
		}
	}
	held := h[t.shelf][t.key]
	if held == nil {
		if h[t.shelf] == nil {
			h[t.shelf] = map[termKey]*HeldTerm{}
		}
		held = new(t)
		held.Holders, h[t.shelf][t.key] = map[int32]int32{}, held
	}
	held.Holders[p.row.slot]++
	p.terms = append(p.terms, held)
}

func (h heldTerms) remove(p *boundPod) {
	for _, t := range p.terms {
		if t.Holders[p.row.slot]--; t.Holders[p.row.slot] == 0 {
			delete(t.Holders, p.row.slot)
		}
		if len(t.Holders) > 0 {
			continue
		}
		if delete(h[t.shelf], t.key); len(h[t.shelf]) == 0 {
			delete(h, t.shelf)
		}
	}
	p.terms = nil
}
