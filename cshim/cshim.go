// Package cshim calls libplimsoll. It holds no policy: its types mirror those of the headers in csrc/include,
// where each field and call is described.
//
// A call that cannot be given a bad count or index through these types returns no error.
package cshim

/*
#cgo CFLAGS: -I${SRCDIR}/../csrc/include
#cgo LDFLAGS: -L${SRCDIR}/../build -lplimsoll -lbsd
#include "plimsoll.h"
*/
import "C"

import (
	"bytes"
	"errors"
	"unsafe"
)

// Forever is a time that never comes, or a duration that never ends.
const Forever int64 = C.PL_FOREVER

// The limits of the library.
const (
	MaxScored    = C.PL_MAX_SCORED
	MaxPoints    = C.PL_MAX_POINTS
	MaxShortlist = C.PL_MAX_SHORTLIST
	MaxText      = C.PL_MAX_TEXT
	MaxPools     = C.PL_MAX_POOLS
	MaxTerms     = C.PL_MAX_TERMS
)

// Resource is a kind of resource. Those below Measured index Amounts.
type Resource int32

// The resources.
const (
	Memory   Resource = C.PL_MEMORY
	CPU      Resource = C.PL_CPU
	Storage  Resource = C.PL_STORAGE
	Extended Resource = C.PL_EXTENDED
	Measured Resource = C.PL_MEASURED
)

// Amounts holds bytes of memory and millicores.
type Amounts [Measured]int64

// Flag is a C truth value.
type Flag int32

// FlagOf converts a bool.
func FlagOf(on bool) Flag {
	if on {
		return 1
	}
	return 0
}

// On converts to a bool.
func (f Flag) On() bool { return f != 0 }

var errBadCall = errors.New("libplimsoll refused a call: a count or an index is out of range")

func check(result C.int32_t) error {
	if result < 0 {
		return errBadCall
	}
	return nil
}

// as views a mirror as the C struct of the same layout.
func as[To, From any](mirror *From) *To { return (*To)(unsafe.Pointer(mirror)) }

func first[To, From any](mirrors []From) *To { return as[To](unsafe.SliceData(mirrors)) }

func length[E any](list []E) C.int32_t { return C.int32_t(len(list)) }

func text(terminated []byte) string {
	before, _, _ := bytes.Cut(terminated, []byte{0})
	return string(before)
}

// Tests cannot import "C", and need these to compare the layouts.
type (
	cSettings = C.struct_pl_settings
	cNote     = C.struct_pl_note
	cRules    = C.struct_pl_rules
	cDemand   = C.struct_pl_demand
	cNode     = C.struct_pl_node
	cFigures  = C.struct_pl_figures
	cHold     = C.struct_pl_hold
	cChoice   = C.struct_pl_choice
	cPlan     = C.struct_pl_plan
)
