package cshim

// #include "plimsoll_schedule.h"
import "C"

type (
	cPendingPod = C.struct_pl_pending_pod
	cPlacement  = C.struct_pl_placement
)

// Request is what a placement needs of its caller.
type Request int32

// The requests.
const (
	Done       Request = C.PL_DONE
	Prepare    Request = C.PL_PREPARE
	Try        Request = C.PL_TRY
	TryEmptied Request = C.PL_TRY_EMPTIED
)

// Outcome is what the filters said of a node.
type Outcome uint8

// The outcomes.
const (
	Untried      Outcome = C.PL_UNTRIED
	Feasible     Outcome = C.PL_FEASIBLE
	Infeasible   Outcome = C.PL_INFEASIBLE
	NoHeadroom   Outcome = C.PL_NO_HEADROOM
	FilterFailed Outcome = C.PL_FILTER_FAILED
)

// The answers to TryEmptied.
const (
	NeverFits    int32 = C.PL_NEVER_FITS
	OutOfService int32 = C.PL_OUT_OF_SERVICE
	LacksDevice  int32 = C.PL_LACKS_DEVICE
	WouldFit     int32 = C.PL_WOULD_FIT
)

// PlacementFlags mirrors pl_placement_flag.
type PlacementFlags int32

// The flags of a placement.
const (
	RequestsFiltered PlacementFlags = C.PL_REQUESTS_FILTERED
	CannotNarrow     PlacementFlags = C.PL_CANNOT_NARROW
	OneNode          PlacementFlags = C.PL_ONE_NODE
	ScoresKnown      PlacementFlags = C.PL_SCORES_KNOWN
	AlwaysVote       PlacementFlags = C.PL_ALWAYS_VOTE
	PacksGPUs        PlacementFlags = C.PL_PACKS_GPUS
	IsTrial          PlacementFlags = C.PL_TRIAL
	IsReplacement    PlacementFlags = C.PL_REPLACEMENT
)

// Obstacle is what a node lacked in a trial.
type Obstacle int32

// The obstacles.
const (
	OutOfReach    Obstacle = C.PL_OUT_OF_REACH
	LacksRequests Obstacle = C.PL_LACKS_REQUESTS
	LacksMemory   Obstacle = C.PL_LACKS_MEMORY
	LacksCPU      Obstacle = C.PL_LACKS_CPU
	WorseByRules  Obstacle = C.PL_WORSE_BY_RULES
	LessApart     Obstacle = C.PL_LESS_APART
	NoObstacle    Obstacle = C.PL_NO_OBSTACLE
)

// MoveTrial mirrors pl_trial.
type MoveTrial struct {
	Cause       Cause
	Source      int32
	CPUMarginBp int32
	Serves      Cause
	Obstacle    Obstacle
}

// Curable are the refusals that preemption can cure.
const Curable Verdict = C.PL_CURABLE

// The reliefs that no fall in a node's use gives.
const (
	NeedsLargerNode = C.PL_NEEDS_LARGER_NODE
	NeedsEmptyNode  = C.PL_NEEDS_EMPTY_NODE
)

// PendingPod mirrors pl_pending_pod.
type PendingPod struct {
	Traits      Traits
	HeldSinceMs int64
	Info        PodInfo
	History     PodHistory
}

// Placement mirrors pl_placement.
type Placement struct {
	Flags                              PlacementFlags
	Attempt                            uint32
	Nominated                          int32
	Pod                                PendingPod
	Trial                              MoveTrial
	BoundsPreference                   [MaxTerms]bool
	SetSize, Ordinal                   int32
	Pinned, Rejected                   Flag
	batchFrom, batchCount              int32
	Sizes                              [Measured]Size
	refusing                           int32
	RefusesAny, SparesVictims, OnTrial Flag
	Best                               int32
	shortlistCount                     int32
	shortlist                          [MaxShortlist]int32
	progress                           C.struct_pl_progress // only C uses it
}

// Refusing are the verdicts for which a node is refused.
func (p *Placement) Refusing() Verdict { return Verdict(p.refusing) }

// Shortlist is empty if the pod may go to any node that is not refused.
func (p *Placement) Shortlist() []int32 { return p.shortlist[:p.shortlistCount] }

// Attempt is all the working memory of one pod's placement.
type Attempt struct {
	PodColumns
	Placement Placement
	Ballot    Ballot
	Verdicts  []Verdict // by slot
	Outcomes  []Outcome // by slot
}

