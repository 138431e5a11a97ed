/*
 * Emptying a node that is not needed: all of its pods, or none.
 *
 * The nodes are tried one after another, the easiest first. One whose pods all find a node is
 * spare. Its moves stay in the plan once it has been spare for after_ms, and until then are taken
 * back. Each emptying takes one node out of use and brings none into it, so it cannot go on for
 * ever. It leaves every peak under the line, so it makes no node hot.
 */
#include "move.h"

enum {
    REMEMBERED_MS = 24 * 3600 * 1000,    /* how old a move a new leader heeds */
    STALLED_MS = 2 * PL_MOVE_TIMEOUT_MS, /* with no move, after which an emptying is given up */
    MAX_UNFINISHED = 3,      /* emptyings of one node that ran out of room, before it is paused */
    MAX_ATTEMPTS = 8,        /* at one node in one pass */
    MAX_WASTED_TRIALS = 2048 /* in one pass, after which each node has one attempt */
};

/* The first thing in the way of any of the node's pods. */
static struct pl_blocked first_blocked(const struct cluster *c, const struct pl_move_node *node)
{
    struct pl_blocked first = {PL_NONE, PL_CAUSE_EMPTY_NODE, PL_BLOCKER_NONE};
    for (int32_t i = node->first_pod; i < node->first_pod + node->pod_count; i++) {
        if (!must_leave(&c->pods[i]))
            continue;
        const int32_t blocker = (int32_t)pli_blocker(c, &c->pods[i], PL_CAUSE_EMPTY_NODE);
        if (blocker != PL_BLOCKER_NONE && (first.pod == PL_NONE || blocker < first.blocker))
            first = (struct pl_blocked){i, PL_CAUSE_EMPTY_NODE, blocker};
    }
    return first;
}

static enum pl_stay stay_of(const struct pl_move_pass *pass, const struct pl_move_node *node)
{
    if (node->facts & PL_NODE_KEPT)
        return PL_STAY_KEPT;
    if (node->tenants == 0)
        return PL_STAY_NONE;
    if (!(node->facts & PL_NODE_IN_SERVICE))
        return PL_STAY_OUT_OF_SERVICE;
    if (!is_fresh(pass, node) || (node->unmeasured && node->holder.pod == PL_NONE))
        return PL_STAY_UNMEASURED;
    if (node->tenants > PL_MAX_TENANTS)
        return PL_STAY_CROWDED;
    if (pass->now_ms < node->history.emptying_pause.until_ms)
        return PL_STAY_PAUSED;
    return node->holder.pod != PL_NONE ? PL_STAY_POD : PL_STAY_WAITING;
}

void pli_judge_emptying(const struct cluster *c, struct pl_move_node *node)
{
    const struct pl_move_pass *pass = c->pass;
    struct pl_node_history *history = &node->history;
    history->emptied =
        pass->empty_nodes && node->tenants == 0 && (history->emptied || history->emptying_ms > 0);
    if (history->emptying_ms > 0) {
        if ((node->tenants == 0 && !history->evicting) || !pass->empty_nodes)
            history->emptying_ms = history->emptying_pause.setbacks = history->unfinished = 0;
        else if (pass->now_ms >= plus(history->emptying_ms, STALLED_MS))
            pli_give_up_emptying(pass, node);
    }
    node->holder = first_blocked(c, node);
    node->pinned = node->holder.pod != PL_NONE && node->holder.blocker < PL_BLOCKER_ARRIVING;
    node->stay = (int32_t)stay_of(pass, node);
    if (node->stay < PL_STAY_POD)
        history->spare_since_ms = history->blocker = 0;
}

void pli_give_up_emptying(const struct pl_move_pass *pass, struct pl_move_node *node)
{
    node->history.emptying_ms = 0;
    pli_back_off(&node->history.emptying_pause, pass->now_ms);
}

/*
 * A node with a blocker is tried too, so as to say whether that is all that keeps it. But a trial
 * means nothing without the pods' figures, or while more pods are on their way to the node.
 */
