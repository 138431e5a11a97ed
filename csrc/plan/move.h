/* What the files of the move planner share. */
#ifndef PLIMSOLL_MOVE_H
#define PLIMSOLL_MOVE_H

#include <stdbool.h>
#include <stddef.h>

#include "common/line.h"
#include "plimsoll_moves.h"

enum {
    MOVE_TIMEOUT_MS = 10 * 60 * 1000, /* after which a move has failed */
    MAX_DRY_RUNS = 1024,              /* after which a pass starts on nothing new */
    INDEX_BITS = 24                   /* of a sort key, whose higher bits give the order */
};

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
    const bool left = pass->dry_runs < MAX_DRY_RUNS && pass->move_count < PL_MAX_PLANNED;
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

/* With the line off, a move still may not overfill a node. */
static inline int64_t line_of(const struct pl_move_node *node, int32_t r)
{
    return share_of(node->allocatable[r], node->ceiling_bp[r] > 0 ? node->ceiling_bp[r] : WHOLE_BP);
}

/* Whether a load is more than the line allows on a node with these requests. */
static inline bool past_line(const struct pl_move_node *node, int32_t r, int64_t load,
                             int64_t requested)
{
    const int64_t allocatable = node->allocatable[r];
    return load >
           most_allowed(line_of(node, r), allocatable, within_requests(requested, allocatable));
}

/* Memory always counts, and CPU where it has a line. */
static inline bool counts_on(const struct pl_move_node *node, int32_t r)
{
    return r == PL_MEMORY || node->ceiling_bp[r] > 0;
}

/* move_node.c */
int32_t pli_fullness(const struct pl_move_node *node, const int64_t load[PL_MEASURED]);
void pli_judge_node(struct pl_move_pass *pass, struct pl_move_node *node);

/* move_gate.c */
void pli_judge_workload(struct pl_move_pass *pass, struct pl_move_workload *workload);
int64_t pli_back_off(int32_t *setbacks, int64_t now_ms);
enum pl_blocker pli_lasting_blocker(const struct pl_move_pod *pod);
enum pl_blocker pli_blocker(const struct cluster *c, const struct pl_move_pod *pod);
bool pli_must_queue(const struct cluster *c, const struct pl_move_pod *pod);
/* Whether the moves that are under way, or about to start, have reached maxAtOnce. */
bool pli_at_max_at_once(const struct pl_move_pass *pass);

/* move_target.c */
int32_t pli_list_targets(const struct cluster *c, struct pl_move move, int64_t *targets);
int32_t pli_first_target(const struct cluster *c, struct pl_move move, const int64_t *order);
void pli_plan_move(const struct cluster *c, struct pl_move move);
void pli_unplan_moves(const struct cluster *c, int32_t from);
void pli_report_blocked(struct pl_move_pass *pass, struct pl_blocked blocked);

/*
 * move_hot.c and move_empty.c. Each chooses the next node to work on, and then its next pod. With
 * PL_NONE for a pod it has finished with the node, and has taken back a plan that fell short.
 */
int32_t pli_next_hot_node(const struct cluster *c);
int32_t pli_next_pod_to_relieve(const struct cluster *c);
int32_t pli_next_spare_node(const struct cluster *c, int64_t *scratch);
int32_t pli_next_pod_to_empty(const struct cluster *c);
void pli_judge_emptying(const struct pl_move_pass *pass, struct pl_move_node *node);

/* move_sort.c. With no comparison, the items are sort keys. Only their indexes are left. */
typedef bool (*comes_before)(const void *context, int32_t a, int32_t b);
void pli_sort_indexes(int64_t *items, int32_t count, comes_before before, const void *context);

#endif
