/*
 * Moves: which running pods to evict, in what order, and where their replacements go.
 *
 * The caller makes one pass for each usage sample, over arrays of nodes, pods and workloads:
 *
 *   pl_begin_moves     judges the nodes and the moves under way
 *   pl_next_dry_run    names a pod of a hot or spare node, and the nodes that have room for it
 *   pl_ask_repair      does the same for a pod that would restore a rule
 *   pl_answer_dry_run  takes the first of those nodes that the real filters allowed, or none
 *   pl_may_evict       is the gate: it says which of the planned moves may start now
 *   pl_record_move     takes the API server's answer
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
    PL_NONE = -1,         /* in place of an index */
    PL_MAX_PLANNED = 512, /* moves in one pass, and so pods on a node that can be emptied */
    PL_MAX_BLOCKED = 256  /* pods in one pass that are reported as unable to move */
};

enum pl_cause {
    PL_CAUSE_UNKNOWN, /* a move that an earlier leader may have begun */
    PL_CAUSE_SPLIT,
    PL_CAUSE_PREFERENCE,
    PL_CAUSE_SPREAD,
    PL_CAUSE_HOT_NODE,
    PL_CAUSE_EMPTY_NODE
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
    PL_POD_PROTECTED = 1 << 7,          /* by an autoscaler's annotation */
    PL_POD_OPTED_OUT = 1 << 8,          /* rebalance: "false" */
    PL_POD_UNKNOWN_CONTROLLER = 1 << 9, /* which may not replace it */
    PL_POD_ARRIVING = 1 << 10,   /* a replacement that is not ready, or the room kept for one */
    PL_POD_ASKS_ITSELF = 1 << 11 /* rebalance: "true" is on the pod, and is no default */
};

/* What keeps a pod where it is. */
enum pl_blocker {
    PL_BLOCKER_NONE,
    PL_BLOCKER_OF_NODE,
    PL_BLOCKER_LEAVING,
    PL_BLOCKER_ARRIVING,
    PL_BLOCKER_OTHER_PROFILE,
    PL_BLOCKER_NO_CONTROLLER,
    PL_BLOCKER_JOB,
    PL_BLOCKER_GANG,
    PL_BLOCKER_LOCAL_VOLUME,
    PL_BLOCKER_PROTECTED,
    PL_BLOCKER_OPTED_OUT,
    PL_BLOCKER_UNKNOWN_CONTROLLER,
    PL_BLOCKER_LONE_REPLICA,
    /* The rest will pass. */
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
    int64_t request[PL_MEASURED], used[PL_MEASURED], peak[PL_MEASURED]; /* in */
    int64_t need[PL_MEASURED];  /* in: its estimate; out: the room that its replacement needs */
    int32_t blocker;            /* out: enum pl_blocker, of those that do not pass */
    int32_t target;             /* out: where the plan sends it, or PL_NONE */
    int32_t next_replica, mark; /* the planner's own */
};

/* ---- Nodes ---- */

enum pl_node_fact {
    PL_NODE_IN_SERVICE = 1, /* ready, and neither cordoned nor starting */
    PL_NODE_KEPT = 2,       /* no autoscaler would remove it, so emptying it gains nothing */
    PL_NODE_EVICTING = 4    /* a pod that was evicted for a move is still on it */
};

struct pl_node_history {
    int64_t hot_since_ms;   /* the first figure of an unbroken run of hot ones */
    int64_t spare_since_ms; /* since when its pods would all fit on other nodes */
    int64_t emptying_ms;    /* the latest eviction, while it is being emptied */
    int64_t evicting_ms;    /* a figure from before then may include a pod that was moved */
    int64_t looked_ms;      /* when the planner last examined it */
    int64_t pause_until_ms; /* after an emptying that could not be finished */
    int32_t setbacks;
    int32_t emptied;     /* by moves, and no pod has come since */
    int32_t hot;         /* a bit for each resource, from after_ms until it is under the line */
    int32_t stuck;       /* hot, and the last look found no way to relieve it */
    int32_t evicting;    /* as of the last pass */
    int32_t relieving;   /* pods have moved since it became hot */
    int32_t relieved_bp; /* how full relief left it; 0 once its use has fallen well below that */
};

