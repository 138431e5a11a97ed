/* When a node is over its line, when it is hot, and when that ends. */
#include "move.h"

enum { HOT_MARGIN_BP = 500, MAX_FULLNESS_BP = 4 * WHOLE_BP };

static int32_t share_bp(const struct pl_move_node *node, int32_t r, int64_t load)
{
    return node->allocatable[r] > 0 ? basis_points(load, node->allocatable[r], MAX_FULLNESS_BP) : 0;
}

int32_t pli_load(const struct pl_move_node *node, const int64_t requested[PL_MEASURED],
                 const int64_t peak[PL_MEASURED])
{
    int32_t load = 0;
    for (int32_t r = 0; r < PL_MEASURED; r++)
        load += share_bp(node, r, most(requested[r], peak[r]));
    return load;
}

int32_t pli_effort(const struct pl_move_pass *pass, const struct pl_move_node *node, int32_t pods)
{
    const int64_t on_the_largest =
        least(pods, PL_MAX_TENANTS) * pass->largest / most(node->allocatable[PL_MEMORY], 1);
    return (int32_t)least(on_the_largest / PODS_IN_A_STEP, MOST_EFFORT);
}

/* By what it uses of memory, or of CPU where that has a line and is fuller. */
static int32_t fullness_of(const struct pl_move_node *node)
{
    const int32_t cpu =
        node->ceiling_bp[PL_CPU] > 0 ? share_bp(node, PL_CPU, node->used[PL_CPU]) : 0;
    return (int32_t)most(share_bp(node, PL_MEMORY, node->used[PL_MEMORY]), cpu);
}

static bool is_over(const struct pl_move_node *node, int32_t r)
{
    const int64_t size = node->allocatable[r];
    return node->used[r] >
           most_allowed(line_of(node, r), size, within_requests(node->requested[r], size));
}

/* Five points over a line of 95 would be full, and the kubelet would always be there first. */
static int64_t hot_mark(const struct pl_move_node *node, int32_t r)
{
    const int32_t line = node->ceiling_bp[r];
    return share_of(node->allocatable[r],
                    line + (int32_t)least(HOT_MARGIN_BP, (WHOLE_BP - line) / 2));
}

/* Each field has a bit for each resource. */
struct heat {
    int32_t above_line; /* whatever its requests */
    int32_t over;       /* by the line's rule, which allows for its requests */
    int32_t above_mark;
};

static struct heat heat_of(const struct pl_move_node *node)
{
    struct heat heat = {0};
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        if (node->ceiling_bp[r] == 0 || node->allocatable[r] == 0)
            continue;
        const bool over = is_over(node, r);
        heat.above_line |= (node->used[r] > line_of(node, r)) << r;
        heat.over |= over << r;
        heat.above_mark |= (over && node->used[r] > hot_mark(node, r)) << r;
    }
    return heat;
}

static void judge_heat(struct pl_move_pass *pass, struct pl_move_node *node)
{
    struct pl_node_history *history = &node->history;
    const struct heat heat = heat_of(node);
    if (!heat.above_mark)
        history->hot_since_ms = 0;
    else if (history->hot_since_ms <= 0 || history->hot_since_ms > node->sampled_ms)
        history->hot_since_ms = node->sampled_ms;

    /* A relief that has begun goes on to the line, even if the pods that are left are within their
     * requests. */
    history->hot &= history->relieving ? heat.above_line : heat.over;
    /* By the times of the figures, so that one reading is never taken for a trend. */
    if (node->sampled_ms - history->hot_since_ms >= pass->after_ms)
        history->hot |= heat.above_mark;
    history->stuck = history->stuck && history->hot;

    if (heat.over)
        node->over = heat.over & 1 << PL_MEMORY ? PL_MEMORY : PL_CPU;
    pass->over_count += heat.over != 0;
    pass->hot_count += history->hot != 0;
    pass->heating += heat.above_mark && !history->hot;
}

/* Emptying may not refill a node that was relieved, until its use has really fallen. */
static void remember_relief(struct pl_move_node *node)
{
    struct pl_node_history *history = &node->history;
    if (history->relieving && !history->hot) {
        history->relieving = 0;
        history->relieved_bp = (int32_t)most(node->fullness, 1);
    } else if (node->fullness + HOT_MARGIN_BP <= history->relieved_bp) {
        history->relieved_bp = 0;
    }
}

/*
 * If little of what left has gone from the figure, something else grows to fill the node, such as a
 * cache. To go on would move every pod off it, one by one.
 */
static void judge_relief(const struct pl_move_pass *pass, struct pl_move_node *node)
{
    struct pl_node_history *history = &node->history;
    const struct pl_departures relief = history->relief;
    if (relief.began_ms <= 0 || history->evicting || node->sampled_ms <= history->evicting_ms)
        return;
    history->relief = (struct pl_departures){0};
    for (int32_t r = 0; r < PL_MEASURED; r++)
        if (history->hot & 1 << r &&
            node->used[r] > amount(relief.used[r]) - amount(relief.moved[r]) / 4)
            node->no_gain_since_ms = relief.began_ms;
    if (node->no_gain_since_ms == 0)
        history->relief_pause.setbacks = 0;
    else if (pass->now_ms >= history->relief_pause.until_ms)
        pli_back_off(&history->relief_pause, pass->now_ms);
}

void pli_note_departure(const struct pl_move_pass *pass, struct pl_move_node *node,
                        const struct pl_move_pod *pod, int32_t cause)
{
    struct pl_node_history *history = &node->history;
    history->evicting = 1;
    if (cause == PL_CAUSE_EMPTY_NODE)
        history->emptying_ms = most(pass->now_ms, 1);
    if (cause != PL_CAUSE_HOT_NODE)
        return;
    history->relieving = 1;
    history->relief.began_ms = most(pass->now_ms, 1);
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        history->relief.used[r] = node->used[r];
        history->relief.moved[r] = plus(history->relief.moved[r], pod->used[r]);
    }
}

void pli_judge_node(struct pl_move_pass *pass, struct pl_move_node *node)
{
    struct pl_node_history *history = &node->history;
    const bool evicting = node->facts & PL_NODE_EVICTING;
    if (evicting || history->evicting)
        history->evicting_ms = pass->now_ms;
    history->evicting = evicting;

    node->fullness = fullness_of(node);
    node->load = pli_load(node, node->requested, node->peak);
    node->over = PL_NONE;
    node->no_gain_since_ms = 0;
    if (!is_fresh(pass, node)) {
        history->hot_since_ms = history->spare_since_ms = 0;
        history->stuck = 0;
        return;
    }
    judge_heat(pass, node);
    judge_relief(pass, node);
    remember_relief(node);
}
