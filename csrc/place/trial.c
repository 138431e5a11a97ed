/*
 * What a move asks of a node, beyond what any new pod asks. A new pod has to go somewhere, but a
 * running one can stay where it is. So what only steers a placement, such as a peak or a soft rule,
 * here rules a node out.
 */
#include "trial.h"

#include "common/apart.h"
#include "common/line.h"
#include "usage/estimate.h"
#include "usage/figures.h"

enum { FALLBACK_RANK = PL_MAX_SLOTS + 1, MOST_BP = 100 * WHOLE_BP };

static bool restores_soft_rule(int32_t cause)
{
    return cause == PL_CAUSE_PREFERENCE || cause == PL_CAUSE_SPREAD;
}

/* The split has its own account of what is owed, and a soft taint is no reason to evict. */
static enum pl_cause restored_rule(const struct attempt *a, int32_t target)
{
    for (int32_t c = 0; c < a->plan->criterion_count; c++) {
        const int32_t rule = a->plan->criteria[c].rule;
        if (!is_promised(rule))
            continue;
        const int32_t change =
            compare_in(a->plan, a->columns, c, target, a->placement->trial.source);
        if (change > 0)
            break;
        if (change < 0 && rule == PL_RULE_PREFERENCES)
            return PL_CAUSE_PREFERENCE;
        if (change < 0 && rule == PL_RULE_SPREAD)
            return PL_CAUSE_SPREAD;
    }
    return PL_CAUSE_UNKNOWN;
}

static bool worsens_a_rule(const struct attempt *a, int32_t target)
{
    for (int32_t c = 0; c < a->plan->criterion_count; c++)
        if (is_promised(a->plan->criteria[c].rule) &&
            compare_in(a->plan, a->columns, c, target, a->placement->trial.source) > 0)
            return true;
    return false;
}

static int32_t closeness_at(const struct attempt *a, int32_t slot)
{
    const int32_t *zones = pod_column(a->plan, a->columns, PL_COLUMN_ZONE_LABEL);
    return closeness(&a->plan->gathering, slot, zones[slot]);
}

/* By the placement's own criterion, so that under Pack no empty node is opened for it. */
static bool restores_apart(const struct attempt *a, int32_t target)
{
    for (int32_t c = 0; c < a->plan->criterion_count; c++)
        if (a->plan->criteria[c].rule == PL_RULE_APART)
            return criterion(a->plan, a->columns, c)[target] <
                   closeness_at(a, a->placement->trial.source);
    return false;
}

enum pl_cause pli_cause_served(const struct attempt *a, int32_t target)
{
    const int32_t cause = a->placement->trial.cause;
    if (cause == PL_CAUSE_UNKNOWN || cause == PL_CAUSE_SPLIT)
        return (enum pl_cause)cause;
    if (restores_soft_rule(cause))
        return restored_rule(a, target);
    if (worsens_a_rule(a, target) || (cause == PL_CAUSE_APART && !restores_apart(a, target)))
        return PL_CAUSE_UNKNOWN;
    return (enum pl_cause)cause;
}

/* How much more memory a node may hold. With the line off, a move still may not overfill it. */
static int64_t room_under_line(const struct attempt *a, int32_t slot)
{
    const int64_t to_full = cell(&a->table, TABLE_TO_FULL + PL_MEMORY, slot);
    const int64_t to_line = least(cell(&a->table, TABLE_TO_LINE + PL_MEMORY, slot), to_full);
    const int64_t by_requests =
        cell(&a->table, TABLE_SLACK + PL_MEMORY, slot) + a->plan->demand.request[PL_MEMORY];
    return most_allowed(to_line, to_full, by_requests);
}

/* How full a node would be with its pods at their highest peaks, and so much more. */
static int32_t highest_bp(const struct table *table, int32_t slot, int64_t more)
{
    const int64_t size = cell(table, TABLE_ALLOCATABLE + PL_MEMORY, slot);
    const int64_t projected = size - cell(table, TABLE_TO_FULL + PL_MEMORY, slot);
    const int64_t highest = plus(projected, plus(cell(table, TABLE_TO_HIGHEST, slot), more));
    return basis_points(highest, most(size, 1), MOST_BP);
}

/* What is the same for every node of a trial. */
struct limits {
    int64_t highest;     /* the pod's highest peak */
    int32_t fallback_bp; /* a node whose peak is past its line will still do, if it is under this */
};