// Begin readies the attempt for another pod, keeping its memory.
func (a *Attempt) Begin(table *NodeTable) {
	a.Reset(table)
	a.Ballot.reset(table.slots)
	a.Placement = Placement{Nominated: -1, Best: -1}
	a.Verdicts = append(a.Verdicts[:0], make([]Verdict, table.slots)...)
	a.Outcomes = append(a.Outcomes[:0], make([]Outcome, table.slots)...)
}

// IsStrict says whether Plimsoll orders a pod's soft rules, and does not leave them to the stock scores.
func (s *Settings) IsStrict(rules *Rules) bool { return C.pl_is_strict(s.c(), rules.c()) > 0 }

// Gather adds replicas that the pod should stay apart from. ColumnZoneLabel must be filled.
func (a *Attempt) Gather(replicaSlots []int32) {
	C.pl_gather(a.plan(), a.c(), first[C.int32_t](replicaSlots), length(replicaSlots))
}

// Schedule takes the placement one step on.
func (a *Attempt) Schedule(rules *Rules, replicaSlots []int32) (Request, error) {
	workload := C.struct_pl_workload{rules: rules.c(), replicas: first[C.int32_t](replicaSlots), replica_count: length(replicaSlots)}
	attempt := C.struct_pl_attempt{
		placement: as[cPlacement](&a.Placement), plan: a.plan(), columns: a.c(),
		verdicts: first[C.uint8_t](a.Verdicts), outcomes: first[C.uint8_t](a.Outcomes),
		votes: a.Ballot.c(), vote_cells: a.Ballot.cCells(),
	}
	request := C.pl_schedule(a.table.settings.c(), a.table.c(), workload, attempt)
	return Request(request), check(request)
}

// Batch has the slots that the last request is about, and room for the answers to TryEmptied.
func (a *Attempt) Batch() (slots, answers []int32) {
	from, count := a.Placement.batchFrom, a.Placement.batchCount
	return a.Column(C.PL_COLUMN_ORDER)[from:][:count], a.Column(C.PL_COLUMN_VALUE)[from:][:count]
}

// ScoreNodes returns a score from 0 to 100 for each of the slots.
func (a *Attempt) ScoreNodes(slots []int32) ([]int32, error) {
	copy(a.Column(C.PL_COLUMN_ORDER), slots)
	if err := check(C.pl_score_nodes(a.table.settings.c(), a.table.c(), as[cPlacement](&a.Placement), a.plan(), a.c(), length(slots))); err != nil {
		return nil, err
	}
	return a.Column(C.PL_COLUMN_VALUE)[:len(slots)], nil
}

// AdmitChanged returns a slot's verdict, were its node as in a table of one slot. Calls may run at once.
func (a *Attempt) AdmitChanged(slot int32, changed *NodeTable) (Verdict, error) {
	if changed.slots != 1 {
		return 0, errBadCall
	}
	verdict := C.pl_admit_changed(a.table.settings.c(), changed.c(), as[cPlacement](&a.Placement), a.plan(), C.int32_t(slot), C.uint8_t(a.Verdicts[slot]))
	return Verdict(verdict), check(verdict)
}

// Diagnose explains why the pod is held, from the verdicts of the nodes that only Plimsoll refused.
func (a *Attempt) Diagnose(refusals []Verdict) (Hold, error) {
	if len(refusals) != a.table.slots {
		return Hold{}, errBadCall
	}
	hold := Hold{WaitUntilMs: a.WaitUntilMs, LineSinceMs: a.Placement.Pod.HeldSinceMs}
	err := check(C.pl_diagnose(a.table.settings.c(), a.table.c(), length(refusals), as[cDemand](&a.Demand),
		first[C.uint8_t](refusals), as[cHold](&hold)))
	return hold, err
}

// Relief is how far a node's projected use must fall for the line to admit the pod.
func (a *Attempt) Relief(slot int32) (relief Amounts, err error) {
	err = check(C.pl_relief(a.table.c(), as[cPlacement](&a.Placement), a.plan(), C.int32_t(slot), as[C.int64_t](&relief)))
	return relief, err
}

// Reason is the one finding to give for a verdict, or 0 if it refuses nothing.
func (v Verdict) Reason() Verdict { return Verdict(C.pl_reason(C.uint8_t(v))) }

// HasRoom says whether the line would now admit a held pod on a node that has its bit in refused.
func (t *NodeTable) HasRoom(pod PendingPod, nowMs int64, refused []uint64) bool {
	return C.pl_has_room(t.settings.c(), t.c(), C.int32_t(t.slots), as[cPendingPod](&pod), C.int64_t(nowMs), first[C.uint64_t](refused), length(refused)) > 0
}
