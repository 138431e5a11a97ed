/*
 * The score: for each resource, the shape's value at how full the node would be with the pod.
 * The node's score is the weighted mean of those.
 */
#include "capacity_ratio.h"

int32_t pli_scored_resources(const struct scoring *scoring,
                             struct scored_resource resources[PL_MAX_SCORED])
{
    const struct pl_settings *settings = scoring->settings;
    const struct pl_plan *plan = scoring->plan;
    int32_t count = 0;
    for (int32_t i = 0; i < clamp32(settings->scored_count, 0, PL_MAX_SCORED); i++) {
        const int32_t r = settings->scored[i].resource;
        const int64_t request = amount(plan->demand.scored_request[i]);
        if (r == PL_EXTENDED && request == 0)
            continue;
        resources[count++] = (struct scored_resource){
            .load = table_column(scoring->table, plan->slots, TABLE_LOAD + i),
            .reciprocal = table_column(scoring->table, plan->slots, TABLE_RECIPROCAL + i),
            .addition = addition_of(by_usage(settings, r) ? scoring->size[r] : request, request),
            .weight = clamp32(settings->scored[i].weight, 0, MAX_RESOURCE_WEIGHT),
        };
    }
    return count;
}

static int32_t score_node(const struct pl_settings *settings,
                          const struct scored_resource *resources, int32_t count, int32_t slot)
{
    int32_t sum = 0;
    int32_t weight = 0;
    for (const struct scored_resource *r = resources; r < resources + count; r++) {
        const struct fill fill = {r->load[slot], r->reciprocal[slot]};
        if (reading(fill, &r->addition) < READING_EMPTY) /* the node has none of it */
            continue;
        const int32_t score =
            clamp32(settings->curve[percent_full(fill, &r->addition)], 0, MAX_SCORE);
        /*
         * Upstream leaves a resource that scores 0 out of the mean, so a full node can come first.
         * That is kept on requests, to agree with it, and not on usage.
         */
        if (score == 0 && settings->by_requests)
            continue;
        sum += r->weight * score;
        weight += r->weight;
    }
    return weight > 0 ? (2 * sum + weight) / (2 * weight) : 0; /* to the nearest, as upstream */
}

static void score_list(const struct scoring *scoring, int32_t *columns, int32_t count)
{
    const int32_t *order = pod_column(scoring->plan, columns, PL_COLUMN_ORDER);
    int32_t *value = pod_column(scoring->plan, columns, PL_COLUMN_VALUE);
    struct scored_resource resources[PL_MAX_SCORED];
    const int32_t resource_count = pli_scored_resources(scoring, resources);
    for (int32_t n = 0; n < count; n++)
        value[n] = score_node(scoring->settings, resources, resource_count, order[n]);
}

/* Classes meet here only where the nodes could not be narrowed, as with a filtering extender. */
static void favour_best_class(const struct pl_plan *plan, int32_t *columns, int32_t count)
{
    const int32_t *order = pod_column(plan, columns, PL_COLUMN_ORDER);
    int32_t *value = pod_column(plan, columns, PL_COLUMN_VALUE);
    int32_t best = 0;
    bool mixed = false;
    for (int32_t n = 1; n < count; n++) {
        const int32_t sign = compare_classes(plan, columns, order[n], order[best]);
        mixed |= sign != 0;
        best = sign < 0 ? n : best;
    }
    for (int32_t n = 0; mixed && n < count; n++) {
        const bool in_best = compare_classes(plan, columns, order[n], order[best]) == 0;
        value[n] = in_best ? (MAX_SCORE + value[n]) / 2 : 0;
    }
}

int32_t pli_score(const struct scoring *scoring, int32_t *columns, int32_t count)
{
    const struct pl_plan *plan = scoring->plan;
    if (columns == NULL || count < 0 || count > plan->slots)
        return PL_BAD_CALL;
    const int32_t *order = pod_column(plan, columns, PL_COLUMN_ORDER);
    for (int32_t n = 0; n < count; n++)
        if (order[n] < 0 || order[n] >= plan->slots)
            return PL_BAD_CALL;
    score_list(scoring, columns, count);
    favour_best_class(plan, columns, count);
    return PL_OK;
}