struct pl_move_node {
    int32_t facts;                /* in: enum pl_node_fact */
    int32_t first_pod, pod_count; /* in: its span of the pods, which follows the previous node's */
    int32_t ceiling_bp[PL_MEASURED];                     /* in: its line, or 0 */
    int64_t sampled_ms, fresh_until_ms;                  /* in: of its figure; 0 if it has none */
    int64_t allocatable[PL_MEASURED], used[PL_MEASURED]; /* in */
    /* In. The planner adds each pod that it sends here, and credits none that it takes away. */
    int64_t projected[PL_MEASURED], peak[PL_MEASURED], requested[PL_MEASURED];
    int32_t free_pods;
    int32_t over;                   /* out: the resource in which it is over its line, or PL_NONE */
    struct pl_node_history history; /* in and out */
    int32_t fullness, tenants, pinned, arrivals, drained, visited; /* the planner's own */
};

/* ---- Workloads ---- */

/* The counts by which a move is judged, before it and after. */
struct pl_move_counts {
    int32_t replicas;             /* live pods, bound or not */
    int32_t owed;                 /* from pl_rebalance */
    int32_t at_source, at_target; /* replicas on the two nodes of the move */
};

struct pl_workload_history {
    int64_t moved_ms; /* of the eviction whose replacement is not yet ready, or 0 */
    int64_t pause_until_ms;
    int64_t looked_ms;   /* when its rules were last examined */
    int64_t repaired_ms; /* the latest move for a preference or a spread rule */
    struct pl_move_counts before;
    int32_t cause;       /* enum pl_cause, of that eviction */
    int32_t setbacks;    /* in a row */
    int32_t repairs;     /* moves for preferences and spread, with no long rest between them */
    int32_t over_budget; /* the pause is for a disruption budget */
};

struct pl_move_workload {
    int32_t asks;    /* in: some pod of it asks to be rebalanced */
    int32_t ready;   /* in */
    int32_t desired; /* in: by its controller, where that is known */
    int32_t in_flux; /* in: pods that are leaving, of another revision, or not yet available */
    int32_t deleted; /* in: its controller is gone, or wants no pods */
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
};

struct pl_blocked {
    int32_t pod;
    int32_t cause;   /* enum pl_cause */
    int32_t blocker; /* enum pl_blocker */
};

struct pl_move_pass {
    int32_t node_count, pod_count, workload_count; /* in */
    int64_t now_ms, after_ms;                      /* in */
    int32_t hot_nodes, empty_nodes, max_at_once;   /* in: the arguments under `moves` */
    int32_t pack;                                  /* in: the strategy is Pack */
    int32_t new_leader; /* in: moves may be under way that no history records */

    int32_t over_count; /* nodes over their line */
    int32_t hot_count;  /* of those, the ones that have been hot for long enough */
    int32_t under_way;  /* evictions whose replacements are not yet ready */
    int32_t cut_short;  /* a limit on the work of one pass left something unexamined */
    int32_t move_count, blocked_count;
    struct pl_move asked; /* the dry run that awaits its answer; its target is not set */
    struct pl_move moves[PL_MAX_PLANNED]; /* in the order in which they should start */
    struct pl_blocked blocked[PL_MAX_BLOCKED];

    int32_t node, node_first_move, starting, dry_runs, heating,
        spares_known; /* the planner's own */
};

/*
 * Starts a pass. It finds the nodes that are over their line, hot or no longer so, and ends each
 * move whose workload is whole again or has taken ten minutes. One that did not help pauses its
 * workload for a minute, and for twice as long each further time, up to 64.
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
 * sets pass->asked, lists in targets the nodes that have room for that pod, best first, and returns
 * how many. targets holds node_count entries.
 *
 * A node's moves stay in the plan only if they finish the job: the fewest pods that bring a hot
 * node under its line, or every pod of a spare one. If not, pass->blocked says what is in the way.
 * On a hot node, PL_BLOCKER_NO_ROOM means that a new node for those pods would relieve it.
 */
