/* What the files of the move planner share. */
#ifndef PLIMSOLL_MOVE_H
#define PLIMSOLL_MOVE_H

#include <stdbool.h>
#include <stddef.h>

#include "common/line.h"
#include "plimsoll_moves.h"

enum { INDEX_BITS = 24 }; /* of a sort key, whose higher bits give the order */

/* What the planner has found out about a pod of the node that it is working on. */
enum mark { MARK_NONE, MARK_NO_ROOM, MARK_CHOSEN };

/* The arguments of a call, side by side. */
struct cluster {
    struct pl_move_pass *pass;
    struct pl_move_node *nodes;
    struct pl_move_pod *pods;
    struct pl_move_workload *workloads;
};

static inline bool valid_index(int32_t index, int32_t count)
{
    return index >= 0 && index < count;
}

static inline bool valid_pass(const struct pl_move_pass *pass)
{
    return pass != NULL && valid_index(pass->node_count, PL_MAX_SLOTS + 1) &&
           valid_index(pass->pod_count, 1 << INDEX_BITS) &&
           valid_index(pass->workload_count, 1 << INDEX_BITS);
}

static inline bool valid_cluster(const struct cluster *c)
{
    return valid_pass(c->pass) && (c->nodes != NULL || c->pass->node_count == 0) &&
           (c->pods != NULL || c->pass->pod_count == 0) &&
           (c->workloads != NULL || c->pass->workload_count == 0);
}

/* Whether the pass may plan more. A "no" marks it as cut short, so ask only if work remains. */
static inline bool has_time(struct pl_move_pass *pass)
{
    const bool left = pass->trials < pass->max_trials;
    pass->cut_short |= !left;
    return left;
}

static inline int64_t sort_key(int64_t rank, int32_t index)
{
    return rank * (1 << INDEX_BITS) + index;
}

static inline int32_t index_in(int64_t key)
{
    return (int32_t)((uint64_t)key & ((1U << INDEX_BITS) - 1));
}

static inline bool is_fresh(const struct pl_move_pass *pass, const struct pl_move_node *node)
{
    return node->sampled_ms > 0 && pass->now_ms <= node->fresh_until_ms;
}

/* A pod that must leave for its node to be empty. */
static inline bool must_leave(const struct pl_move_pod *pod)
{
    return !(pod->facts & (PL_POD_OF_NODE | PL_POD_LEAVING));
}

static inline int64_t line_of(const struct pl_move_node *node, int32_t r)
{
    return share_of(node->allocatable[r], node->ceiling_bp[r]);
}

/* move_node.c */
void pli_judge_node(struct pl_move_pass *pass, struct pl_move_node *node);
void pli_note_departure(const struct pl_move_pass *pass, struct pl_move_node *node,
                        const struct pl_move_pod *pod, int32_t cause);
/* The share of a node that it takes to hold these, summed over memory and CPU. */
int32_t pli_load(const struct pl_move_node *node, const int64_t requested[PL_MEASURED],
                 const int64_t peak[PL_MEASURED]);

enum { PODS_IN_A_STEP = 4, MOST_EFFORT = 1024 };

/*
 * What it takes to move so many pods off the node, for its size. It goes in steps of several pods,
 * so that among nodes with about as many pods the load decides.
 */
int32_t pli_effort(const struct pl_move_pass *pass, const struct pl_move_node *node, int32_t pods);

/* move_blocker.c. A pod's blocker is its own, or failing that its workload's. */
bool pli_is_whole(const struct pl_move_workload *workload);
enum pl_blocker pli_own_blocker(const struct pl_move_pod *pod, int32_t cause);
enum pl_blocker pli_workload_blocker(const struct pl_move_pass *pass,
                                     const struct pl_move_workload *workload);
enum pl_blocker pli_blocker(const struct cluster *c, const struct pl_move_pod *pod, int32_t cause);

/* move_gate.c */
void pli_judge_workload(const struct cluster *c, struct pl_move_workload *workload);
void pli_back_off(struct pl_pause *pause, int64_t now_ms);
bool pli_must_queue(const struct cluster *c, const struct pl_move_pod *pod);
/* Whether the moves that are under way, or about to start, have reached maxAtOnce. */
bool pli_at_max_at_once(const struct pl_move_pass *pass);

/* move_plan.c */
void pli_rank_nodes(const struct cluster *c, int32_t *ranks);
void pli_plan_move(const struct cluster *c, struct pl_move move);
/* Takes back the moves that were planned for the node in hand. */
void pli_unplan_node(const struct cluster *c);
void pli_report_blocked(struct pl_move_pass *pass, struct pl_blocked blocked);

/*
 * move_hot.c and move_empty.c. Each chooses the next node to work on, and then its next pod. With
 * PL_NONE for a pod it has finished with the node, and has taken back a plan that fell short.
 */
int32_t pli_next_hot_node(const struct cluster *c);
int32_t pli_next_pod_to_relieve(const struct cluster *c);
int32_t pli_next_spare_node(const struct cluster *c);
int32_t pli_next_pod_to_empty(const struct cluster *c);
int32_t pli_cpu_margin(const struct pl_move_node *node);
void pli_judge_emptying(const struct cluster *c, struct pl_move_node *node);
void pli_give_up_emptying(const struct pl_move_pass *pass, struct pl_move_node *node);

/* move_sort.c. With no comparison, the items are sort keys. Only their indexes are left. */
typedef bool (*comes_before)(const void *context, int32_t a, int32_t b);
void pli_sort_indexes(int64_t *items, int32_t count, comes_before before, const void *context);

#endif
