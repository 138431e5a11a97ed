/*
 * Marks: which nodes an autoscaler must be told to keep.
 *
 * An autoscaler judges by requests. It drains a node whose pods would fit other nodes on paper, and
 * Karpenter also swaps one for the cheapest node that their requests fit. If Plimsoll then holds
 * those pods, the node is bought again. So a node is marked while its pods have nowhere else to go,
 * for a reason that the autoscaler cannot see.
 *
 * Only the caller can say where a pod would be placed, so a pass asks it:
 *
 *     pl_begin_marks(...)
 *     while (pl_next_trial(...) > 0)
 *         pl_answer_trial(..., what a dry run of that pod found)
 *     pl_end_marks(...)
 *
 * Between these calls the caller changes nothing, and between passes it keeps only each node's
 * history. The conventions of plimsoll.h hold.
 */
#ifndef PLIMSOLL_MARKS_H
#define PLIMSOLL_MARKS_H

#include "plimsoll.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A pod that Plimsoll would have to place again if its node were drained. */
struct pl_mark_pod {
    int64_t request[PL_MEASURED], used[PL_MEASURED], estimate[PL_MEASURED]; /* in */
    int32_t needs_pool; /* in: a rule that no autoscaler reads keeps it out of some pool */
    int32_t target;     /* the pass's own */
};

enum pl_mark_fact {
    PL_MARK_IN_SERVICE = 1, /* it takes new pods */
    PL_MARK_REMOVABLE = 2, /* an autoscaler may remove it to save money, and a mark may stop that */
    PL_MARK_EMPTY = 4      /* it has only the pods that every node has */
};

struct pl_mark_history {
    int64_t tried_ms;       /* when its pods were last tried on other nodes */
    int64_t refused_ms;     /* when that last showed that it needs a mark */
    int64_t spare_since_ms; /* since when it has been on offer to the autoscaler, or 0 */
    int64_t rest_until_ms;  /* until then, other nodes are offered first */
    int32_t needed;         /* as of the last pass. A new leader sets it where it finds a mark. */
};

struct pl_mark_node {
    int32_t facts;                /* in: enum pl_mark_fact */
    int32_t first_pod, pod_count; /* in: its span of the pods, which follows the previous node's */
    int32_t ceiling_bp[PL_MEASURED]; /* in: its line; 0 with none, or with no fresh figure */
    int64_t allocatable[PL_MEASURED], requested[PL_MEASURED], projected[PL_MEASURED]; /* in */
    struct pl_mark_history history;                       /* in and out */
    int32_t marked;                                       /* out */
    int64_t room;                                         /* the pass's own */
    int32_t understated, fullness, queue, fate, arrivals; /* the pass's own */
};

struct pl_mark_pass {
    int32_t node_count, pod_count; /* in */
    int64_t now_ms;                /* in */
    int64_t after_ms;              /* in: for how long a mark outlasts a refusal */

    int32_t pod;          /* the one to try */
    int32_t target_count; /* how many nodes to try it on, which may be none */
    int32_t planned;      /* see pl_next_trial */
    int32_t asks_why;     /* if no node takes it, tell PL_NO_ROOM from PL_ROOM_ON_PAPER */

    int32_t node, next, dry_runs, in_doubt; /* the pass's own */
};

/* The answers to a trial in which no node takes the pod. */
enum {
    PL_NO_ROOM = -1,
    PL_ROOM_ON_PAPER = -2 /* the stock rules allow one of the nodes, and Plimsoll refuses it */
};

/* Starts a pass. order holds node_count entries, and is the pass's own. */
int32_t pl_begin_marks(struct pl_mark_pass *pass, struct pl_mark_node *nodes,
                       struct pl_mark_pod *pods, int64_t *order);

/*
 * Names a pod to try, lists the nodes to try it on in order of preference, and returns 1. Returns 0
 * when there is nothing more to try, or no time for it. targets holds node_count entries.
 *
 * The caller keeps a list of the pods that found a node. Before each trial it cuts that list to its
 * first `planned` entries, and takes those pods to have moved.
 */
int32_t pl_next_trial(struct pl_mark_pass *pass, struct pl_mark_node *nodes,
                      struct pl_mark_pod *pods, const int64_t *order, int64_t *targets);

/* Takes the node that would take the pod, or one of the two refusals, and the dry runs it cost. */
int32_t pl_answer_trial(struct pl_mark_pass *pass, struct pl_mark_node *nodes,
                        struct pl_mark_pod *pods, int32_t answer, int32_t dry_runs);

/* Sets each node's `marked`, and its history. */
int32_t pl_end_marks(const struct pl_mark_pass *pass, struct pl_mark_node *nodes);

#ifdef __cplusplus
}
#endif

#endif