static bool may_be_tried(const struct pl_move_node *node)
{
    return node->stay >= PL_STAY_POD && !node->visited && node->arrivals == 0 &&
           !(node->facts & PL_NODE_SKIPPED) && !node->unmeasured &&
           node->holder.blocker != PL_BLOCKER_ARRIVING;
}

/*
 * What was begun is finished first, and then come the nodes that were spare last time. Those that
 * could not be emptied take turns after all the others, so that they hold up none of them.
 */
static int64_t turn_of(const struct pl_move_node *node)
{
    const struct pl_node_history *history = &node->history;
    if (history->emptying_ms > 0)
        return -2;
    if (node->pinned || history->blocker != PL_BLOCKER_NONE)
        return most(history->looked_ms, 1);
    return history->spare_since_ms > 0 ? -1 : 0;
}

/* Either way one node is freed, so a few large pods move rather than dozens of small ones. */
static bool is_easier(const struct pl_move_pass *pass, const struct pl_move_node *a,
                      const struct pl_move_node *b)
{
    const int32_t more_effort = pli_effort(pass, a, a->tenants) - pli_effort(pass, b, b->tenants);
    if (more_effort != 0)
        return more_effort < 0;
    return a->load != b->load ? a->load < b->load : a->tenants < b->tenants;
}

static bool emptied_before(const struct pl_move_pass *pass, const struct pl_move_node *a,
                           const struct pl_move_node *b)
{
    return turn_of(a) != turn_of(b) ? turn_of(a) < turn_of(b) : is_easier(pass, a, b);
}

int32_t pli_next_spare_node(const struct cluster *c)
{
    struct pl_move_pass *pass = c->pass;
    if (!pass->empty_nodes || pli_at_max_at_once(pass))
        return PL_NONE;
    int32_t best = PL_NONE;
    for (int32_t i = 0; i < pass->node_count; i++)
        if (may_be_tried(&c->nodes[i]) &&
            (best == PL_NONE || emptied_before(pass, &c->nodes[i], &c->nodes[best])))
            best = i;
    return best != PL_NONE && has_time(pass) ? best : PL_NONE;
}

/*
 * Such as a node that was just added for one pod of a rollout. To move that pod into the hole that
 * the rollout left is one move, and to fill the new node from the one with the hole is many.
 */
static bool fills_easier_spare_node(const struct cluster *c, const struct pl_move_node *node)
{
    for (int32_t i = node->first_pod; i < node->first_pod + node->pod_count; i++) {
        if (c->pods[i].target == PL_NONE)
            continue;
        const struct pl_move_node *target = &c->nodes[c->pods[i].target];
        if (target->spare && target->stay == PL_STAY_WAITING && is_easier(c->pass, target, node))
            return true;
    }
    return false;
}

static bool is_due(const struct cluster *c, const struct pl_move_node *node)
{
    const struct pl_move_pass *pass = c->pass;
    const struct pl_node_history *history = &node->history;
    if (history->emptying_ms > 0)
        return true;
    /*
     * A node that is growing hot may need the room, and so may an easier spare one. Each will know
     * within one more period.
     */
    const bool yields = (pass->hot_nodes && pass->heating) || fills_easier_spare_node(c, node);
    const int64_t wait_ms = yields ? 2 * pass->after_ms : pass->after_ms;
    const int64_t since_ms = history->spare_since_ms > 0 ? history->spare_since_ms : pass->now_ms;
    return !pass->unfinished && pass->now_ms >= plus(since_ms, wait_ms);
}

/*
 * Peaks of CPU drift while the pods move, and an emptying that only just fitted would stop halfway,
 * with its moves made for nothing. So the more moves it takes, the more it must have to spare
 * before it begins.
 */
int32_t pli_cpu_margin(const struct pl_move_node *node)
{
    enum { BP_A_STEP = 200, MOST_STEPS = 5 };
    const int32_t steps = clamp32(node->tenants / PODS_IN_A_STEP, 0, MOST_STEPS);
    return node->history.emptying_ms > 0 ? 0 : steps * BP_A_STEP;
}

/*
 * The largest first, since the small ones fit into what is left. A pod that found no node in an
 * earlier attempt goes before them, in case they took the only node that it could use.
 */
