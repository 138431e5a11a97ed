package check

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// namespace checks a namespace's defaults and its label, and says whether it has any.
func (c *Checker) namespace(name string) (found []Finding, hasRules bool) {
	namespace := c.resolver.Namespace(name)
	if namespace == nil {
		return nil, false
	}
	f := findings{id: workload.ID{Kind: "namespace", Name: name}}
	defaults := podinfo.NamespaceDefaults(namespace)
	for _, note := range defaults.Wrong() {
		problem, fix := podinfo.DefaultFault(note)
		if podinfo.Prefix+note.Name == podinfo.SchedulerLabel {
			fix = "Make it a label."
		}
		f.report(Error, InvalidAnnotation, problem, fix)
	}
	f.checkKeys(namespace)

	profile, labelled := namespace.Labels[podinfo.SchedulerLabel]
	named := c.pods.schedulers[name].UnsortedList()
	switch {
	case labelled && profile != v1.DefaultSchedulerName && !c.setup.Has(profile):
		f.report(errorIf(c.knowsProfiles() || nearest(profile, c.setup.Names()) != ""), UnknownScheduler,
			fmt.Sprintf("Its label %s names %s, which is no profile, so its pods go to the default scheduler.", podinfo.SchedulerLabel, profile),
			fmt.Sprintf("The profiles are %s.", screen.List(c.setup.Names(), 6)))
	case c.setup.Has(profile) && !c.resolver.LabelWorks:
		// Pods that name the profile may be the work of some other webhook.
		f.report(errorIf(!slices.Contains(named, profile)), RuleHasNoEffect,
			fmt.Sprintf("Its label %s does nothing, since the cluster lacks the chart's admission policy.", podinfo.SchedulerLabel),
			fmt.Sprintf("Set schedulerName: %s on its pods, or see the chart's namespaceLabel values.", profile))
	case defaults != nil && !c.setup.Has(profile) && !slices.ContainsFunc(named, c.setup.Has):
		fix := fmt.Sprintf("Give it the label %s=%s.", podinfo.SchedulerLabel, c.setup.For("").SchedulerName)
		if !c.resolver.LabelWorks {
			fix = fmt.Sprintf("Set schedulerName: %s on its pods.", c.setup.For("").SchedulerName)
		}
		f.report(Advice, NotPlacedByPlimsoll, "It has defaults, but none of its pods goes to Plimsoll.", fix)
	}
	return f.list, defaults != nil || labelled || len(f.list) > 0
}
