/*
 * Moves: which running pods to move, and in what order. Where a replacement goes is not decided
 * here: the caller places it, by a trial of pl_schedule.
 *
 * The caller makes one pass for each usage sample, over arrays of nodes, pods and workloads:
 *
 *   pl_begin_moves  judges the nodes and the moves under way
 *   pl_ask_move     names a pod of a hot or spare node, and ranks the nodes that it may use
 *   pl_ask_repair   does the same for a pod that would restore a rule
 *   pl_answer_move  takes the node that the trial found, or none
 *   pl_may_move     is the gate: it says which of the planned moves may start now
 *   pl_record_move  takes the API server's answer
 *
 * The caller keeps the list of the planned moves. A call that asks may take some back, so after it
 * the list is cut to move_count. Each trial takes the moves of that list to have happened.
 *
 * Between the calls of a pass the caller changes no array, but for a workload's counts. From pass
 * to pass it keeps only each node's and each workload's history. The conventions of plimsoll.h
 * hold.
 */
#ifndef PLIMSOLL_MOVES_H
#define PLIMSOLL_MOVES_H

#include "plimsoll.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    PL_NONE = -1,                       /* in place of an index */
    PL_MAX_TENANTS = 512,               /* pods on a node that can be emptied */
    PL_MAX_BLOCKED = 256,               /* pods in one pass that are reported as unable to move */
    PL_MOVE_TIMEOUT_MS = 10 * 60 * 1000 /* after which a move has failed */
};

/* ---- Pods ---- */

enum pl_pod_fact {
    PL_POD_OF_NODE = 1 << 0, /* a DaemonSet's or a static pod: an empty node still has it */
    PL_POD_LEAVING = 1 << 1,
    PL_POD_OTHER_PROFILE = 1 << 2,
    PL_POD_NO_CONTROLLER = 1 << 3,
    PL_POD_OF_JOB = 1 << 4,
    PL_POD_OF_GANG = 1 << 5,
    PL_POD_LOCAL_VOLUME = 1 << 6,
    PL_POD_SHARED_VOLUME = 1 << 7, /* another pod uses it too, and only one node can attach it */
    PL_POD_CLAIMS_DEVICE = 1 << 8,
    PL_POD_EMPTY_DIR = 1 << 9,           /* whose data may not be deleted */
    PL_POD_PROTECTED = 1 << 10,          /* by an autoscaler's annotation */
    PL_POD_OPTED_OUT = 1 << 11,          /* rebalance: "false" */
    PL_POD_BUDGET_FORBIDS = 1 << 12,     /* a disruption budget can never allow its eviction */
    PL_POD_BUDGET_NEEDS_SURGE = 1 << 13, /* one can, but only once there is one more replica */
    PL_POD_UNKNOWN_CONTROLLER = 1 << 14, /* which may not replace it */
    PL_POD_ARRIVING = 1 << 15,    /* a replacement that is not ready, or the room kept for one */
    PL_POD_UNMEASURED = 1 << 16,  /* the sample has no figure for it */
    PL_POD_ASKS_ITSELF = 1 << 17, /* rebalance: "true" is on the pod, and is no default */
    PL_POD_SURGES = 1 << 18,      /* its replacement can start before it stops */
    PL_POD_MEMORY_VOLUME = 1 << 19,
    PL_POD_RESIZED = 1 << 20
};

/* What keeps a pod where it is. Of a node's pods, the one with the first of these is named. */
enum pl_blocker {
    PL_BLOCKER_NONE,
    PL_BLOCKER_OF_NODE,
    PL_BLOCKER_LEAVING,
    PL_BLOCKER_OTHER_PROFILE,
    PL_BLOCKER_NO_CONTROLLER,
    PL_BLOCKER_JOB,
    PL_BLOCKER_GANG,
    PL_BLOCKER_LOCAL_VOLUME,
    PL_BLOCKER_SHARED_VOLUME,
    PL_BLOCKER_DEVICE,
    PL_BLOCKER_PROTECTED,
    PL_BLOCKER_OPTED_OUT,
    PL_BLOCKER_BUDGET_FORBIDS,
    PL_BLOCKER_UNKNOWN_CONTROLLER,
    PL_BLOCKER_LONE_REPLICA,
    PL_BLOCKER_EMPTY_DIR,
    /* The rest will pass. */
    PL_BLOCKER_ARRIVING,
    PL_BLOCKER_UNMEASURED,
    PL_BLOCKER_NOT_WHOLE,
    PL_BLOCKER_BUDGET,
    PL_BLOCKER_PAUSED,
    PL_BLOCKER_NO_ROOM
};

