/* The capacity-ratio score: the weighted mean, over the resources, of the shape at load / size. */
#include "score.h"

#include <string.h>

#include "amount.h"

/* A node's weighted scores and its weights add up in one word, the weights above this bit. */
enum { WEIGHT_SHIFT = 20, MAX_WEIGHT = 100, MEAN_SHIFT = 32 };

_Static_assert(PL_MAX_SCORED *MAX_WEIGHT *MAX_SCORE < 1 << WEIGHT_SHIFT,
               "the scores must not carry into the weights");

/* Exactly 100 * load / size, without dividing: the reciprocal falls short by at most 1. */
static inline uint64_t percent_of(uint64_t load, uint64_t size, uint64_t reciprocal)
{
    const uint64_t held = load < size ? load : size;
    const uint64_t percent = held * reciprocal >> RECIPROCAL_SHIFT;
    return percent + ((percent + 1) * size <= 100 * held);
}

/* Returns the weight that the resource adds where it counts. */
static int32_t add_resource(const struct pl_settings *settings, const int64_t *board,
                            const struct pl_plan *plan, int32_t index, int32_t *sheet,
                            int32_t count)
{
    const int32_t resource = settings->scored[index].resource;
    const int32_t weight = clamp32(settings->scored[index].weight, 0, MAX_WEIGHT);
    const int64_t request = amount(plan->demand.scored_request[index]);
    if (resource == PL_EXTENDED && request == 0)
        return 0;
    const bool measurable = resource == PL_MEMORY || resource == PL_CPU;
    const int64_t added[2] = {request, measurable ? amount(plan->demand.estimate[resource]) : 0};

    /*
     * Upstream leaves a resource that scores 0 out of the mean, so a full node can come first.
     * That is kept on requests, to agree with it, and not on usage.
     */
    int32_t points[256] = {0};
    for (int32_t percent = 0; percent <= 100; percent++) {
        const int32_t score = clamp32(settings->curve[percent], 0, MAX_SCORE);
        if (score > 0 || !settings->by_requests)
            points[percent] = weight * (score + (1 << WEIGHT_SHIFT));
    }

    const int64_t *load = board_column(board, plan->slots, BOARD_LOAD + index);
    const int64_t *size = board_column(board, plan->slots, BOARD_SIZE + index);
    const int64_t *reciprocal = board_column(board, plan->slots, BOARD_RECIPROCAL + index);
    const int32_t *order = sheet_column(plan, sheet, PL_COLUMN_ORDER);
    int32_t *sum = sheet_column(plan, sheet, PL_COLUMN_VALUE);
    for (int32_t n = 0; n < count; n++) {
        const int32_t i = order[n];
        if (size[i] == 0)
            continue;
        const uint64_t with_pod = ((uint64_t)load[i] >> 1) + (uint64_t)added[load[i] & 1];
        sum[n] += points[(uint8_t)percent_of(with_pod, (uint64_t)size[i], (uint64_t)reciprocal[i])];
    }
    return weight;
}

void pli_score_list(const struct pl_settings *settings, const int64_t *board,
                    const struct pl_plan *plan, int32_t *sheet, int32_t count)
{
    int32_t *value = sheet_column(plan, sheet, PL_COLUMN_VALUE);
    memset(value, 0, (size_t)count * sizeof *value);
    int32_t usual_weight = 0;
    for (int32_t index = 0; index < clamp32(settings->scored_count, 0, PL_MAX_SCORED); index++)
        usual_weight += add_resource(settings, board, plan, index, sheet, count);
    if (usual_weight == 0)
        return;

    /* Rounds to the nearest. Nearly every node has every resource, and so needs no division. */
    const uint64_t reciprocal = (UINT64_C(1) << MEAN_SHIFT) / (uint64_t)(2 * usual_weight) + 1;
    for (int32_t n = 0; n < count; n++) {
        const int32_t weight = value[n] >> WEIGHT_SHIFT;
        const int32_t doubled = 2 * (value[n] & ((1 << WEIGHT_SHIFT) - 1)) + weight;
        if (weight == usual_weight)
            value[n] = (int32_t)((uint64_t)doubled * reciprocal >> MEAN_SHIFT);
        else if (weight > 0)
            value[n] = doubled / (2 * weight);
    }
}

/* Classes meet here only where the nodes could not be narrowed, as with a filtering extender. */
static void favour_best_class(const struct pl_plan *plan, int32_t *sheet, int32_t count)
{
    const int32_t *order = sheet_column(plan, sheet, PL_COLUMN_ORDER);
    int32_t *value = sheet_column(plan, sheet, PL_COLUMN_VALUE);
    int32_t best = 0;
    bool mixed = false;
    for (int32_t n = 1; n < count; n++) {
        const int32_t sign = compare_classes(plan, sheet, order[n], order[best]);
        mixed |= sign != 0;
        best = sign < 0 ? n : best;
    }
    for (int32_t n = 0; mixed && n < count; n++) {
        const bool in_best = compare_classes(plan, sheet, order[n], order[best]) == 0;
        value[n] = in_best ? (MAX_SCORE + value[n]) / 2 : 0;
    }
}

int32_t pl_score(const struct pl_settings *settings, const int64_t *board,
                 const struct pl_plan *plan, int32_t *sheet, int32_t count)
{
    if (settings == NULL || board == NULL || !valid_plan(plan) || sheet == NULL || count < 0 ||
        count > plan->slots)
        return PL_BAD_CALL;
    const int32_t *order = sheet_column(plan, sheet, PL_COLUMN_ORDER);
    for (int32_t n = 0; n < count; n++)
        if (order[n] < 0 || order[n] >= plan->slots)
            return PL_BAD_CALL;
    pli_score_list(settings, board, plan, sheet, count);
    favour_best_class(plan, sheet, count);
    return PL_OK;
}
