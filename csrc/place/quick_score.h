/*
 * The score of capacity_ratio.c by look-up, for the one loop that scores every node.
 *
 * A node's points are the sum of its weighted scores. Above them, from LEFT_OUT_SHIFT, is the
 * weight of the resources that its mean leaves out. So one addition for each resource keeps both.
 */
#ifndef PLIMSOLL_QUICK_SCORE_H
#define PLIMSOLL_QUICK_SCORE_H

#include "capacity_ratio.h"

enum { LEFT_OUT_SHIFT = 20, RECIPROCAL_BITS = 40 };

_Static_assert((PL_MAX_SCORED * MAX_RESOURCE_WEIGHT) * MAX_SCORE < 1 << LEFT_OUT_SHIFT,
               "the scores must not carry into the weights");

struct quick_resource {
    struct scored_resource of;
    int32_t points[READING_FULL + 1];
};

struct scorer {
    int32_t weight;      /* of all the resources */
    uint64_t reciprocal; /* of twice that, rounded up: a division would cost more than the rest */
    int32_t resource_count;
    struct quick_resource resources[PL_MAX_SCORED];
};

static inline void set_points(const struct pl_settings *settings, int32_t weight, int32_t *points)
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

static inline void set_scorer(const struct scoring *scoring, struct scorer *scorer)
{
    struct scored_resource resources[PL_MAX_SCORED];
    scorer->resource_count = pli_scored_resources(scoring, resources);
    scorer->weight = 0;
    for (int32_t i = 0; i < scorer->resource_count; i++) {
        scorer->resources[i].of = resources[i];
        set_points(scoring->settings, resources[i].weight, scorer->resources[i].points);
        scorer->weight += resources[i].weight;
    }
    scorer->reciprocal =
        (UINT64_C(1) << RECIPROCAL_BITS) / (uint64_t)most(INT64_C(2) * scorer->weight, 1) + 1;
}

static inline int32_t points_at(const struct quick_resource *resources, int32_t count,
                                ptrdiff_t slot)
{
    int32_t points = 0;
    for (const struct quick_resource *r = resources; r < resources + count; r++) {
        const struct fill fill = {r->of.load[slot], r->of.reciprocal[slot]};
        const uint64_t read = reading(fill, &r->of.addition);
        points += RARELY(read > READING_FULL) ? r->points[READING_FULL] : r->points[read];
    }
    return points;
}

static inline int32_t score_of(const struct scorer *scorer, int32_t points)
{
    const int32_t weight = scorer->weight - (points >> LEFT_OUT_SHIFT);
    const int32_t sum = points & ((1 << LEFT_OUT_SHIFT) - 1);
    if (RARELY(weight != scorer->weight))
        return weight > 0 ? (2 * sum + weight) / (2 * weight) : 0;
    return (int32_t)((uint64_t)(2 * sum + weight) * scorer->reciprocal >> RECIPROCAL_BITS);
}

#endif
