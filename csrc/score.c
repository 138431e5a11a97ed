#include "score.h"

enum { MAX_WEIGHT = 100 };

_Static_assert((PL_MAX_SCORED * MAX_WEIGHT) * MAX_SCORE < 1 << LEFT_OUT_SHIFT,
               "the scores must not carry into the weights");

/*
 * Upstream leaves a resource that scores 0 out of the mean, so a full node can come first.
 * That is kept on requests, to agree with it, and not on usage.
 */
static void set_points(const struct pl_settings *settings, int32_t weight, int32_t *points)
{
    const int32_t left_out = weight << LEFT_OUT_SHIFT;
    const int32_t for_zero = settings->by_requests ? left_out : 0;
    for (int32_t read = READING_ABSENT; read < READING_EMPTY; read++)
        points[read] = left_out;
    for (int32_t percent = 0; percent <= 100; percent++) {
        const int32_t score = clamp32(settings->curve[percent], 0, MAX_SCORE);
        points[READING_EMPTY + percent] = score > 0 ? weight * score : for_zero;
    }
}

void pli_set_scorer(const struct pl_settings *settings, const int64_t *board,
                    const struct pl_plan *plan, struct scorer *scorer)
{
    scorer->weight = scorer->dial_count = 0;
    for (int32_t i = 0; i < clamp32(settings->scored_count, 0, PL_MAX_SCORED); i++) {
        const int32_t resource = settings->scored[i].resource;
        const int32_t weight = clamp32(settings->scored[i].weight, 0, MAX_WEIGHT);
        const int64_t request = amount(plan->demand.scored_request[i]);
        if (resource == PL_EXTENDED && request == 0)
            continue;
        struct dial *dial = &scorer->dials[scorer->dial_count++];
        dial->load = board_column(board, plan->slots, BOARD_LOAD + i);
        dial->reciprocal = board_column(board, plan->slots, BOARD_RECIPROCAL + i);
        dial->addition = addition_of(
            by_usage(settings, resource) ? plan->demand.estimate[resource] : request, request);
        set_points(settings, weight, dial->points);
        scorer->weight += weight;
    }
}

void pli_score_list(const struct pl_settings *settings, const int64_t *board,
                    const struct pl_plan *plan, int32_t *sheet, int32_t count)
{
    const int32_t *order = sheet_column(plan, sheet, PL_COLUMN_ORDER);
    int32_t *value = sheet_column(plan, sheet, PL_COLUMN_VALUE);
    struct scorer scorer;
    pli_set_scorer(settings, board, plan, &scorer);
    for (int32_t n = 0; n < count; n++)
        value[n] = score_of(&scorer, points_at(scorer.dials, scorer.dial_count, order[n]));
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
