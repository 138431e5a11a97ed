package cycle

import (
	"errors"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/nodecache"
)

// fillBallot gives C what upstream's two scores would count. Unlike the terms of Plimsoll's own
// rules, it makes no allowance for old revisions or for a selector that matches nothing.
func (c *Cycle) fillBallot() (err error) {
	voting := c.env.Voting()
	wanted := voting.Cast
	if c.env.Args.Observe {
		wanted = voting.enforced()
	}
	if wanted == (cshim.Weights{}) {
		return nil
	}
	if wanted.Spread > 0 {
		err = c.addSpreadVote(voting)
	}
	if wanted.Affinity > 0 {
		err = errors.Join(err, c.addAffinityVote(voting))
	}
	c.Ballot.SetWeights(wanted)
	return errors.Join(err, c.Ballot.AddImages(c.env.Nodes.ImagesHeld(c.Pod), c.nodes.Len(), c.Column(cshim.ColumnZone)))
}

// enforced has the weight of each vote, whoever casts it.
func (v *Voting) enforced() cshim.Weights {
	return cshim.Weights{Spread: max(v.Cast.Spread, v.stock.Spread), Affinity: max(v.Cast.Affinity, v.stock.Affinity)}
}

// packsAlone says that the default spread has no say: it would outvote Pack, and open every node. C
// keeps the workload apart in its place. In Observe mode the vote is still the stock scheduler's.
func (c *Cycle) packsAlone() bool {
	settings := &c.env.Args.Settings
	return settings.Strategy == cshim.Pack && !c.env.Args.Observe && settings.IsStrict(c.Rules)
}

func (c *Cycle) addSpreadVote(voting *Voting) error {
	rules, own := c.Pod.Spec.TopologySpreadConstraints, len(c.Pod.Spec.TopologySpreadConstraints) > 0
	var byDefault labels.Selector
	if !own {
		if c.packsAlone() {
			return nil
		}
		if rules, byDefault = voting.DefaultSpread, c.env.DefaultSelector(c.Pod); byDefault.Empty() {
			return nil
		}
	}
	rules = slices.DeleteFunc(slices.Clone(rules), func(rule v1.TopologySpreadConstraint) bool { return rule.WhenUnsatisfiable != v1.ScheduleAnyway })
	rules = rules[:min(len(rules), cshim.MaxTerms)]
	var needed []string
	if own || !voting.SystemDefaulted {
		c.Ballot.NeedsEveryLabel = cshim.FlagOf(true)
		for i := range rules {
			needed = append(needed, rules[i].TopologyKey)
		}
	}
	for i := range rules {
		rule, pods := &rules[i], nodecache.Selection{Selector: byDefault, Namespaces: []string{c.Pod.Namespace}}
		if own {
			pods.Selector = spreadSelector(c.Pod, rule)
		}
		if pods.Selector.Empty() {
			pods.Selector = labels.Nothing()
		}
		within := reachOf(rule)
		within.labels = needed
		spread := cshim.SpreadRule{MaxSkew: rule.MaxSkew, PerNode: cshim.FlagOf(rule.TopologyKey == v1.LabelHostname)}
		columns := cshim.TermColumns{Count: c.env.Nodes.Count(pods).BySlot, Eligible: c.nodesWithin(within)}
		columns.Domain, spread.Domains = c.env.Nodes.Domains(rule.TopologyKey)
		spread.Blank = c.env.Nodes.BlankDomain(rule.TopologyKey)
		if err := c.Ballot.AddSpread(spread, columns); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cycle) addAffinityVote(voting *Voting) error {
	affinity := ptr.Deref(c.Pod.Spec.Affinity, v1.Affinity{})
	seeks := ptr.Deref(affinity.PodAffinity, v1.PodAffinity{}).PreferredDuringSchedulingIgnoredDuringExecution
	avoids := ptr.Deref(affinity.PodAntiAffinity, v1.PodAntiAffinity{}).PreferredDuringSchedulingIgnoredDuringExecution
	if voting.Affinity.IgnorePreferredTermsOfExistingPods && len(seeks)+len(avoids) == 0 {
		return nil
	}
	pulls := pullsByKey{}
	for i := range seeks {
		pulls.addCount(c, &seeks[i].PodAffinityTerm, seeks[i].Weight)
	}
	for i := range avoids {
		pulls.addCount(c, &avoids[i].PodAffinityTerm, -avoids[i].Weight)
	}
	var namespaceLabels labels.Set
	if namespace, err := c.env.Listers.Namespaces.Get(c.Pod.Namespace); err == nil {
		namespaceLabels = namespace.Labels
	}
	for _, term := range c.env.Nodes.TermsMatching(c.Pod, namespaceLabels) {
		weight := term.Weight
		if term.Required {
			weight = voting.Affinity.HardPodAffinityWeight
		}
		list := pulls[term.TopologyKey]
		for slot, pods := range term.Holders {
			list = append(list, cshim.Pull{Slot: slot, Pods: pods, Weight: weight})
		}
		pulls[term.TopologyKey] = list
	}
	for key, list := range pulls {
		// Any tenant's pods may select this one by any number of made-up keys. Those get no column.
		if !slices.ContainsFunc(list, func(pull cshim.Pull) bool { return labels.Set(c.nodes.Info(pull.Slot).Node().Labels).Has(key) }) {
			continue
		}
		domainOfSlot, domains := c.env.Nodes.Domains(key)
		if err := c.Ballot.AddPulls(domainOfSlot, domains, list); err != nil {
			return err
		}
	}
	return nil
}

type pullsByKey map[string][]cshim.Pull

func (p pullsByKey) addCount(c *Cycle, term *v1.PodAffinityTerm, weight int32) {
	list := p[term.TopologyKey]
	selected := nodecache.Selection{Selector: selectorOf(term.LabelSelector), Namespaces: c.namespacesOf(c.Pod, term), Terminating: true}
	for slot, pods := range c.env.Nodes.Count(selected).BySlot {
		if pods != 0 {
			list = append(list, cshim.Pull{Slot: int32(slot), Pods: pods, Weight: weight})
		}
	}
	p[term.TopologyKey] = list
}
