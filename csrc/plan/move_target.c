/* Where a pod may go by the figures, and the plan's account of the room that it takes there. */
#include "common/apart.h"
#include "move.h"

/* The ranks of a target, in which lower is better. Fullness breaks ties. */
enum { RANK_PEAK_PAST_LINE = 1 << 17, RANK_EMPTY = 1 << 18, UNFIT = 1 << 19 };

static bool fits_by_requests(const struct pl_move_node *node, const struct pl_move_pod *pod)
{
    for (int32_t r = 0; r < PL_MEASURED; r++)
        if (pod->request[r] > 0 && node->requested[r] + pod->request[r] > node->allocatable[r])
            return false;
    return node->free_pods > 0;
}

static bool would_pass_line(const struct pl_move_node *node, const int64_t load[PL_MEASURED],
                            const struct pl_move_pod *pod, const int64_t added[PL_MEASURED])
{
    for (int32_t r = 0; r < PL_MEASURED; r++)
        if (counts_on(node, r) &&
            past_line(node, r, load[r] + added[r], node->requested[r] + pod->request[r]))
            return true;
    return false;
}

static bool is_open(const struct pl_move_node *node)
{
    const struct pl_node_history *history = &node->history;
    return (node->facts & PL_NODE_IN_SERVICE) && !node->drained && !history->hot &&
           history->emptying_ms <= 0;
}

static int32_t rank_for_emptying(const struct pl_move_node *node, const struct pl_move_pod *pod)
{
    if (node->tenants == 0 || node->history.relieved_bp > 0 ||
        would_pass_line(node, node->peak, pod, pod->peak))
        return UNFIT;
    return -pli_fullness(node, node->peak);
}

static int32_t rank_of(const struct cluster *c, struct pl_move move, int32_t index)
{
    const struct pl_move_node *node = &c->nodes[index];
    const struct pl_move_pod *pod = &c->pods[move.pod];
    const bool for_load = move.cause == PL_CAUSE_HOT_NODE || move.cause == PL_CAUSE_EMPTY_NODE;
    if (index == pod->node || !is_open(node) || !fits_by_requests(node, pod))
        return UNFIT;
    /* A move that restores a rule may go to a node with no figure. One made for load may not. */
    if (is_fresh(c->pass, node) ? would_pass_line(node, node->projected, pod, pod->need) : for_load)
        return UNFIT;
    if (move.cause == PL_CAUSE_EMPTY_NODE)
        return rank_for_emptying(node, pod);

    const int32_t fullness = pli_fullness(node, node->peak);
    const bool empty = c->pass->empty_nodes && node->tenants == 0 && node->arrivals == 0;
    return (empty ? RANK_EMPTY : 0) +
           (would_pass_line(node, node->peak, pod, pod->peak) ? RANK_PEAK_PAST_LINE : 0) +
           (c->pass->pack && !for_load ? -fullness : fullness);
}

/* For an emptying, where the plan leaves the pod's other replicas. The dry run adds their zones. */
static struct pl_gathering other_replicas(const struct cluster *c, struct pl_move move)
{
    struct pl_gathering others = {0};
    const int32_t workload = c->pods[move.pod].workload;
    if (move.cause != PL_CAUSE_EMPTY_NODE || workload == PL_NONE)
        return others;
    for (int32_t i = c->workloads[workload].first_replica;
         i != PL_NONE && others.node != PL_SEVERAL; i = c->pods[i].next_replica)
        if (i != move.pod)
            gather(&others, c->pods[i].target != PL_NONE ? c->pods[i].target : c->pods[i].node, 0);
    return others;
}

int32_t pli_list_targets(const struct cluster *c, struct pl_move move, int64_t *targets)
{
    const struct pl_gathering others = other_replicas(c, move);
    int32_t count = 0;
    for (int32_t i = 0; i < c->pass->node_count; i++) {
        const int32_t rank = rank_of(c, move, i);
        if (rank != UNFIT && closeness(&others, i, 0) == 0)
            targets[count++] = sort_key(rank, i);
    }
    pli_sort_indexes(targets, count, NULL, NULL);
    return count;
}

int32_t pli_first_target(const struct cluster *c, struct pl_move move, const int64_t *order)
{
    const struct pl_gathering others = other_replicas(c, move);
    for (int32_t i = 0; i < c->pass->node_count; i++) {
        const int32_t node = (int32_t)order[i];
        if (closeness(&others, node, 0) == 0 && rank_of(c, move, node) != UNFIT)
            return node;
    }
    return PL_NONE;
}

/* With a sign of -1 it takes the move back. */
static void account(const struct cluster *c, struct pl_move move, int32_t sign)
{
    struct pl_move_pod *pod = &c->pods[move.pod];
    struct pl_move_node *node = &c->nodes[move.target];
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        node->projected[r] += sign * pod->need[r];
        node->peak[r] += sign * pod->peak[r];
        node->requested[r] += sign * pod->request[r];
    }
    node->free_pods -= sign;
    node->arrivals += sign;
    pod->target = sign > 0 ? move.target : PL_NONE;
    if (pod->workload == PL_NONE)
        return;
    struct pl_move_workload *w = &c->workloads[pod->workload];
    const bool had_moves = w->planned > 0;
    w->planned += sign;
    if (w->history.moved_ms <= 0) /* only the first move of a workload can start in this pass */
        c->pass->starting += (w->planned > 0) - had_moves;
}

void pli_plan_move(const struct cluster *c, struct pl_move move)
{
    c->pass->moves[c->pass->move_count++] = move;
    account(c, move, 1);
}

void pli_unplan_moves(const struct cluster *c, int32_t from)
{
    while (c->pass->move_count > from)
        account(c, c->pass->moves[--c->pass->move_count], -1);
}

void pli_report_blocked(struct pl_move_pass *pass, struct pl_blocked blocked)
{
    if (pass->blocked_count < PL_MAX_BLOCKED)
        pass->blocked[pass->blocked_count++] = blocked;
    else
        pass->cut_short = 1;
}
