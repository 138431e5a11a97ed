package podinfo

import (
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/cshim"
)

// Defaults are the rules that a namespace or a profile gives its pods. Nil gives none.
type Defaults struct {
	rules          cshim.Rules
	notes          []cshim.Note
	offered, wrong cshim.Keys
}

// NamespaceDefaults reads a namespace's annotations.
func NamespaceDefaults(namespace *v1.Namespace) *Defaults {
	return parseDefaults(notesOf(namespace.Annotations))
}

// ProfileDefaults reads the argument `defaults`, whose keys have no prefix.
func ProfileDefaults(argument map[string]string) (*Defaults, error) {
	annotations := map[string]string{}
	for name, value := range argument {
		annotations[Prefix+name] = value
	}
	d := parseDefaults(notesOf(annotations))
	if wrong := d.Wrong(); len(wrong) > 0 {
		note := wrong[0]
		if note.Status == cshim.UnknownKey || note.Status == cshim.NotInherited {
			return nil, fmt.Errorf("defaults has no key %s: it takes %s, with no prefix", Quote(note.Name), inheritedNames)
		}
		return nil, fmt.Errorf("defaults.%s: %s %s; a right form is %s", note.Name, Quote(note.Value), faults[note.Status], rightForms[note.Key])
	}
	return d, nil
}

const inheritedNames = "split, split-by, split-min, split-max, wait, preferences, rebalance and resize"

func parseDefaults(notes []cshim.Note) *Defaults {
	if len(notes) == 0 {
		return nil
	}
	d := &Defaults{notes: notes}
	d.rules.Parse(notes, false)
	for i, note := range notes {
		if !cshim.InheritedKeys.Has(note.Key) {
			notes[i].Status = cshim.NotInherited
		} else if d.offered = d.offered.With(note.Key); note.Status != cshim.OK {
			d.wrong = d.wrong.With(note.Key)
		}
	}
	return d
}

// Wrong lists the defaults that no pod gets, in order of name.
func (d *Defaults) Wrong() (wrong []cshim.Note) {
	if d != nil {
		wrong = slices.DeleteFunc(slices.Clone(d.notes), func(note cshim.Note) bool { return note.Status == cshim.OK })
		slices.Reverse(wrong)
	}
	return wrong
}

// DefaultFault is Fault for one of a namespace's annotations.
func DefaultFault(note cshim.Note) (problem, fix string) {
	if note.Status == cshim.NotInherited {
		return fmt.Sprintf("%s: %s is ignored, because pods inherit no such key.", Quote(Prefix+note.Name), Quote(note.Value)), "A namespace takes " + inheritedNames + "."
	}
	if problem, fix = Fault(note); cshim.SplitKeys.Has(note.Key) {
		problem += " Until it is mended, pods here inherit no split."
	}
	return problem, fix
}

// choosesPool says whether a pod's own node selector or affinity names the label of the defaults' pools.
func (d *Defaults) choosesPool(pod *v1.Pod) bool {
	if d.offered&cshim.SplitKeys == 0 || len(pod.Spec.NodeSelector) == 0 && pod.Spec.Affinity == nil {
		return false
	}
	splitBy := d.rules.SplitBy()
	for key := range pod.Spec.NodeSelector {
		if NamesPools(key, splitBy) {
			return true
		}
	}
	return slices.ContainsFunc(NodeTerms(pod), func(term v1.NodeSelectorTerm) bool {
		return slices.ContainsFunc(term.MatchExpressions, func(rule v1.NodeSelectorRequirement) bool { return NamesPools(rule.Key, splitBy) })
	})
}

// NamesPools says whether PoolLabel reads a node label.
func NamesPools(key, splitBy string) bool {
	if splitBy != "" {
		return strings.EqualFold(key, splitBy)
	}
	return slices.ContainsFunc(CapacityLabels, func(label CapacityLabel) bool { return label.Key == key })
}

// NodeTerms lists a pod's node affinity, required and preferred.
func NodeTerms(pod *v1.Pod) (terms []v1.NodeSelectorTerm) {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.NodeAffinity == nil {
		return nil
	}
	affinity := pod.Spec.Affinity.NodeAffinity
	if required := affinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		terms = append(terms, required.NodeSelectorTerms...)
	}
	for _, preferred := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
		terms = append(terms, preferred.Preference)
	}
	return terms
}
