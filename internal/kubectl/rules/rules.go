// Package rules says which scheduler a pod goes to, which rules it then has, and where each came from.
package rules

import (
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/kubectl/manifest"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/setup"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

// Resolver knows the namespaces and the profiles.
type Resolver struct {
	setup      *setup.Setup
	namespaces corelisters.NamespaceLister
	profiles   map[*setup.Profile]*podinfo.Resolver
	// LabelWorks is false if no admission policy acts on podinfo.SchedulerLabel.
	LabelWorks bool
}

// New reads the Namespaces among the objects. A later one of a name is applied over the earlier.
func New(s *setup.Setup, objects ...[]manifest.Object) *Resolver {
	store := cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil)
	r := &Resolver{s, corelisters.NewNamespaceLister(store), map[*setup.Profile]*podinfo.Resolver{}, !s.NoLabelPolicy}
	for _, object := range slices.Concat(objects...) {
		r.LabelWorks = r.LabelWorks || setup.IsLabelPolicy(object)
		written, ok := object.(*v1.Namespace)
		if !ok {
			continue
		}
		applied := &v1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: written.Name, Labels: map[string]string{v1.LabelMetadataName: written.Name}}}
		if earlier := r.Namespace(written.Name); earlier != nil {
			applied.ObjectMeta = earlier.ObjectMeta
		}
		applied.Labels, applied.Annotations = labels.Merge(applied.Labels, written.Labels), labels.Merge(applied.Annotations, written.Annotations)
		_ = store.Update(applied) // it fails only for an object with no metadata
	}
	for _, profile := range s.Profiles {
		r.profiles[profile] = podinfo.NewResolver(r.namespaces, profile.Defaults)
	}
	return r
}

// Namespace returns nil for one that is not known.
func (r *Resolver) Namespace(name string) *v1.Namespace {
	namespace, _ := r.namespaces.Get(name)
	return namespace
}

// Of returns the rules that a pod has if Plimsoll places it.
func (r *Resolver) Of(pod *v1.Pod) podinfo.Resolved {
	return r.profiles[r.setup.For(r.Scheduler(pod))].Resolve(pod, nil)
}

// Rule is a rule as it was written, and where.
type Rule struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	From  string `json:"from"` // "pod", "namespace/NAME" or "profile/NAME"
}

const fromPod = "pod"

// Inherited is false for one of the pod's own annotations.
func (r Rule) Inherited() bool { return r.From != fromPod }

// Written lists the rules that Of gives.
func (r *Resolver) Written(pod *v1.Pod) (written []Rule) {
	profile := r.setup.For(r.Scheduler(pod))
	for _, origin := range r.profiles[profile].Origins(pod) {
		rule := Rule{strings.ToLower(origin.Name), origin.Value, fromPod}
		switch origin.Source {
		case cshim.FromNamespace:
			rule.From = "namespace/" + pod.Namespace
		case cshim.FromProfile:
			rule.From = "profile/" + profile.SchedulerName
		}
		written = append(written, rule)
	}
	return written
}

// Describe writes "wait 5m, from the pod; split spot=70%, from namespace/shop".
func Describe(written []Rule) string {
	var places []string
	byPlace := map[string][]string{}
	for _, rule := range written {
		if byPlace[rule.From] == nil {
			places = append(places, rule.From)
		}
		byPlace[rule.From] = append(byPlace[rule.From], rule.Name+" "+screen.Clip(rule.Value, 60))
	}
	for i, place := range places {
		name := place
		if place == fromPod {
			name = "the pod"
		}
		places[i] = fmt.Sprintf("%s, from %s", screen.List(byPlace[place], len(written)), name)
	}
	return strings.Join(places, "; ")
}
