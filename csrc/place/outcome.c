/* After the choice: what a node lost by, and whether the pod got what it asked for. */
#include "pod_columns.h"

static bool valid_slot(const struct pl_plan *plan, int32_t slot)
{
    return slot >= 0 && slot < plan->slots;
}

int32_t pl_outranked(const struct pl_plan *plan, const int32_t *columns, int32_t slot,
                     int32_t rival)
{
    if (!valid_plan(plan) || columns == NULL || !valid_slot(plan, slot) || !valid_slot(plan, rival))
        return PL_BAD_CALL;
    if (compare_classes(plan, columns, slot, rival) <= 0)
        return plan->criterion_count;
    return first_difference(plan, columns, slot, rival);
}

static int32_t index_of(const struct pl_plan *plan, enum pl_rule rule)
{
    int32_t c = 0;
    while (c < plan->criterion_count && plan->criteria[c].rule != (int32_t)rule)
        c++;
    return c;
}

static bool has_rule(const struct pl_plan *plan, enum pl_rule rule)
{
    return index_of(plan, rule) < plan->criterion_count;
}

static int32_t list_first_pool(const struct pl_plan *plan, const uint8_t *verdicts,
                               int32_t *columns)
{
    const int32_t *pools = pod_column(plan, columns, PL_COLUMN_POOL);
    int32_t *order = pod_column(plan, columns, PL_COLUMN_ORDER);
    int32_t count = 0;
    for (int32_t i = 0; i < plan->slots; i++)
        if (pools[i] == plan->choice.first && !(verdicts[i] & PL_EMPTY))
            order[count++] = i;
    return count;
}

/* A node that the pod's own split, spread or wait ruled out is no missed preference. */
static int32_t list_most_preferred(const struct pl_plan *plan, const uint8_t *verdicts,
                                   int32_t *columns, int32_t chosen)
{
    const int32_t slots = plan->slots;
    const int32_t preferences = index_of(plan, PL_RULE_PREFERENCES);
    const int32_t *penalty = criterion(plan, columns, preferences);
    const int32_t barred = PL_EMPTY | PL_AT_SPLIT_MAX | (PL_NOT_FIRST_CHOICE & ~verdicts[chosen]);
    int32_t *restrict better = pod_column(plan, columns, COLUMN_SCRATCH);
    int32_t best = penalty[chosen];
    for (int32_t i = 0; i < slots; i++) /* vectorised */
        better[i] = (penalty[i] < best) & !(verdicts[i] & barred);
    for (int32_t c = 0; c < preferences; c++) {
        const int32_t *earlier = criterion(plan, columns, c);
        const int32_t own = earlier[chosen];
        for (int32_t i = 0; i < slots; i++) /* vectorised */
            better[i] &= earlier[i] == own;
    }
    int32_t *order = pod_column(plan, columns, PL_COLUMN_ORDER);
    int32_t count = 0;
    for (int32_t i = 0; i < slots; i++) {
        if (!better[i] || penalty[i] > best)
            continue;
        if (penalty[i] < best)
            count = 0;
        best = penalty[i];
        order[count++] = i;
    }
    return count;
}

int32_t pl_missed(const struct pl_plan *plan, const uint8_t *verdicts, int32_t *columns,
                  int32_t chosen, struct pl_miss *miss)
{
    if (!valid_plan(plan) || verdicts == NULL || columns == NULL || miss == NULL ||
        !valid_slot(plan, chosen))
        return PL_BAD_CALL;
    *miss = (struct pl_miss){PL_RULE_NONE, 0};
    if (has_rule(plan, PL_RULE_SPLIT) && plan->choice.first != PL_NO_POOL &&
        pod_column(plan, columns, PL_COLUMN_POOL)[chosen] != plan->choice.first) {
        *miss = (struct pl_miss){PL_RULE_SPLIT, list_first_pool(plan, verdicts, columns)};
    } else if (has_rule(plan, PL_RULE_PREFERENCES)) {
        miss->count = list_most_preferred(plan, verdicts, columns, chosen);
        miss->rule = miss->count > 0 ? PL_RULE_PREFERENCES : PL_RULE_NONE;
    }
    return PL_OK;
}
