/* The plan of a pass: which nodes it leaves open to a pod, and its account of the moves so far. */
#include "move.h"

enum rank { FILL_FIRST, FILL_NEXT };

/*
 * A pod that is put on a node that will stay never has to move a second time. The surest are those
 * that cannot go, then those that could not last time, and then those that would be emptied last.
 */
static int32_t rank_for_emptying(const struct pl_move_pass *pass, const struct pl_move_node *node)
{
    if ((node->facts & PL_NODE_KEPT) || node->pinned)
        return FILL_FIRST;
    const int32_t effort = pli_effort(pass, node, node->tenants + node->arrivals);
    const int32_t rank = FILL_NEXT + MOST_EFFORT - effort;
    return node->history.blocker == PL_BLOCKER_NO_ROOM ? rank : rank + MOST_EFFORT + 1;
}

static int32_t rank_of(const struct pl_move_pass *pass, const struct pl_move_node *node)
{
    const struct pl_node_history *history = &node->history;
    const int32_t cause = pass->asked.cause;
    const bool would_go =
        node->tenants == 0 && node->arrivals == 0 && !(node->facts & PL_NODE_KEPT);
    if (!(node->facts & PL_NODE_IN_SERVICE) || node->drained || history->hot ||
        history->emptying_ms > 0)
        return PL_CLOSED;
    /* A move that restores a rule may go to a node with no figure. One made for load may not. */
    if ((cause == PL_CAUSE_HOT_NODE || cause == PL_CAUSE_EMPTY_NODE) && !is_fresh(pass, node))
        return PL_CLOSED;
    if (cause != PL_CAUSE_EMPTY_NODE)
        return pass->empty_nodes && would_go ? FILL_NEXT : FILL_FIRST;
    if (would_go || node->unmeasured || history->relieved_bp > 0)
        return PL_CLOSED;
    return rank_for_emptying(pass, node);
}

void pli_rank_nodes(const struct cluster *c, int32_t *ranks)
{
    for (int32_t i = 0; i < c->pass->node_count; i++)
        ranks[i] = rank_of(c->pass, &c->nodes[i]);
    ranks[c->pods[c->pass->asked.pod].node] = PL_CLOSED;
}

/* With a sign of -1 it takes the move back. */
static void account(const struct cluster *c, struct pl_move_pod *pod, int32_t sign)
{
    c->pass->move_count += sign;
    c->nodes[pod->target].arrivals += sign;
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
    struct pl_move_pod *pod = &c->pods[move.pod];
    pod->target = move.target;
    pod->order = c->pass->move_count;
    account(c, pod, 1);
}

void pli_unplan_node(const struct cluster *c)
{
    const struct pl_move_node *node = &c->nodes[c->pass->node];
    for (int32_t i = node->first_pod; i < node->first_pod + node->pod_count; i++) {
        struct pl_move_pod *pod = &c->pods[i];
        if (pod->target != PL_NONE && pod->order >= c->pass->node_first_move) {
            account(c, pod, -1);
            pod->target = PL_NONE;
        }
    }
}

void pli_report_blocked(struct pl_move_pass *pass, struct pl_blocked blocked)
{
    if (pass->blocked_count < PL_MAX_BLOCKED)
        pass->blocked[pass->blocked_count++] = blocked;
}