struct pl_move_pod {
    int32_t workload; /* in: an index, or PL_NONE */
    int32_t facts;    /* in: enum pl_pod_fact */
    int32_t siblings; /* in: the live pods of its controller, itself included */
    int32_t priority; /* in */
    int32_t node;     /* out */
    /* In, as pl_count_pod gives them. */
    int64_t request[PL_MEASURED], used[PL_MEASURED], count[PL_MEASURED], estimate[PL_MEASURED];
    int64_t highest;
    struct pl_inherited size; /* out: what its replacement needs */
    int32_t blocker; /* out: enum pl_blocker, of those that keep it from restoring a rule */
    int32_t target;  /* out: where the plan sends it, or PL_NONE */
    int32_t order, next_replica, mark, failures; /* the planner's own */
};

/* ---- Nodes ---- */

enum pl_node_fact {
    PL_NODE_IN_SERVICE = 1, /* ready, and neither cordoned nor starting */
    PL_NODE_KEPT = 2,       /* no autoscaler would remove it, so emptying it gains nothing */
    PL_NODE_EVICTING = 4,   /* a pod that is being moved is still on it */
    PL_NODE_SKIPPED = 8     /* the caller asks only about other nodes, so it is not emptied */
};

/* Why a node is not being emptied. */
enum pl_stay {
    PL_STAY_NONE, /* it is, or it has only the pods that every node has */
    PL_STAY_KEPT,
    PL_STAY_OUT_OF_SERVICE,
    PL_STAY_UNMEASURED,
    PL_STAY_CROWDED, /* it has more than PL_MAX_TENANTS pods */
    PL_STAY_PAUSED,
    PL_STAY_POD,    /* see `holder` */
    PL_STAY_WAITING /* for its turn, or for after_ms to pass */
};

struct pl_blocked {
    int32_t pod;
    int32_t cause;   /* enum pl_cause */
    int32_t blocker; /* enum pl_blocker */
};

/* One that follows a move that did not help. It doubles with each setback in a row. */
struct pl_pause {
    int64_t until_ms;
    int64_t setbacks;
};

/* The pods that have left a hot node, until a figure shows what that gained. */
struct pl_departures {
    int64_t began_ms;
    int64_t used[PL_MEASURED], moved[PL_MEASURED]; /* by the node until then, and by those pods */
};

struct pl_node_history {
    int64_t hot_since_ms;   /* the first figure of an unbroken run of hot ones */
    int64_t spare_since_ms; /* since when its pods would all fit on other nodes */
    int64_t emptying_ms;    /* the latest move, while it is being emptied */
    int64_t evicting_ms;    /* a figure from before then may include a pod that was moved */
    int64_t looked_ms;      /* when the planner last examined it */
    struct pl_pause emptying_pause, relief_pause;
    struct pl_departures relief;
    int32_t blocker;     /* enum pl_blocker: what kept it when it was last tried for emptying */
    int32_t unfinished;  /* emptyings that ran out of room */
    int32_t emptied;     /* by moves, and no pod has come since */
    int32_t hot;         /* a bit for each resource, from after_ms until it is under the line */
    int32_t stuck;       /* hot, and the last look found no way to relieve it */
    int32_t evicting;    /* as of the last pass */
    int32_t relieving;   /* pods have moved since it became hot */
    int32_t relieved_bp; /* how full relief left it; 0 once its use has fallen well below that */
};

struct pl_move_node {
    int32_t facts;                /* in: enum pl_node_fact */
    int32_t zone;                 /* in: a number from 1, or 0 with no label */
    int32_t first_pod, pod_count; /* in: its span of the pods, which follows the previous node's */
    int32_t ceiling_bp[PL_MEASURED];    /* in: its line, or 0. A pass may set one for CPU. */
    int64_t sampled_ms, fresh_until_ms; /* in: of its figure; 0 if it has none */
    int64_t allocatable[PL_MEASURED], requested[PL_MEASURED]; /* in */
    /* In, as pl_project_node gives them. For memory, the peak is the highest. */
    int64_t used[PL_MEASURED], projected[PL_MEASURED], peak[PL_MEASURED], hidden;
    struct pl_node_history history; /* in and out */

    int64_t no_gain_since_ms; /* this pass found that the relief begun then did not lower its use */
    int32_t over;             /* the resource in which it is over its line, or PL_NONE */
    int32_t stay;             /* enum pl_stay */
    struct pl_blocked holder; /* the pod that keeps it in use */
    int32_t spare;            /* the trials of this pass found a node for each of its pods */
    int32_t fullness, load, tenants, pinned, unmeasured, arrivals, drained,
        visited; /* the planner's own */
};