int32_t pl_next_dry_run(struct pl_move_pass *pass, struct pl_move_node *nodes,
                        struct pl_move_pod *pods, struct pl_move_workload *workloads, int32_t cause,
                        int64_t *targets);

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
 * Sets pass->asked to a pod that would restore a rule, and lists targets as pl_next_dry_run does.
 * There may be none. A pod with a blocker may be asked about, but is never planned.
 */
int32_t pl_ask_repair(struct pl_move_pass *pass, struct pl_move_node *nodes,
                      struct pl_move_pod *pods, struct pl_move_workload *workloads, int32_t pod,
                      int64_t *targets);

/*
 * Answers pass->asked with one of its targets, or PL_NONE, and says whether that planned a move.
 * cause is read only for a repair, where the dry run finds which rule it restores.
 */
int32_t pl_answer_dry_run(struct pl_move_pass *pass, struct pl_move_node *nodes,
                          struct pl_move_pod *pods, struct pl_move_workload *workloads,
                          int32_t target, int32_t cause);

/* ---- The gate ---- */

/*
 * Says whether a pod may be evicted now: fewer than max_at_once moves are under way, nothing blocks
 * the pod, and its workload is whole, not paused, and has no move under way.
 */
int32_t pl_may_evict(const struct pl_move_pass *pass, const struct pl_move_pod *pods,
                     const struct pl_move_workload *workloads, int32_t pod);

enum pl_eviction { PL_EVICTED, PL_OVER_BUDGET, PL_EVICTION_FAILED };

/*
 * Records the answer, an enum pl_eviction, to the eviction of a pod. A refusal may be that of a dry
 * run, and pauses the workload. The workload's counts must be those from just before the eviction.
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
int32_t pl_resume_pause(struct pl_move_workload *workload, int64_t until_ms, int32_t setbacks,
                        int64_t now_ms);

/* ---- Rules ---- */

/*
 * These two read pod columns that pl_schedule has filled. They take and return indexes into slots,
 * in order, which holds count entries.
 */

/*
 * Lists the replicas that some node outranks, worst placed first, and returns how many: at most
 * PL_MAX_MOVERS. Of those that have the same class and the same number in kinds, only the first is
 * listed. A node with PL_RULED_OUT outranks none.
 */
int32_t pl_misplaced(const struct pl_plan *plan, const int32_t *columns, const uint8_t *verdicts,
                     const int32_t *slots, const int32_t *kinds, int32_t count, int64_t *order);

struct pl_move_rules {
    int32_t source; /* in: the pod's slot. The pod columns must not count the pod there. */
    int32_t cause;  /* in: PL_CAUSE_PREFERENCE stands for either that or PL_CAUSE_SPREAD */
    int32_t barred; /* in: the verdicts that keep a node off the list */
    int32_t served; /* the enum pl_cause that a move to some node would serve, had it room */
};

/*
 * Lists the slots to which the rules let a pod move, and returns how many: the best class first,
 * then those that keep its workload apart, and otherwise as given. A move that restores a rule may
 * worsen only the rules below it. A move off a hot or spare node may worsen none, and one off a
 * spare node must keep the workload apart. For the split, the caller gives only pools that are
 * owed.
 */
int32_t pl_allowed_moves(const struct pl_plan *plan, const int32_t *columns,
                         const uint8_t *verdicts, struct pl_move_rules *rules, const int32_t *slots,
                         int32_t count, int64_t *order);

/* Returns the cause that a move between two slots would serve, or PL_CAUSE_UNKNOWN. */
int32_t pl_restored_rule(const struct pl_plan *plan, const int32_t *columns, int32_t source,
                         int32_t target);

#ifdef __cplusplus
}
#endif

#endif
