package cshim

/*
#cgo noescape pl_inherit
#cgo nocallback pl_inherit
#include "plimsoll_defaults.h"
*/
import "C"

// Keys is a set of keys.
type Keys uint32

// The keys that are inherited together, and all that can be inherited.
const (
	SplitKeys     Keys = C.PL_SPLIT_KEYS
	InheritedKeys Keys = C.PL_INHERITED_KEYS
)

// NotInherited is the status of a default whose key is not one of InheritedKeys.
const NotInherited Status = C.PL_NOT_INHERITED

// Values of Rules.Preferences.
const (
	PreferencesUnset    int32 = C.PL_PREFERENCES_UNSET
	PreferencesWeighted int32 = C.PL_PREFERENCES_WEIGHTED
)

// Has says whether the set holds a key.
func (k Keys) Has(key Key) bool { return k>>key&1 != 0 }

// With returns the set with a key added.
func (k Keys) With(key Key) Keys { return k | 1<<key }

// Source is where a pod's rule was given.
type Source int32

// The sources, nearest first.
const (
	FromNowhere Source = iota
	FromPod
	FromNamespace
	FromProfile
)

// Inheritance holds the inputs of pl_inheritance.
type Inheritance struct {
	Offered, Wrong, Settled Keys
	Daemon, ChoosesPool     bool
}

// Inherit copies what a pod inherits from one level of defaults.
func (r *Rules) Inherit(defaults *Rules, in Inheritance) (taken, settled Keys) {
	step := C.struct_pl_inheritance{
		offered: C.uint32_t(in.Offered), wrong: C.uint32_t(in.Wrong), settled: C.uint32_t(in.Settled),
		daemon: C.int32_t(FlagOf(in.Daemon)), chooses_pool: C.int32_t(FlagOf(in.ChoosesPool)),
	}
	C.pl_inherit(defaults.c(), &step, r.c())
	return Keys(step.taken), Keys(step.settled)
}
