package capacity

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/sets"
)

type termKind int

const (
	requiredAffinity termKind = iota
	requiredAntiAffinity
	requiredSpread
	preferredTerm // of any of the three
)

// term is a rule about other pods, shared by all the pods that have it. It may select more pods
// than Kubernetes would, never fewer: the filters do the exact matching.
type term struct {
	kind       termKind
	key        string // the topology key
	selector   labels.Selector
	namespaces []string // nil for any
	owners     []*item
	selected   []*item
	domains    int32 // of a spread rule: how many have one of its pods today
}

func newTerm(kind termKind, key string, written *metav1.LabelSelector, namespaces []string) *term {
	selector, err := metav1.LabelSelectorAsSelector(written)
	if err != nil { // the filters refuse such a pod
		selector = labels.Nothing()
	}
	return &term{kind: kind, key: key, selector: selector, namespaces: namespaces}
}

func affinityTerm(kind termKind, pod *v1.Pod, written *v1.PodAffinityTerm) *term {
	namespaces := written.Namespaces
	if written.NamespaceSelector != nil {
		namespaces = nil
	} else if len(namespaces) == 0 {
		namespaces = []string{pod.Namespace}
	}
	return newTerm(kind, written.TopologyKey, written.LabelSelector, namespaces)
}

func (t *term) selects(pod *v1.Pod) bool {
	return (t.namespaces == nil || slices.Contains(t.namespaces, pod.Namespace)) && t.selector.Matches(labels.Set(pod.Labels))
}

func termsOf(pod *v1.Pod) (terms []*term) {
	for _, c := range pod.Spec.TopologySpreadConstraints {
		kind := requiredSpread
		if c.WhenUnsatisfiable == v1.ScheduleAnyway {
			kind = preferredTerm
		}
		terms = append(terms, newTerm(kind, c.TopologyKey, c.LabelSelector, []string{pod.Namespace}))
	}
	add := func(kind termKind, required []v1.PodAffinityTerm, preferred []v1.WeightedPodAffinityTerm) {
		for i := range required {
			terms = append(terms, affinityTerm(kind, pod, &required[i]))
		}
		for i := range preferred {
			terms = append(terms, affinityTerm(preferredTerm, pod, &preferred[i].PodAffinityTerm))
		}
	}
	if affinity := pod.Spec.Affinity; affinity != nil {
		if a := affinity.PodAffinity; a != nil {
			add(requiredAffinity, a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution)
		}
		if a := affinity.PodAntiAffinity; a != nil {
			add(requiredAntiAffinity, a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution)
		}
	}
	return terms
}

// termIndex joins pods to the terms that they have and that select them.
type termIndex struct {
	items       []*item
	byLabel     map[[2]string][]*item
	byNamespace map[string][]*item
	terms       map[string]*term
}

func newTermIndex(items []*item) *termIndex {
	x := &termIndex{items: items, byLabel: map[[2]string][]*item{}, byNamespace: map[string][]*item{}, terms: map[string]*term{}}
	for _, it := range items {
		x.byNamespace[it.Namespace] = append(x.byNamespace[it.Namespace], it)
		for key, value := range it.Labels {
			x.byLabel[[2]string{key, value}] = append(x.byLabel[[2]string{key, value}], it)
		}
	}
	return x
}

// give makes a pod an owner of a term, and returns the copy of it that is shared.
func (x *termIndex) give(owner *item, t *term) *term {
	_, selectsAny := t.selector.Requirements()
	id := fmt.Sprintf("%d %q %q %t %s", t.kind, t.key, t.namespaces, selectsAny, t.selector)
	if shared := x.terms[id]; shared != nil {
		t = shared
	} else {
		x.terms[id] = t
		x.selectPods(t)
	}
	t.owners, owner.terms = append(t.owners, owner), append(owner.terms, t)
	return t
}

func (x *termIndex) selectPods(t *term) {
	domains := sets.New[string]()
	for _, it := range x.candidates(t) {
		if !t.selects(it.Pod) {
			continue
		}
		t.selected, it.selectedBy = append(t.selected, it), append(it.selectedBy, t)
		if it.home != nil && it.home.Labels[t.key] != "" {
			domains.Insert(it.home.Labels[t.key])
		}
	}
	t.domains = int32(len(domains))
}

// candidates is the shortest list that has every pod that the term could select.
func (x *termIndex) candidates(t *term) []*item {
	shortest := x.items
	if len(t.namespaces) == 1 {
		shortest = x.byNamespace[t.namespaces[0]]
	}
	requirements, _ := t.selector.Requirements()
	for _, r := range requirements {
		if values := r.ValuesUnsorted(); len(values) == 1 && (r.Operator() == selection.Equals || r.Operator() == selection.In) {
			if list := x.byLabel[[2]string{r.Key(), values[0]}]; len(list) < len(shortest) {
				shortest = list
			}
		}
	}
	return shortest
}
