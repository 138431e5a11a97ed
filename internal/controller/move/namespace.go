package move

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"plimsoll.dev/plimsoll/cshim"
)

// namespace has the objects beside a pod that bear on its move.
type namespace struct {
	budgets bySelector[*budget]
	byHash  []labels.Selector  // of the Services that select one revision of a Deployment
	claims  map[string]int     // how many running pods use each
	rules   *bySelector[*rule] // nil until they are asked for
}

type budget struct {
	*policyv1.PodDisruptionBudget
	byHash bool
}

func (p *pass) namespaceOf(pod *v1.Pod) *namespace {
	in := p.namespaces[pod.Namespace]
	if in != nil {
		return in
	}
	in = &namespace{claims: map[string]int{}}
	budgets, _ := p.budgets.PodDisruptionBudgets(pod.Namespace).List(labels.Everything()) // a lister never fails
	for _, b := range budgets {
		if selector, err := metav1.LabelSelectorAsSelector(b.Spec.Selector); err == nil {
			requirements, _ := selector.Requirements()
			in.budgets.add(selector, &budget{b, slices.ContainsFunc(requirements, func(r labels.Requirement) bool { return r.Key() == hashLabel })})
		}
	}
	services, _ := p.services.Services(pod.Namespace).List(labels.Everything())
	for _, service := range services {
		if service.Spec.Selector[hashLabel] != "" {
			in.byHash = append(in.byHash, labels.SelectorFromValidatedSet(service.Spec.Selector))
		}
	}
	p.namespaces[pod.Namespace] = in
	return in
}

func (in *namespace) budgetsOf(pod *v1.Pod) []*budget { return in.budgets.matching(pod.Labels) }

// selectsByHash says whether a Service or a budget would lose sight of the pod once it is released.
func (in *namespace) selectsByHash(pod *v1.Pod, budgets []*budget) bool {
	return slices.ContainsFunc(budgets, func(b *budget) bool { return b.byHash }) ||
		slices.ContainsFunc(in.byHash, func(s labels.Selector) bool { return s.Matches(labels.Set(pod.Labels)) })
}

// budgetFacts says whether a pod's budgets could ever let it go. The Eviction API refuses one that has two.
func budgetFacts(budgets []*budget) cshim.PodFacts {
	if len(budgets) == 0 {
		return 0
	}
	spec, status := &budgets[0].Spec, &budgets[0].Status
	is := func(value *intstr.IntOrString, texts ...string) bool {
		return value != nil && slices.Contains(texts, value.String())
	}
	switch {
	// A released pod would count as one to spare, but the author of these means that none may go.
	case len(budgets) > 1, is(spec.MaxUnavailable, "0", "0%"), is(spec.MinAvailable, "100%"):
		return cshim.PodBudgetForbids
	case status.ExpectedPods == 0 || status.DesiredHealthy < status.ExpectedPods:
		return 0
	case status.DesiredHealthy == status.ExpectedPods:
		return cshim.PodBudgetNeedsSurge
	}
	return cshim.PodBudgetForbids
}

// allows says whether the budget has room for an eviction now, or would once a replacement is ready.
func (b *budget) allows(surges bool) bool {
	if !surges {
		return b.Status.ObservedGeneration >= b.Generation && b.Status.DisruptionsAllowed > 0
	}
	allowed := meta.FindStatusCondition(b.Status.Conditions, policyv1.DisruptionAllowedCondition)
	return b.Status.ObservedGeneration >= b.Generation && b.Status.CurrentHealthy >= b.Status.DesiredHealthy &&
		(allowed == nil || allowed.Reason != policyv1.SyncFailedReason)
}

// bySelector finds the items whose selectors match a pod, without trying every one on every pod.
type bySelector[T any] struct {
	byLabel map[label][]selected[T] // under one label that the selector requires
	others  []selected[T]
}

type label struct{ key, value string }

type selected[T any] struct {
	selector labels.Selector
	item     T
}

func (x *bySelector[T]) add(selector labels.Selector, item T) {
	requirements, _ := selector.Requirements()
	var rarest *label
	for _, r := range requirements {
		if value, exact := selector.RequiresExactMatch(r.Key()); exact && (rarest == nil || len(x.byLabel[label{r.Key(), value}]) < len(x.byLabel[*rarest])) {
			rarest = &label{r.Key(), value}
		}
	}
	if rarest == nil {
		x.others = append(x.others, selected[T]{selector, item})
		return
	}
	if x.byLabel == nil {
		x.byLabel = map[label][]selected[T]{}
	}
	x.byLabel[*rarest] = append(x.byLabel[*rarest], selected[T]{selector, item})
}

func (x *bySelector[T]) matching(of labels.Set) (items []T) {
	try := func(candidates []selected[T]) {
		for _, c := range candidates {
			if c.selector.Matches(of) {
				items = append(items, c.item)
			}
		}
	}
	if try(x.others); len(x.byLabel) > 0 {
		for key, value := range of {
			try(x.byLabel[label{key, value}])
		}
	}
	return items
}
