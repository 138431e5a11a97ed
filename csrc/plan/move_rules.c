/* What a move does to a pod's own rules, read from the classes by which it would be placed. */
#include "common/apart.h"
#include "move.h"
#include "place/pod_columns.h"

/* The criteria that a pod's author asked for. The others only steer between equal nodes. */
static bool is_promised(int32_t rule)
{
    return rule == PL_RULE_SPLIT || rule == PL_RULE_PREFERENCES || rule == PL_RULE_TAINTS ||
           rule == PL_RULE_SPREAD;
}

struct classes {
    const struct pl_plan *plan;
    const int32_t *columns;
    const int32_t *slots;
    const int32_t *kinds;
};

/* Negative if slot a is better under one criterion, and positive if it is worse. */
static int32_t compare_in(const struct classes *classes, int32_t c, int32_t a, int32_t b)
{
    const int32_t *column = criterion(classes->plan, classes->columns, c);
    return (column[a] > column[b]) - (column[a] < column[b]);
}

static int32_t compare_promised(const struct classes *classes, int32_t a, int32_t b)
{
    for (int32_t c = 0; c < classes->plan->criterion_count; c++)
        if (is_promised(classes->plan->criteria[c].rule) && compare_in(classes, c, a, b) != 0)
            return compare_in(classes, c, a, b);
    return 0;
}

/* The split has its own account of what is owed, and a soft taint is no reason to evict. */
static enum pl_cause restored(const struct classes *classes, int32_t source, int32_t target)
{
    for (int32_t c = 0; c < classes->plan->criterion_count; c++) {
        const int32_t rule = classes->plan->criteria[c].rule;
        const int32_t change = is_promised(rule) ? compare_in(classes, c, target, source) : 0;
        if (change > 0)
            break;
        if (change < 0 && rule == PL_RULE_PREFERENCES)
            return PL_CAUSE_PREFERENCE;
        if (change < 0 && rule == PL_RULE_SPREAD)
            return PL_CAUSE_SPREAD;
    }
    return PL_CAUSE_UNKNOWN;
}

static bool worsens_any(const struct classes *classes, int32_t source, int32_t target)
{
    for (int32_t c = 0; c < classes->plan->criterion_count; c++)
        if (is_promised(classes->plan->criteria[c].rule) &&
            compare_in(classes, c, target, source) > 0)
            return true;
    return false;
}

static int32_t closeness_at(const struct classes *classes, int32_t slot)
{
    const int32_t *zones = classes->columns + column_at(PL_COLUMN_ZONE_LABEL, classes->plan->slots);
    return closeness(&classes->plan->gathering, slot, zones[slot]);
}

/* Only the pod's own rules or the line justify gathering a workload. Emptying a node does not. */
static bool allows(const struct classes *classes, const struct pl_move_rules *rules, int32_t target)
{
    if (target == rules->source)
        return false;
    if (rules->cause == PL_CAUSE_SPLIT)
        return true;
    if (rules->cause == PL_CAUSE_PREFERENCE || rules->cause == PL_CAUSE_SPREAD)
        return restored(classes, rules->source, target) != PL_CAUSE_UNKNOWN;
    if (rules->cause == PL_CAUSE_EMPTY_NODE &&
        closeness_at(classes, target) > closeness_at(classes, rules->source))
        return false;
    return !worsens_any(classes, rules->source, target);
}

static bool valid_list(const struct pl_plan *plan, const int32_t *slots, int32_t count,
                       const int64_t *order)
{
    if (!valid_plan(plan) || !valid_index(count, 1 << INDEX_BITS) ||
        (count > 0 && (slots == NULL || order == NULL)))
        return false;
    for (int32_t i = 0; i < count; i++)
        if (!valid_index(slots[i], plan->slots))
            return false;
    return true;
}

static bool within_reach(const uint8_t *verdicts, int32_t slot)
{
    return !(verdicts[slot] & (PL_EMPTY | PL_RULED_OUT));
}