static struct limits limits_of(const struct attempt *a)
{
    const struct pl_placement *placement = a->placement;
    const int64_t highest = pli_highest_peak(&placement->pod.info, &placement->pod.history);
    const int32_t source_bp = highest_bp(&a->table, placement->trial.source, 0);
    return (struct limits){
        most(placement->sizes[PL_MEMORY].peak, highest),
        placement->trial.cause == PL_CAUSE_HOT_NODE ? (int32_t)least(source_bp, WHOLE_BP) : 0};
}

static bool peak_passes_line(const struct attempt *a, const struct limits *limits, int32_t slot)
{
    return limits->highest + cell(&a->table, TABLE_TO_HIGHEST, slot) > room_under_line(a, slot);
}

/* A node with no figure passes. The planner closes it to the moves that are made for load. */
static enum pl_obstacle lack_of_room(const struct attempt *a, const struct limits *limits,
                                     int32_t slot)
{
    const struct pl_placement *placement = a->placement;
    const int32_t cause = placement->trial.cause;
    const uint8_t verdict = a->verdicts[slot];
    if ((verdict & PL_FULL) && (placement->flags & PL_REQUESTS_FILTERED))
        return PL_LACKS_REQUESTS;
    if (verdict & PL_CURABLE)
        return verdict & PL_OVER_MEMORY ? PL_LACKS_MEMORY : PL_LACKS_CPU;
    if (cause == PL_CAUSE_UNKNOWN ||
        !pli_fresh(a->settings, cell(&a->table, TABLE_SAMPLED_MS, slot), a->plan->demand.now_ms))
        return PL_NO_OBSTACLE;
    if (placement->sizes[PL_MEMORY].estimate > room_under_line(a, slot))
        return PL_LACKS_MEMORY;
    if (cause == PL_CAUSE_SPLIT || restores_soft_rule(cause))
        return PL_NO_OBSTACLE;
    if (peak_passes_line(a, limits, slot) &&
        highest_bp(&a->table, slot, limits->highest) >= limits->fallback_bp)
        return PL_LACKS_MEMORY;
    const int64_t margin = share_of(cell(&a->table, TABLE_ALLOCATABLE + PL_CPU, slot),
                                    clamp32(placement->trial.cpu_margin_bp, 0, WHOLE_BP));
    const bool warm =
        placement->sizes[PL_CPU].peak + margin > cell(&a->table, TABLE_CPU_PEAK_TO_WARM, slot);
    return warm ? PL_LACKS_CPU : PL_NO_OBSTACLE;
}

static enum pl_obstacle obstacle_at(const struct attempt *a, const struct limits *limits,
                                    int32_t slot)
{
    const struct pl_trial *trial = &a->placement->trial;
    const enum pl_obstacle lack = lack_of_room(a, limits, slot);
    if (lack != PL_NO_OBSTACLE)
        return lack;
    if ((a->verdicts[slot] & a->placement->refusing) ||
        (trial->cause != PL_CAUSE_UNKNOWN && pli_cause_served(a, slot) == PL_CAUSE_UNKNOWN))
        return PL_WORSE_BY_RULES;
    const bool gathers = closeness_at(a, slot) > closeness_at(a, trial->source);
    return trial->cause == PL_CAUSE_EMPTY_NODE && gathers ? PL_LESS_APART : PL_NO_OBSTACLE;
}

void pli_narrow_trial(const struct attempt *a)
{
    struct pl_trial *trial = &a->placement->trial;
    const struct limits limits = limits_of(a);
    int32_t *ranks = pod_column(a->plan, a->columns, PL_COLUMN_RANK);
    trial->serves = PL_CAUSE_UNKNOWN;
    trial->obstacle = PL_OUT_OF_REACH;
    for (int32_t slot = 0; slot < a->plan->slots; slot++) {
        const bool in_reach =
            slot != trial->source && !(a->verdicts[slot] & (PL_EMPTY | PL_RULED_OUT));
        if (in_reach && trial->serves == PL_CAUSE_UNKNOWN)
            trial->serves = (int32_t)pli_cause_served(a, slot);
        const enum pl_obstacle obstacle =
            in_reach && ranks[slot] >= 0 ? obstacle_at(a, &limits, slot) : PL_OUT_OF_REACH;
        trial->obstacle = (int32_t)most(trial->obstacle, obstacle);
        if (obstacle != PL_NO_OBSTACLE)
            a->verdicts[slot] |= PL_RULED_OUT;
        else if (limits.fallback_bp > 0 && peak_passes_line(a, &limits, slot))
            ranks[slot] = FALLBACK_RANK;
    }
}
