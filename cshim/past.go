package cshim

// #include "plimsoll_history.h"
import "C"

type cPastUse = C.struct_pl_past_use

// DaysInHistory is how many days a history is divided into, however long it is.
const DaysInHistory = C.PL_DAYS - 1

// PastUse mirrors pl_past_use.
type PastUse struct {
	Used  Amounts
	RanMs int64
}

// RecordPast adds what a container's replicas used in a window that ends at the period's time.
func (s *Settings) RecordPast(replicas []PastUse, watchedMs int64, steady Flag, period Period, record *ContainerRecord) {
	C.pl_record_past(s.c(), first[cPastUse](replicas), length(replicas), C.int64_t(watchedMs), C.int32_t(steady), period.c(), as[cContainerRecord](record))
}

// RecordPastPeaks adds the most memory that each pod used in such a window.
func (r *LikeRecord) RecordPastPeaks(peaks []int64, period Period) {
	C.pl_record_past_peaks(first[C.int64_t](peaks), length(peaks), period.c(), as[cLikeRecord](r))
}
