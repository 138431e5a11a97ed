package cshim

/*
#cgo noescape pl_track_pod
#cgo nocallback pl_track_pod
#cgo noescape pl_record_container
#cgo nocallback pl_record_container
#cgo noescape pl_add_up_containers
#cgo nocallback pl_add_up_containers
#cgo noescape pl_use_of_container
#cgo nocallback pl_use_of_container
#include "plimsoll_history.h"
*/
import "C"

type (
	cPeriod          = C.struct_pl_period
	cPodTrack        = C.struct_pl_pod_track
	cLikeRecord      = C.struct_pl_like_record
	cContainerRecord = C.struct_pl_container_record
	cStoredContainer = C.struct_pl_stored_container
)

// Period mirrors pl_period.
type Period struct{ NowMs, HistoryMs int64 }

func (p Period) c() cPeriod { return *as[cPeriod](&p) }

// PodTrack mirrors pl_pod_track.
type PodTrack struct {
	ID                               uint32
	start, last                      [Measured]uint32
	lastS, ageS, warmS               uint32
	peak, peakS, nextPeak, nextPeakS uint32
	flags                            uint32
}

// MostUsed is in bytes, and 0 for a pod that was never measured.
func (t *PodTrack) MostUsed() int64 { return int64(t.peak) << 10 }

// WarmMs is the time of the pod's latest warm figure, or 0.
func (t *PodTrack) WarmMs() int64 { return int64(t.warmS) * 1000 }

// StoredUsage mirrors pl_stored_usage.
type StoredUsage struct {
	Start              [Measured]uint32
	Peak, PeakS, SeenS uint32
}

type remembered struct{ id, memory, detail, completed uint32 }

// LikeRecord mirrors pl_like_record.
type LikeRecord struct {
	onTrial       uint32
	unstarted     [Measured]uint32
	Stored        StoredUsage
	Usage         LikeUsage
	starts, peaks [C.PL_LATEST]remembered
}

// News mirrors pl_news.
type News int32

// WarmUpEnded says that the pod's records must be told so.
const WarmUpEnded News = C.PL_WARM_UP_ENDED

// Track adds a pod's figure to its track.
func (s *Settings) Track(pod *PodInfo, nodeCapacity *Amounts, period Period, track *PodTrack) News {
	return News(C.pl_track_pod(s.c(), as[cPodInfo](pod), as[C.int64_t](nodeCapacity), period.c(), as[cPodTrack](track)))
}

// PodEvent mirrors pl_pod_event.
type PodEvent int32

// The events.
const (
	WarmedUp     PodEvent = C.PL_WARMED_UP
	PodGone      PodEvent = C.PL_POD_GONE
	PodCompleted PodEvent = C.PL_POD_COMPLETED
)

// Remember notes an event in the life of one of the record's pods.
func (r *LikeRecord) Remember(track *PodTrack, event PodEvent) {
	C.pl_remember(as[cPodTrack](track), C.int32_t(event), as[cLikeRecord](r))
}

// BeginTrial notes that one of a record's pods was let in on trial.
func (s *Settings) BeginTrial(track *PodTrack, nowMs int64, record *LikeRecord) {
	C.pl_begin_trial(s.c(), as[cPodTrack](track), C.int64_t(nowMs), as[cLikeRecord](record))
}

// Summarize works out the usage from the measured pods' tracks, and says whether the record is worth keeping.
func (r *LikeRecord) Summarize(tracks []PodTrack, period Period) bool {
	scratch := make([]C.int64_t, len(tracks)+C.PL_LATEST)
	return C.pl_summarize(first[cPodTrack](tracks), length(tracks), period.c(), first[C.int64_t](scratch), as[cLikeRecord](r)) > 0
}

// Restore adds what an earlier process stored.
func (r *LikeRecord) Restore(stored StoredUsage) {
	C.pl_restore(as[C.struct_pl_stored_usage](&stored), as[cLikeRecord](r))
}

// WholePod is the ID of the figures that do not tell a pod's containers apart.
const WholePod = C.PL_WHOLE_POD

// ContainerRecord mirrors pl_container_record.
type ContainerRecord struct {
	ID, seenS, WatchedS uint32
	Peak                [Measured]uint32
	memory              [C.PL_DAYS]uint32
	mostCPU, toldS      uint32
	cpu                 [C.PL_CPU_STEPS]uint32
	steadiness          Steadiness
}

// Steadiness mirrors pl_steadiness.
type Steadiness struct{ SteadyS, SetBackS, Requests uint32 }

// ContainerUsage mirrors pl_container_usage.
type ContainerUsage struct {
	Peak                                   Amounts
	WatchedMs, SteadyMs, SetBackMs, SeenMs int64
}

// StoredContainer mirrors pl_stored_container.
type StoredContainer struct {
	ID, SeenS, WatchedS, MostCPU, CPUFigures uint32
	Memory                                   [C.PL_DAYS]uint16
	CPUMarks                                 [C.PL_CPU_MARKS]uint8
	Steadiness                               Steadiness
}

// RecordContainer adds one replica's figure.
func (s *Settings) RecordContainer(used Amounts, news News, period Period, record *ContainerRecord) {
	C.pl_record_container(s.c(), as[C.int64_t](&used), C.int32_t(news), period.c(), as[cContainerRecord](record))
}

// SummarizeContainers works out the peaks of a workload's containers, and returns those that are still worth keeping.
func SummarizeContainers(records []ContainerRecord, period Period) []ContainerRecord {
	return records[:C.pl_summarize_containers(first[cContainerRecord](records), length(records), period.c())]
}

// AddUpContainers sums those that one pod has.
func AddUpContainers(records []ContainerRecord, ids []uint32) (usage WorkloadUsage) {
	C.pl_add_up_containers(first[cContainerRecord](records), length(records), first[C.uint32_t](ids), length(ids), as[C.struct_pl_workload_usage](&usage))
	return usage
}

// FollowTemplate takes a hash of the requests that a workload's template has now.
func FollowTemplate(records []ContainerRecord, requests uint32) {
	C.pl_follow_template(first[cContainerRecord](records), length(records), C.uint32_t(requests))
}

// SetBack notes an OOM kill or an eviction, and says whether that is worth storing at once.
func (r *ContainerRecord) SetBack(atMs int64, period Period) bool {
	return C.pl_set_back(C.int64_t(atMs), period.c(), as[cContainerRecord](r)) > 0
}

// Usage is what the size goes by, for a pod whose written requests have this hash.
func (r *ContainerRecord) Usage(requests uint32, period Period) (usage ContainerUsage) {
	C.pl_use_of_container(as[cContainerRecord](r), C.uint32_t(requests), period.c(), as[C.struct_pl_container_usage](&usage))
	return usage
}

// Stored returns what outlasts a restart, if there is anything.
func (r *ContainerRecord) Stored() (stored StoredContainer, worthStoring bool) {
	worthStoring = C.pl_store_container(as[cContainerRecord](r), as[cStoredContainer](&stored)) > 0
	return stored, worthStoring
}

// Restore adds what an earlier process stored.
func (r *ContainerRecord) Restore(stored StoredContainer, period Period) {
	C.pl_restore_container(as[cStoredContainer](&stored), period.c(), as[cContainerRecord](r))
}