/* ---- Workloads ---- */

/* The counts by which a move is judged, before it and after. */
struct pl_move_counts {
    int32_t replicas;             /* live pods, bound or not */
    int32_t owed;                 /* from pl_rebalance */
    int32_t at_source, at_target; /* replicas on the two nodes of the move */
};

struct pl_workload_history {
    int64_t moved_ms;      /* the start of the move that is under way, or 0 */
    int64_t last_moved_ms; /* the same, and it is kept when the move has ended */
    struct pl_pause pause;
    int64_t no_surge_until_ms; /* until then its pods stop before their replacements start */
    int64_t looked_ms;         /* when its rules were last examined */
    int64_t repaired_ms;       /* the latest move for a preference, a spread rule or apart */
    struct pl_move_counts before;
    int32_t cause;       /* enum pl_cause, of the latest move */
    int32_t repairs;     /* moves of those three causes, with no long rest between them */
    int32_t over_budget; /* the pause is for a disruption budget */
};

struct pl_move_workload {
    int32_t asks;         /* in: some pod of it asks to be rebalanced */
    int32_t ready;        /* in */
    int32_t desired;      /* in: by its controller, where that is known */
    int32_t in_flux;      /* in: pods that are leaving, of another revision, or not yet available */
    int32_t deleted;      /* in: its controller is gone, or wants no pods */
    int32_t source;       /* in: the node of its latest move, or PL_NONE */
    int32_t old_pod_runs; /* in: the pod of a move has not yet been told to stop */
    struct pl_move_counts counts;       /* in */
    int64_t disturbed_ms;               /* in: when a pod last left, or an unready one was made */
    struct pl_workload_history history; /* in and out */
    int32_t setback;                    /* out: this pass found that the last move did not help */
    int32_t first_replica, planned;     /* the planner's own */
};

/* ---- A pass ---- */

struct pl_move {
    int32_t pod, target; /* indexes */
    int32_t cause;       /* enum pl_cause */
    int32_t surges;      /* the replacement comes first */
};

struct pl_move_pass {
    int32_t node_count, pod_count, workload_count; /* in */
    int32_t zones;                                 /* in: how many the nodes are in */
    int64_t now_ms, after_ms;                      /* in */
    int32_t hot_nodes, empty_nodes, max_at_once;   /* in: the arguments under `moves` */
    int32_t pack;                                  /* in: the strategy is Pack */
    int32_t new_leader; /* in: moves may be under way that no history records */
    int32_t max_trials; /* in: after so many, the pass starts on nothing new */

    int32_t over_count; /* nodes over their line */
    int32_t hot_count;  /* of those, the ones that have been hot for long enough */
    int32_t under_way;  /* moves whose replacements are not yet ready */
    int32_t cut_short;  /* a limit on the work of one pass left something unexamined */
    int32_t move_count, blocked_count;
    struct pl_move asked;  /* the move that awaits its trial; its target is not set */
    int32_t cpu_margin_bp; /* for that trial */
    int32_t in_earnest;    /* that move would be made. If not, the pass only wants to know. */
    struct pl_blocked blocked[PL_MAX_BLOCKED];

    int64_t largest; /* the most allocatable memory of any node */
    int32_t node, node_first_move, attempts, starting, trials, heating,
        unfinished; /* the planner's own */
};

/*
 * Starts a pass. It finds the nodes that are over their line, hot or no longer so, and ends each
 * move whose replacement is ready or has taken ten minutes. One that did not help pauses its
 * workload for a minute, and for twice as long each further time, up to 64. If the replacement came
 * back, or a hot node's use did not fall, the node is paused as well.
 *
 * A node is over its line if its figure is fresh, and used is past the line and also past its
 * requests by 5% of allocatable, or past allocatable. It is hot once it has been 5 points further,
 * or halfway from the line to full if that is less, in every figure for after_ms.
 *
 * The nodes alone, with no pods, are enough for over_count and hot_count.
 */
int32_t pl_begin_moves(struct pl_move_pass *pass, struct pl_move_node *nodes,
                       struct pl_move_pod *pods, struct pl_move_workload *workloads);

