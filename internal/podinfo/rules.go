// Package podinfo reads Kubernetes objects into the terms that C works in.
package podinfo

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"

	"plimsoll.dev/plimsoll/cshim"
)

// Prefix begins the name of each of Plimsoll's annotations and labels.
const Prefix = "plimsoll.dev/"

// The annotations that Go names.
const (
	SeatAnnotation = Prefix + "seat"
	MemoryCeiling  = Prefix + "memory-ceiling"
)

// noRules serves every object without annotations. Nobody writes to it.
var noRules cshim.Rules

// Rules reads a pod's own annotations, and returns those that have no effect because they are wrong.
// It is enough for seat, group and expected-memory; the others may be inherited, and need a Resolver.
// The result may be in spare, if that is not nil.
func Rules(pod *v1.Pod, spare *cshim.Rules) (rules *cshim.Rules, wrong []cshim.Note) {
	notes := notesOf(pod.Annotations)
	rules = parse(notes, false, spare)
	return rules, wrongOnes(notes)
}

// NodeRules is Rules for a node. An annotation comes before the label of the same name.
func NodeRules(node *v1.Node, spare *cshim.Rules) (rules *cshim.Rules, wrong []cshim.Note) {
	notes := notesOf(node.Annotations)
	if value, ok := node.Labels[MemoryCeiling]; ok {
		notes = append(notes, cshim.Note{Name: MemoryCeiling[len(Prefix):], Value: value})
	}
	rules = parse(notes, true, spare)
	return rules, wrongOnes(notes)
}

// SameRules says whether two sets of annotations agree in those that are Plimsoll's.
func SameRules(a, b map[string]string) bool { return slices.Equal(notesOf(a), notesOf(b)) }

func notesOf(annotations map[string]string) (notes []cshim.Note) {
	for name, value := range annotations {
		if len(name) >= len(Prefix) && strings.EqualFold(name[:len(Prefix)], Prefix) {
			notes = append(notes, cshim.Note{Name: name[len(Prefix):], Value: value})
		}
	}
	// Backwards, so that of two spellings of a key the one in lower case counts.
	slices.SortFunc(notes, func(a, b cshim.Note) int { return strings.Compare(b.Name, a.Name) })
	return notes
}

func parse(notes []cshim.Note, onNode bool, rules *cshim.Rules) *cshim.Rules {
	if len(notes) == 0 {
		return &noRules
	}
	if rules == nil {
		rules = new(cshim.Rules)
	}
	rules.Parse(notes, onNode)
	return rules
}

func wrongOnes(notes []cshim.Note) []cshim.Note {
	return slices.DeleteFunc(notes, func(note cshim.Note) bool { return note.Status == cshim.OK })
}

var faults = map[cshim.Status]string{
	cshim.Unreadable:   "cannot be read",
	cshim.Negative:     "is negative",
	cshim.TooLarge:     "is too large",
	cshim.TooLong:      "is too long",
	cshim.TooManyPools: fmt.Sprintf("names more than %d pools", cshim.MaxPools),
	cshim.AllZero:      "gives every pool a weight of 0",
	cshim.NamedTwice:   "names a pool twice",
	cshim.MinAboveMax:  "has a minimum above its maximum",
	cshim.Ambiguous:    "can be read in two ways",
}

var rightForms = map[cshim.Key]string{
	cshim.KeySplit:           `"spot=90,on-demand=10"`,
	cshim.KeySplitBy:         `"node.kubernetes.io/instance-type"`,
	cshim.KeySplitMin:        `"on-demand=2"`,
	cshim.KeySplitMax:        `"on-demand=4"`,
	cshim.KeyWait:            `"5m" or "forever"`,
	cshim.KeyGroup:           `"dask-workers"`,
	cshim.KeyExpectedMemory:  `"6Gi"`,
	cshim.KeyPreferences:     `"strict" or "weighted"`,
	cshim.KeyRebalance:       `"true" or "false"`,
	cshim.KeyResize:          `"true", "up" or "false"`,
	cshim.KeyWrittenRequests: "none: Plimsoll writes it",
	cshim.KeySeat:            "none: Plimsoll writes it",
	cshim.KeyMemoryCeiling:   `"92", "100", or "0" for no line`,
}

// Fault says what is wrong with an annotation, and shows a right form.
func Fault(note cshim.Note) (problem, fix string) {
	quoted := fmt.Sprintf("%s: %s", Quote(Prefix+note.Name), Quote(note.Value))
	if note.Status == cshim.UnknownKey {
		return quoted + " is ignored, because the key is unknown.", "A pod takes split, split-by, split-min, split-max, " +
			"wait, group, expected-memory, preferences, rebalance and resize; a node takes memory-ceiling."
	}
	return fmt.Sprintf("%s is ignored, because it %s.", quoted, faults[note.Status]), fmt.Sprintf("A right form is %s.", rightForms[note.Key])
}

// Complaint is Fault as one message.
func Complaint(note cshim.Note) string {
	problem, fix := Fault(note)
	return problem + " " + fix
}

// IsRuleName says whether a pod's annotation can have this name, which has no prefix.
func IsRuleName(name string) bool {
	notes := []cshim.Note{{Name: name}}
	parse(notes, false, nil)
	return notes[0].Key != cshim.KeyUnknown
}

// Quote makes the start of a user's text safe for an event or a terminal.
func Quote(text string) string {
	const shown = 64
	if len(text) > shown {
		return strconv.Quote(strings.ToValidUTF8(text[:shown], "")) + "..."
	}
	return strconv.Quote(text)
}