static bool better_class(const void *context, int32_t a, int32_t b)
{
    const struct classes *classes = context;
    const int32_t by_rules = compare_promised(classes, classes->slots[a], classes->slots[b]);
    const int32_t by_apart =
        closeness_at(classes, classes->slots[a]) - closeness_at(classes, classes->slots[b]);
    if (by_rules != 0)
        return by_rules < 0;
    return by_apart != 0 ? by_apart < 0 : a < b;
}

int32_t pl_allowed_moves(const struct pl_plan *plan, const int32_t *columns,
                         const uint8_t *verdicts, struct pl_move_rules *rules, const int32_t *slots,
                         int32_t count, int64_t *order)
{
    if (!valid_list(plan, slots, count, order) || columns == NULL || verdicts == NULL ||
        rules == NULL || !valid_index(rules->source, plan->slots))
        return PL_BAD_CALL;
    const struct classes classes = {plan, columns, slots, NULL};
    rules->served = PL_CAUSE_UNKNOWN;
    for (int32_t slot = 0; slot < plan->slots && rules->served == PL_CAUSE_UNKNOWN; slot++)
        if (within_reach(verdicts, slot))
            rules->served = (int32_t)restored(&classes, rules->source, slot);
    int32_t kept = 0;
    for (int32_t i = 0; i < count; i++)
        if (within_reach(verdicts, slots[i]) && !(verdicts[slots[i]] & rules->barred) &&
            allows(&classes, rules, slots[i]))
            order[kept++] = i;
    pli_sort_indexes(order, kept, better_class, &classes);
    return kept;
}

int32_t pl_restored_rule(const struct pl_plan *plan, const int32_t *columns, int32_t source,
                         int32_t target)
{
    if (!valid_plan(plan) || columns == NULL || !valid_index(source, plan->slots) ||
        !valid_index(target, plan->slots))
        return PL_BAD_CALL;
    return (int32_t)restored(&(struct classes){plan, columns, NULL, NULL}, source, target);
}

/* The split is left out, since it ranks the pools for one more replica, and not for these. */
static int32_t compare_below_split(const struct classes *classes, int32_t a, int32_t b)
{
    for (int32_t c = 0; c < classes->plan->criterion_count; c++) {
        const int32_t rule = classes->plan->criteria[c].rule;
        if (is_promised(rule) && rule != PL_RULE_SPLIT && compare_in(classes, c, a, b) != 0)
            return compare_in(classes, c, a, b);
    }
    return 0;
}

static bool worse_placed(const void *context, int32_t a, int32_t b)
{
    const struct classes *classes = context;
    const int32_t by_rules = compare_below_split(classes, classes->slots[a], classes->slots[b]);
    if (by_rules != 0)
        return by_rules > 0;
    return classes->kinds[a] != classes->kinds[b] ? classes->kinds[a] < classes->kinds[b] : a < b;
}

int32_t pl_misplaced(const struct pl_plan *plan, const int32_t *columns, const uint8_t *verdicts,
                     const int32_t *slots, const int32_t *kinds, int32_t count, int64_t *order)
{
    if (!valid_list(plan, slots, count, order) || columns == NULL || verdicts == NULL ||
        (kinds == NULL && count > 0))
        return PL_BAD_CALL;
    const struct classes classes = {plan, columns, slots, kinds};
    int32_t best = PL_NONE;
    for (int32_t slot = 0; slot < plan->slots; slot++)
        if (within_reach(verdicts, slot) &&
            (best == PL_NONE || compare_below_split(&classes, slot, best) < 0))
            best = slot;
    int32_t outranked = 0;
    for (int32_t i = 0; i < count && best != PL_NONE; i++)
        if (compare_below_split(&classes, slots[i], best) > 0)
            order[outranked++] = i;
    pli_sort_indexes(order, outranked, worse_placed, &classes);

    int32_t kept = 0;
    for (int32_t i = 0; i < outranked && kept < PL_MAX_MOVERS; i++)
        if (kept == 0 || kinds[order[i]] != kinds[order[kept - 1]] ||
            compare_below_split(&classes, slots[order[i]], slots[order[kept - 1]]) != 0)
            order[kept++] = order[i];
    return kept;
}