/*
 * Plans for PL_CAUSE_HOT_NODE or PL_CAUSE_EMPTY_NODE. Returns 0 when that is done. Otherwise it
 * sets pass->asked, writes each node's rank for the trial, and returns 1. ranks holds node_count
 * entries, as for PL_COLUMN_RANK.
 *
 * A node's moves stay in the plan only if they finish the job: the fewest pods that bring a hot
 * node under its line, or every pod of a spare one. If not, pass->blocked says what is in the way.
 * On a hot node, PL_BLOCKER_NO_ROOM means that a new node for those pods would relieve it.
 */
int32_t pl_ask_move(struct pl_move_pass *pass, struct pl_move_node *nodes, struct pl_move_pod *pods,
                    struct pl_move_workload *workloads, int32_t cause, int32_t *ranks);

/*
 * Lists the workloads whose rules are due for a look, longest waiting first, and returns how many.
 * They ask to be rebalanced, are whole, and are neither moving nor paused. due holds
 * workload_count entries.
 */
int32_t pl_due_workloads(const struct pl_move_pass *pass, const struct pl_move_workload *workloads,
                         int64_t *due);

/* Says whether the pass has time to look at one more workload's rules, and if so notes the look. */
int32_t pl_may_look(struct pl_move_pass *pass, struct pl_move_workload *workloads,
                    int32_t workload);

/*
 * Sets pass->asked to a pod that would restore a rule, and ranks the nodes as pl_ask_move does. A
 * pod with a blocker may be asked about, but is never planned.
 */
int32_t pl_ask_repair(struct pl_move_pass *pass, struct pl_move_node *nodes,
                      struct pl_move_pod *pods, struct pl_move_workload *workloads, int32_t pod,
                      int32_t *ranks);

/*
 * Answers pass->asked, and says whether that planned a move. The answer is that move with its
 * target, or PL_NONE. The caller may clear `surges`, and for a repair gives the cause.
 */
int32_t pl_answer_move(struct pl_move_pass *pass, struct pl_move_node *nodes,
                       struct pl_move_pod *pods, struct pl_move_workload *workloads,
                       struct pl_move answer);

/* ---- The gate ---- */

/*
 * Says whether a move may start now: fewer than max_at_once are under way, nothing blocks the pod,
 * and its workload is whole, not paused, and has no move under way.
 */
int32_t pl_may_move(const struct pl_move_pass *pass, const struct pl_move_pod *pods,
                    const struct pl_move_workload *workloads, struct pl_move move);

enum pl_move_answer {
    PL_MOVE_STARTED,
    PL_MOVE_OVER_BUDGET,
    PL_MOVE_FAILED,
    PL_MOVE_CANNOT_SURGE /* for an hour, the workload's moves do not try that again */
};

/*
 * Records what the API server said of a move: an enum pl_move_answer. A refusal may be that of a
 * dry run. PL_MOVE_FAILED and PL_MOVE_CANNOT_SURGE also end a move that is under way. The
 * workload's counts must be those from just before the move.
 */
int32_t pl_record_move(struct pl_move_pass *pass, struct pl_move_node *nodes,
                       const struct pl_move_pod *pods, struct pl_move_workload *workloads,
                       struct pl_move move, int32_t answer);

/* ---- A new leader ---- */

/*
 * These two take over what an earlier leader wrote on a replacement, before pl_begin_moves. Anyone
 * who can edit the pod can write the same, so a time that no real move would give is ignored.
 */

/* A node that was relieved is not refilled, and one that was being emptied is finished. */
int32_t pl_resume_move(struct pl_move_node *source, int32_t cause, int64_t moved_ms,
                       int64_t now_ms);

/* A workload that was paused stays so. */
int32_t pl_resume_pause(struct pl_move_workload *workload, struct pl_pause pause, int64_t now_ms);

/* ---- Rules ---- */

/*
 * Reads pod columns that pl_schedule has filled, and lists in order the replicas that some node
 * outranks, worst placed first. Returns how many: at most PL_MAX_MOVERS. slots, kinds and order
 * hold count entries. Of the replicas that have the same class and the same number in kinds, only
 * the first is listed. A node with PL_RULED_OUT outranks none.
 */
int32_t pl_misplaced(const struct pl_plan *plan, const int32_t *columns, const uint8_t *verdicts,
                     const int32_t *slots, const int32_t *kinds, int32_t count, int64_t *order);

/* Returns a pod to move if the plan so far leaves a workload not apart, and otherwise PL_NONE. */
int32_t pl_gathered_replica(const struct pl_move_pass *pass, const struct pl_move_node *nodes,
                            const struct pl_move_pod *pods,
                            const struct pl_move_workload *workloads, int32_t workload);

#ifdef __cplusplus
}
#endif

#endif
