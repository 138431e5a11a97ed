/*
 * Relieving a hot node: the fewest pods that bring it under its line, or none.
 *
 * Taking the largest pod until one alone is enough needs the fewest. The last is then the smallest
 * that is enough, which is the easiest to place.
 */
#include "move.h"

enum { MAX_REPORTED = 8 }; /* pods of one node */

/* Which pods a choice is among. Each kind includes those before it. */
enum among { THOSE_WITH_ROOM, THOSE_FREE_TO_MOVE, ALL_TENANTS };

/* How far a node would still be over its line. */
struct excess {
    int64_t amount[PL_MEASURED];
};

static void take_off(struct excess *excess, const struct pl_move_pod *pod)
{
    for (int32_t r = 0; r < PL_MEASURED; r++)
        excess->amount[r] = most(excess->amount[r] - pod->used[r], 0);
}

static int32_t resource_in_excess(const struct excess *excess)
{
    for (int32_t r = 0; r < PL_MEASURED; r++)
        if (excess->amount[r] > 0)
            return r;
    return PL_NONE;
}

/*
 * Goes by the smaller of used and projected. Used still has the pods that have left since the
 * figure, and projected has growth that may never come. Neither is a reason to evict.
 */
static struct excess excess_of(const struct cluster *c, const struct pl_move_node *node)
{
    struct excess excess = {0};
    for (int32_t r = 0; r < PL_MEASURED; r++)
        if (node->history.hot & 1 << r && node->ceiling_bp[r] > 0)
            excess.amount[r] = most(least(node->used[r], node->projected[r]) - line_of(node, r), 0);
    for (int32_t i = node->first_pod; i < node->first_pod + node->pod_count; i++)
        if (c->pods[i].facts & PL_POD_LEAVING || c->pods[i].target != PL_NONE)
            take_off(&excess, &c->pods[i]);
    return excess;
}

static bool is_among(const struct cluster *c, const struct pl_move_pod *pod, enum among among)
{
    if (!must_leave(pod) || pod->target != PL_NONE || pod->mark == MARK_CHOSEN)
        return false;
    if (among == ALL_TENANTS)
        return true;
    return pli_blocker(c, pod, PL_CAUSE_HOT_NODE) == PL_BLOCKER_NONE &&
           (among == THOSE_FREE_TO_MOVE || pod->mark != MARK_NO_ROOM);
}

static bool goes_before(const struct cluster *c, const struct pl_move_pod *a,
                        const struct pl_move_pod *b, int32_t r, int64_t excess)
{
    if (a->used[r] < excess || b->used[r] < excess)
        return a->used[r] > b->used[r];
    if (pli_must_queue(c, a) != pli_must_queue(c, b))
        return pli_must_queue(c, b);
    return a->priority != b->priority ? a->priority < b->priority : a->used[r] < b->used[r];
}

/* Returns PL_NONE if the node needs no more, or if all the pods together would not be enough. */
static int32_t choose(const struct cluster *c, const struct pl_move_node *node,
                      const struct excess *excess, enum among among)
{
    const int32_t r = resource_in_excess(excess);
    if (r == PL_NONE)
        return PL_NONE;
    struct excess left = *excess;
    int32_t best = PL_NONE;
    for (int32_t i = node->first_pod; i < node->first_pod + node->pod_count; i++) {
        const struct pl_move_pod *pod = &c->pods[i];
        if (!is_among(c, pod, among))
            continue;
        take_off(&left, pod);
        if (best == PL_NONE || goes_before(c, pod, &c->pods[best], r, excess->amount[r]))
            best = i;
    }
    return resource_in_excess(&left) == PL_NONE ? best : PL_NONE;
}

/* Reports the pods that would have moved, if the pods of that kind would have been enough. */
static bool report(const struct cluster *c, const struct pl_move_node *node, enum among among)
{
    struct excess excess = excess_of(c, node);
    int32_t reported = 0;
    for (int32_t i = choose(c, node, &excess, among); i != PL_NONE && reported < MAX_REPORTED;
         i = choose(c, node, &excess, among)) {
        struct pl_move_pod *pod = &c->pods[i];
        const bool lacks_room = among == THOSE_FREE_TO_MOVE && pod->mark == MARK_NO_ROOM;
        const enum pl_blocker blocker =
            lacks_room ? PL_BLOCKER_NO_ROOM : pli_blocker(c, pod, PL_CAUSE_HOT_NODE);
        if (blocker != PL_BLOCKER_NONE) {
            pli_report_blocked(c->pass,
                               (struct pl_blocked){i, PL_CAUSE_HOT_NODE, (int32_t)blocker});
            reported++;
        }
        pod->mark = MARK_CHOSEN;
        take_off(&excess, pod);
    }
    return reported > 0;
}

int32_t pli_next_pod_to_relieve(const struct cluster *c)
{
    struct pl_move_node *node = &c->nodes[c->pass->node];
    const struct excess excess = excess_of(c, node);
    const int32_t pod = choose(c, node, &excess, THOSE_WITH_ROOM);
    if (pod != PL_NONE)
        return pod;
    node->history.stuck = resource_in_excess(&excess) != PL_NONE;
    if (node->history.stuck) {
        pli_unplan_node(c);
        if (!report(c, node, THOSE_FREE_TO_MOVE))
            (void)report(c, node, ALL_TENANTS);
    }
    return PL_NONE;
}

/* The hottest first. Nodes that could not be helped take turns, so that they hold up no other. */
static bool more_urgent(const struct pl_move_node *a, const struct pl_move_node *b)
{
    const int64_t turn_a = a->history.stuck ? a->history.looked_ms : 0;
    const int64_t turn_b = b->history.stuck ? b->history.looked_ms : 0;
    return turn_a != turn_b ? turn_a < turn_b : a->fullness > b->fullness;
}

int32_t pli_next_hot_node(const struct cluster *c)
{
    struct pl_move_pass *pass = c->pass;
    if (!pass->hot_nodes || pli_at_max_at_once(pass))
        return PL_NONE;
    int32_t best = PL_NONE;
    for (int32_t i = 0; i < pass->node_count; i++) {
        const struct pl_move_node *node = &c->nodes[i];
        /* A figure from before an evicted pod was gone would call for a second one. */
        const bool current = is_fresh(pass, node) && node->sampled_ms > node->history.evicting_ms;
        const bool paused = pass->now_ms < node->history.relief_pause.until_ms;
        if (node->history.hot && current && !paused && !node->visited &&
            (best == PL_NONE || more_urgent(node, &c->nodes[best])))
            best = i;
    }
    return best != PL_NONE && has_time(pass) ? best : PL_NONE;
}
