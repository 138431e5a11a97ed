/*
 * Emptying a node that is not needed: all of its pods, or none.
 *
 * Each emptying takes one node out of use and brings none into it, so it cannot go on for ever.
 * It leaves every peak under the line, so it makes no node hot.
 */
#include "move.h"

enum {
    REMEMBERED_MS = 24 * 3600 * 1000, /* how old a move a new leader heeds */
    MAX_WATCHED = 64,                 /* nodes whose pods are fitted by the figures in one pass */
    STALLED_MS = 2 * MOVE_TIMEOUT_MS  /* with no eviction, after which an emptying is given up */
};

static bool may_be_emptied(const struct pl_move_pass *pass, const struct pl_move_node *node)
{
    return (node->facts & (PL_NODE_IN_SERVICE | PL_NODE_KEPT)) == PL_NODE_IN_SERVICE &&
           is_fresh(pass, node) && node->tenants > 0 && node->tenants <= PL_MAX_PLANNED &&
           pass->now_ms >= node->history.pause_until_ms;
}

/* The largest first, since the small ones fit into what is left. */
static int32_t largest_unplanned(const struct cluster *c, const struct pl_move_node *node)
{
    int32_t best = PL_NONE;
    for (int32_t i = node->first_pod; i < node->first_pod + node->pod_count; i++) {
        const struct pl_move_pod *pod = &c->pods[i];
        if (must_leave(pod) && pod->target == PL_NONE &&
            (best == PL_NONE || pod->peak[PL_MEMORY] > c->pods[best].peak[PL_MEMORY]))
            best = i;
    }
    return best;
}

static bool fits_elsewhere(const struct cluster *c, const struct pl_move_node *node,
                           const int64_t *fullest_first)
{
    const int32_t first_move = c->pass->move_count;
    struct pl_move move = {.pod = largest_unplanned(c, node), .cause = PL_CAUSE_EMPTY_NODE};
    while (move.pod != PL_NONE && c->pass->move_count < PL_MAX_PLANNED) {
        move.target = pli_first_target(c, move, fullest_first);
        if (move.target == PL_NONE)
            break;
        pli_plan_move(c, move);
        move.pod = largest_unplanned(c, node);
    }
    pli_unplan_moves(c, first_move);
    return move.pod == PL_NONE;
}

/*
 * Nodes that were spare last time, then those that have waited longest, then the emptiest. A node
 * with a pod that never moves is watched only to say so, and comes after all the others.
 */
static bool watched_before(const void *context, int32_t a, int32_t b)
{
    const struct pl_move_node *nodes = context;
    const int64_t turn_a = nodes[a].history.spare_since_ms > 0 ? -1 : nodes[a].history.looked_ms;
    const int64_t turn_b = nodes[b].history.spare_since_ms > 0 ? -1 : nodes[b].history.looked_ms;
    if (nodes[a].pinned != nodes[b].pinned)
        return nodes[b].pinned;
    if (turn_a != turn_b)
        return turn_a < turn_b;
    return nodes[a].fullness != nodes[b].fullness ? nodes[a].fullness < nodes[b].fullness : a < b;
}

static int32_t choose_watched(const struct cluster *c, int32_t watched[MAX_WATCHED],
                              int64_t *scratch)
{
    int32_t count = 0;
    for (int32_t i = 0; i < c->pass->node_count; i++) {
        struct pl_move_node *node = &c->nodes[i];
        if (may_be_emptied(c->pass, node) && node->history.emptying_ms <= 0)
            scratch[count++] = i;
        else
            node->history.spare_since_ms = 0;
    }
    pli_sort_indexes(scratch, count, watched_before, c->nodes);
    for (int32_t i = 0; i < count; i++) {
        if (i < MAX_WATCHED)
            watched[i] = (int32_t)scratch[i];
        else
            c->nodes[scratch[i]].history.spare_since_ms = 0;
    }
    c->pass->cut_short |= count > MAX_WATCHED;
    return (int32_t)least(count, MAX_WATCHED);
}

static void find_spare_nodes(const struct cluster *c, int64_t *scratch)
{
    int32_t watched[MAX_WATCHED];
    const int32_t count = choose_watched(c, watched, scratch);
    for (int32_t i = 0; i < c->pass->node_count; i++)
        scratch[i] = sort_key(-pli_fullness(&c->nodes[i], c->nodes[i].peak), i);
    pli_sort_indexes(scratch, c->pass->node_count, NULL, NULL);
    for (int32_t i = 0; i < count; i++) {
        struct pl_move_node *node = &c->nodes[watched[i]];
        node->history.looked_ms = c->pass->now_ms;
        if (!fits_elsewhere(c, node, scratch))
            node->history.spare_since_ms = 0;
        else if (node->history.spare_since_ms <= 0)
            node->history.spare_since_ms = most(c->pass->now_ms, 1);
    }
}

