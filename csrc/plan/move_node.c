/* When a node is over its line, when it is hot, and when that ends. */
#include "move.h"

enum { HOT_MARGIN_BP = 500, MAX_FULLNESS_BP = 4 * WHOLE_BP };

/* Of its fullest resource, in hundredths of a percent. */
int32_t pli_fullness(const struct pl_move_node *node, const int64_t load[PL_MEASURED])
{
    int64_t fullest = 0;
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        const int64_t size = node->allocatable[r];
        if (!counts_on(node, r) || size == 0)
            continue;
        const int64_t held = least(load[r], size * (MAX_FULLNESS_BP / WHOLE_BP));
        const bool small = held <= INT64_MAX / WHOLE_BP;
        fullest = most(fullest, small ? held * WHOLE_BP / size : held / (size / WHOLE_BP));
    }
    return (int32_t)fullest;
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
        const bool over = past_line(node, r, node->used[r], node->requested[r]);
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

void pli_judge_node(struct pl_move_pass *pass, struct pl_move_node *node)
{
    struct pl_node_history *history = &node->history;
    const bool evicting = node->facts & PL_NODE_EVICTING;
    if (evicting || history->evicting)
        history->evicting_ms = pass->now_ms;
    history->evicting = evicting;

    node->over = PL_NONE;
    if (!is_fresh(pass, node)) {
        history->hot_since_ms = history->spare_since_ms = 0;
        history->stuck = 0;
        return;
    }
    judge_heat(pass, node);
    remember_relief(node);
}
