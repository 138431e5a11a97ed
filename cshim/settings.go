package cshim

// #include "plimsoll.h"
import "C"

// Strategy chooses the shape of the score.
type Strategy int32

// The strategies.
const (
	Spread Strategy = C.PL_SPREAD
	Pack   Strategy = C.PL_PACK
	Shape  Strategy = C.PL_SHAPE
)

// Scored mirrors pl_scored.
type Scored struct {
	Resource Resource
	Weight   int32
}

// Point mirrors pl_point.
type Point struct{ Utilization, Score int32 }

// Settings mirrors pl_settings.
type Settings struct {
	IntervalMs, MaxAgeMs, WarmUpMs, MaxHoldMs int64
	CeilingBp                                 [Measured]int32
	GuardNewNodes, ByRequests, Weighted       Flag
	Shortlist                                 int32
	Strategy                                  Strategy
	ScoredCount, PointCount                   int32
	Scored                                    [MaxScored]Scored
	Shape                                     [MaxPoints]Point
	Curve                                     [MaxPoints]uint8
}

// Setting names a field of Settings.
type Setting int32

// The settings that can be out of range.
const (
	SettingNone             Setting = C.PL_SETTING_NONE
	SettingInterval         Setting = C.PL_SETTING_INTERVAL
	SettingMaxAge           Setting = C.PL_SETTING_MAX_AGE
	SettingWarmUp           Setting = C.PL_SETTING_WARM_UP
	SettingMaxHold          Setting = C.PL_SETTING_MAX_HOLD
	SettingMemoryCeiling    Setting = C.PL_SETTING_MEMORY_CEILING
	SettingCPUCeiling       Setting = C.PL_SETTING_CPU_CEILING
	SettingShortlist        Setting = C.PL_SETTING_SHORTLIST
	SettingResources        Setting = C.PL_SETTING_RESOURCES
	SettingResourceWeight   Setting = C.PL_SETTING_RESOURCE_WEIGHT
	SettingShape            Setting = C.PL_SETTING_SHAPE
	SettingShapeUtilization Setting = C.PL_SETTING_SHAPE_UTILIZATION
	SettingShapeScore       Setting = C.PL_SETTING_SHAPE_SCORE
)

// Prepare completes the settings, or names the first one that is out of range.
func (s *Settings) Prepare() (wrong Setting, index int32) {
	wrong = Setting(C.pl_prepare(s.c(), (*C.int32_t)(&index)))
	return wrong, index
}

func (s *Settings) c() *cSettings { return as[cSettings](s) }