static bool is_due(const struct pl_move_pass *pass, const struct pl_move_node *node)
{
    if (node->visited || node->arrivals > 0 || !may_be_emptied(pass, node))
        return false;
    if (node->history.emptying_ms > 0)
        return true;
    /* A node that is growing hot may need the room, and will know within one more period. */
    const int64_t wait_ms = pass->hot_nodes && pass->heating ? 2 * pass->after_ms : pass->after_ms;
    return node->history.spare_since_ms > 0 &&
           pass->now_ms >= plus(node->history.spare_since_ms, wait_ms);
}

/* What was begun is finished first. */
static bool emptied_before(const struct pl_move_node *a, const struct pl_move_node *b)
{
    if ((a->history.emptying_ms > 0) != (b->history.emptying_ms > 0))
        return a->history.emptying_ms > 0;
    return a->fullness != b->fullness ? a->fullness < b->fullness : a->tenants < b->tenants;
}

int32_t pli_next_spare_node(const struct cluster *c, int64_t *scratch)
{
    struct pl_move_pass *pass = c->pass;
    if (!pass->empty_nodes)
        return PL_NONE;
    if (!pass->spares_known)
        find_spare_nodes(c, scratch);
    pass->spares_known = 1;
    if (pli_at_max_at_once(pass))
        return PL_NONE;
    int32_t best = PL_NONE;
    for (int32_t i = 0; i < pass->node_count; i++)
        if (is_due(pass, &c->nodes[i]) &&
            (best == PL_NONE || emptied_before(&c->nodes[i], &c->nodes[best])))
            best = i;
    return best != PL_NONE && has_time(pass) ? best : PL_NONE;
}

/* Reports what keeps the node in use. A lasting blocker comes before one that will pass. */
static struct pl_blocked first_blocked(const struct cluster *c, const struct pl_move_node *node)
{
    struct pl_blocked first = {PL_NONE, PL_CAUSE_EMPTY_NODE, PL_BLOCKER_NONE};
    for (int32_t i = node->first_pod; i < node->first_pod + node->pod_count; i++) {
        const struct pl_move_pod *pod = &c->pods[i];
        if (!must_leave(pod))
            continue;
        int32_t blocker = (int32_t)pli_blocker(c, pod);
        if (blocker == PL_BLOCKER_NONE && pod->mark == MARK_NO_ROOM)
            blocker = PL_BLOCKER_NO_ROOM;
        if (blocker != PL_BLOCKER_NONE && (first.pod == PL_NONE || blocker < first.blocker))
            first = (struct pl_blocked){i, PL_CAUSE_EMPTY_NODE, blocker};
    }
    return first;
}

int32_t pli_next_pod_to_empty(const struct cluster *c)
{
    struct pl_move_node *node = &c->nodes[c->pass->node];
    const struct pl_blocked blocked = first_blocked(c, node);
    if (blocked.pod == PL_NONE) {
        node->drained = 1;
        return largest_unplanned(c, node);
    }
    pli_unplan_moves(c, c->pass->node_first_move);
    node->drained = 0;
    node->history.spare_since_ms = 0; /* which gives other nodes their turn */
    /* A pod that fits nowhere was not meant to move: its node is needed. */
    if (blocked.blocker != PL_BLOCKER_NO_ROOM || node->history.emptying_ms > 0)
        pli_report_blocked(c->pass, blocked);
    return PL_NONE;
}

void pli_judge_emptying(const struct pl_move_pass *pass, struct pl_move_node *node)
{
    struct pl_node_history *history = &node->history;
    history->emptied =
        pass->empty_nodes && node->tenants == 0 && (history->emptied || history->emptying_ms > 0);
    if (history->emptying_ms <= 0)
        return;
    const bool done = node->tenants == 0 && !history->evicting;
    if (done || !pass->empty_nodes) {
        history->emptying_ms = history->setbacks = 0;
    } else if (pass->now_ms >= plus(history->emptying_ms, STALLED_MS)) {
        history->emptying_ms = 0;
        history->pause_until_ms = pli_back_off(&history->setbacks, pass->now_ms);
    }
}

int32_t pl_resume_move(struct pl_move_node *source, int32_t cause, int64_t moved_ms, int64_t now_ms)
{
    if (source == NULL)
        return PL_BAD_CALL;
    const int64_t age_ms = amount(now_ms) - amount(moved_ms);
    if (age_ms < 0 || age_ms >= REMEMBERED_MS)
        return PL_OK;
    source->history.relieving |= cause == PL_CAUSE_HOT_NODE;
    source->history.emptied |= cause == PL_CAUSE_EMPTY_NODE;
    if (cause == PL_CAUSE_EMPTY_NODE && age_ms < STALLED_MS)
        source->history.emptying_ms = most(source->history.emptying_ms, moved_ms);
    return PL_OK;
}