static int32_t next_unplanned(const struct cluster *c, const struct pl_move_node *node)
{
    int32_t best = PL_NONE;
    int64_t best_key = 0;
    for (int32_t i = node->first_pod; i < node->first_pod + node->pod_count; i++) {
        const struct pl_move_pod *pod = &c->pods[i];
        if (!must_leave(pod) || pod->target != PL_NONE)
            continue;
        const int64_t peak[PL_MEASURED] = {pod->size.peak, pod->size.use[PL_CPU]};
        const int64_t key = pod->failures * (int64_t)INT32_MAX + pli_load(node, pod->request, peak);
        if (best == PL_NONE || key > best_key) {
            best = i;
            best_key = key;
        }
    }
    return best;
}

/*
 * A replacement counts at its request while it is young, so a node that is being emptied may have
 * to wait for room that it had in the plan. No other node may take that room meanwhile. If the room
 * does not come, the node is opened again, since its own room may let another node go.
 */
static void wait_to_finish(const struct cluster *c, struct pl_move_node *node)
{
    struct pl_node_history *history = &node->history;
    if (c->pass->now_ms < plus(history->emptying_ms, c->pass->after_ms)) {
        c->pass->unfinished = 1;
        return;
    }
    pli_report_blocked(c->pass, node->holder);
    if (node->spare)
        return;
    history->emptying_ms = 0;
    if (history->unfinished < MAX_UNFINISHED)
        history->unfinished++;
    else
        pli_give_up_emptying(c->pass, node);
}

/* failed is the pod that found no node, if any. */
static void finish_node(const struct cluster *c, struct pl_move_node *node, int32_t failed)
{
    struct pl_node_history *history = &node->history;
    const bool due = is_due(c, node);
    node->spare = failed == PL_NONE;
    node->holder = first_blocked(c, node);
    const bool blocked = node->holder.pod != PL_NONE;
    if (node->spare && due && !blocked) {
        node->drained = 1;
        node->stay = PL_STAY_NONE;
        history->blocker = PL_BLOCKER_NONE;
        return;
    }
    pli_unplan_node(c);
    if (!blocked && !node->spare)
        node->holder = (struct pl_blocked){failed, PL_CAUSE_EMPTY_NODE, PL_BLOCKER_NO_ROOM};
    node->stay = node->holder.pod != PL_NONE ? PL_STAY_POD : PL_STAY_WAITING;
    history->blocker = node->spare || blocked ? node->holder.blocker : PL_BLOCKER_NO_ROOM;
    if (!node->spare)
        history->spare_since_ms = 0;
    else if (history->spare_since_ms <= 0)
        history->spare_since_ms = most(c->pass->now_ms, 1);
    if (history->emptying_ms > 0)
        wait_to_finish(c, node);
    else if (node->spare && due) /* a pod that fits nowhere was not meant to move */
        pli_report_blocked(c->pass, node->holder);
}

/*
 * A running scheduler's pass ends long before it has wasted so many trials. A preview goes through
 * every node, and the fullest come last, for which another attempt is dearest and least likely to
 * help.
 */
static bool may_try_again(struct pl_move_pass *pass)
{
    return pass->move_count > pass->node_first_move &&
           pass->trials - pass->move_count < MAX_WASTED_TRIALS && ++pass->attempts < MAX_ATTEMPTS;
}

int32_t pli_next_pod_to_empty(const struct cluster *c)
{
    struct pl_move_pass *pass = c->pass;
    struct pl_move_node *node = &c->nodes[pass->node];
    int32_t pod = next_unplanned(c, node);
    if (pod != PL_NONE && c->pods[pod].mark == MARK_NO_ROOM && may_try_again(pass)) {
        pli_unplan_node(c);
        c->pods[pod].mark = MARK_NONE;
        c->pods[pod].failures = pass->attempts;
    }
    if (pod == PL_NONE || c->pods[pod].mark == MARK_NO_ROOM) {
        finish_node(c, node, pod);
        return PL_NONE;
    }
    pass->in_earnest = is_due(c, node) && first_blocked(c, node).pod == PL_NONE;
    return pod;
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
