package cshim

/*
#cgo noescape pl_size_pod
#cgo nocallback pl_size_pod
#include "plimsoll_sizing.h"
*/
import "C"

type (
	cSizing        = C.struct_pl_sizing
	cContainerSize = C.struct_pl_container_size
)

// What a size adds to the peak.
const (
	MemoryMarginPercent = C.PL_MEMORY_MARGIN_PERCENT
	CPUMarginPercent    = C.PL_CPU_MARGIN_PERCENT
)

// Resize mirrors pl_resize.
type Resize int32

// The values of the rule `resize`.
const (
	ResizeOff Resize = C.PL_RESIZE_OFF
	ResizeOn  Resize = C.PL_RESIZE_ON
	ResizeUp  Resize = C.PL_RESIZE_UP
)

// Freedom mirrors pl_freedom.
type Freedom int32

// What may be done to a request, the most first.
const (
	Free       Freedom = C.PL_FREE
	NoFall     Freedom = C.PL_NO_FALL
	OnlyBack   Freedom = C.PL_ONLY_BACK
	NotInPlace Freedom = C.PL_NOT_IN_PLACE
	AsWritten  Freedom = C.PL_AS_WRITTEN
	Untouched  Freedom = C.PL_UNTOUCHED
)

// Changes is a set of pl_change.
type Changes int32

// The kinds of change.
const (
	Rise   Changes = C.PL_RISE
	Return Changes = C.PL_RETURN
	Fall   Changes = C.PL_FALL
)

// ContainerSize mirrors pl_container_size.
type ContainerSize struct {
	Written, Request, Limit Amounts
	Freedom                 [Measured]Freedom
	Usage                   ContainerUsage
	FigureMs                int64
	Size, Advised, Next     Amounts
	Halvings                int32
	SetBack                 Flag
}

// Sizing mirrors pl_sizing.
type Sizing struct {
	NowMs, AfterMs int64
	Room           Amounts
	Resize         Resize
	Pending        Flag
	Barred         Changes
	StaysBurstable Flag
	Changes        Changes
	LacksRoom      Flag
	Growth         Amounts
}

// SizePod completes the sizing of a pod, and of each of its containers.
func (s *Settings) SizePod(sizing *Sizing, containers []ContainerSize) error {
	return check(C.pl_size_pod(s.c(), as[cSizing](sizing), first[cContainerSize](containers), length(containers)))
}
