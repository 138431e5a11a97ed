package cshim

// #include "plimsoll_seats.h"
import "C"

type (
	cStandIn       = C.struct_pl_stand_in
	cCandidateNode = C.struct_pl_candidate_node
	cRounds        = C.struct_pl_rounds
)

// StandIn mirrors pl_stand_in.
type StandIn struct {
	SinceMs                                   int64
	Size                                      Amounts
	Waits, Pinned                             Flag
	Prefers, PreferenceFits, PreferenceHeeded Flag
	PreferredOnly                             Flag
	Pools                                     PerPool
}

// ShapeStandIn completes the stand-in of a held pod, and says whether the pod should have one.
func (s *Settings) ShapeStandIn(rules *Rules, choice *Choice, demand *Demand, standIn *StandIn) bool {
	return C.pl_shape_stand_in(s.c(), rules.c(), as[cChoice](choice), as[cDemand](demand), as[cStandIn](standIn)) > 0
}

// CandidateNode mirrors pl_candidate_node.
type CandidateNode struct {
	CreatedMs, OpenedMs, SinceMs, TriedMs int64
	Occupied, Shut                        Flag
}

// ShutOut decides which nodes are shut to stand-ins.
func ShutOut(nodes []CandidateNode, nowMs int64) {
	C.pl_shut_out(first[cCandidateNode](nodes), length(nodes), C.int64_t(nowMs))
}

// Rounds mirrors pl_rounds.
type Rounds struct {
	CountedMs, RestUntilMs int64
	Count                  int32
}

// Rests says whether a pod must do without a stand-in for now.
func (r *Rounds) Rests(newestMs, nowMs int64) bool {
	return C.pl_rests(as[cRounds](r), C.int64_t(newestMs), C.int64_t(nowMs)) > 0
}

// StillStarting says whether a node, or a taint, of this age may belong to a start-up that is still under way.
func StillStarting(sinceMs, nowMs int64) bool {
	return C.pl_still_starting(C.int64_t(sinceMs), C.int64_t(nowMs)) > 0
}
