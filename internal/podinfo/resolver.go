package podinfo

import (
	"slices"
	"strings"
	"sync"

	v1 "k8s.io/api/core/v1"
	corelisters "k8s.io/client-go/listers/core/v1"

	"plimsoll.dev/plimsoll/cshim"
)

// Resolver finds the rules in force for the pods of one profile: the pod's own, then its
// namespace's, then the profile's. It is safe for concurrent use.
type Resolver struct {
	namespaces corelisters.NamespaceLister
	profile    *Defaults
	parsed     sync.Map // of parsedNamespace by name, for the namespaces that have defaults
}

type parsedNamespace struct {
	object   *v1.Namespace // a lister gives a new object for each change
	defaults *Defaults
}

// NewResolver takes the defaults of the profile, which may be nil.
func NewResolver(namespaces corelisters.NamespaceLister, profile *Defaults) *Resolver {
	return &Resolver{namespaces: namespaces, profile: profile}
}

// Resolved is the rules in force for a pod. Nobody may write to them.
type Resolved struct {
	*cshim.Rules
	Wrong []cshim.Note // the pod's own annotations that have no effect

	keys [cshim.FromProfile + 1]cshim.Keys // by source
}

// Source says where a rule was given. A wrong value on the pod counts as given there.
func (r *Resolved) Source(key cshim.Key) cshim.Source {
	return cshim.Source(max(0, slices.IndexFunc(r.keys[:], func(keys cshim.Keys) bool { return keys.Has(key) })))
}

// InheritsSplit says whether the pools come from the namespace or the profile.
func (r *Resolved) InheritsSplit() bool {
	return (r.keys[cshim.FromNamespace]|r.keys[cshim.FromProfile])&cshim.SplitKeys != 0
}

// Rules is Resolve for a caller that need not know where the rules came from.
func (r *Resolver) Rules(pod *v1.Pod, spare *cshim.Rules) (rules *cshim.Rules, wrong []cshim.Note) {
	resolved := r.Resolve(pod, spare)
	return resolved.Rules, resolved.Wrong
}

// Resolve returns a pod's rules. They may be in spare, if that is not nil.
func (r *Resolver) Resolve(pod *v1.Pod, spare *cshim.Rules) (resolved Resolved) {
	notes := notesOf(pod.Annotations)
	resolved.Rules = parse(notes, false, spare)
	for _, note := range notes {
		resolved.keys[cshim.FromPod] = resolved.keys[cshim.FromPod].With(note.Key)
	}
	resolved.Wrong = wrongOnes(notes)

	settled := resolved.keys[cshim.FromPod]
	for source, d := range r.levels(pod) {
		if d == nil {
			continue
		}
		if resolved.Rules == &noRules {
			if spare == nil {
				spare = new(cshim.Rules)
			}
			*spare, resolved.Rules = noRules, spare
		}
		resolved.keys[source], settled = resolved.Inherit(&d.rules, cshim.Inheritance{
			Offered: d.offered, Wrong: d.wrong, Settled: settled, Daemon: ControllerKind(pod) == "DaemonSet", ChoosesPool: d.choosesPool(pod),
		})
	}
	return resolved
}

var spareRules = sync.Pool{New: func() any { return new(cshim.Rules) }}

// Resize returns a pod's rule of that name. It is not known if the nearest value cannot be read.
func (r *Resolver) Resize(pod *v1.Pod) (rule cshim.Resize, known bool) {
	spare := spareRules.Get().(*cshim.Rules)
	defer spareRules.Put(spare)
	resolved := r.Resolve(pod, spare)
	switch resolved.Source(cshim.KeyResize) {
	case cshim.FromPod:
		return resolved.Resize, !slices.ContainsFunc(resolved.Wrong, func(note cshim.Note) bool { return note.Key == cshim.KeyResize })
	case cshim.FromNowhere:
		namespace := r.ofNamespace(pod.Namespace)
		return cshim.ResizeOff, namespace == nil || !namespace.wrong.Has(cshim.KeyResize)
	}
	return resolved.Resize, true
}

// levels lists a pod's defaults by source.
func (r *Resolver) levels(pod *v1.Pod) [cshim.FromProfile + 1]*Defaults {
	return [...]*Defaults{cshim.FromNamespace: r.ofNamespace(pod.Namespace), cshim.FromProfile: r.profile}
}

func (r *Resolver) ofNamespace(name string) *Defaults {
	namespace, err := r.namespaces.Get(name)
	if err != nil || len(namespace.Annotations) == 0 {
		return nil
	}
	if cached, ok := r.parsed.Load(name); ok && cached.(parsedNamespace).object == namespace {
		return cached.(parsedNamespace).defaults
	}
	d := NamespaceDefaults(namespace)
	if d != nil {
		r.parsed.Store(name, parsedNamespace{namespace, d})
	}
	return d
}

// Forget frees what was read of a namespace that has changed or gone.
func (r *Resolver) Forget(namespace string) { r.parsed.Delete(namespace) }

// Origin is one rule as it was written, and where.
type Origin struct {
	cshim.Note
	Source cshim.Source
}

// Origins lists the rules in force for a pod, in order of name. It leaves out what Plimsoll writes itself.
func (r *Resolver) Origins(pod *v1.Pod) (origins []Origin) {
	resolved, levels := r.Resolve(pod, nil), r.levels(pod)
	levels[cshim.FromPod] = &Defaults{notes: notesOf(pod.Annotations)}
	parse(levels[cshim.FromPod].notes, false, nil)
	for source, level := range levels {
		if level == nil {
			continue
		}
		for _, note := range level.notes {
			if note.Status == cshim.OK && note.Key != cshim.KeySeat && note.Key != cshim.KeyWrittenRequests && resolved.Source(note.Key) == cshim.Source(source) {
				origins = append(origins, Origin{note, cshim.Source(source)})
			}
		}
	}
	slices.SortStableFunc(origins, func(a, b Origin) int { return strings.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)) })
	return slices.CompactFunc(origins, func(a, b Origin) bool { return a.Key == b.Key })
}
