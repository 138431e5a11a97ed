/* The capacity-ratio score: the weighted mean, over the resources, of the shape at load / size. */
#ifndef PLIMSOLL_SCORE_H
#define PLIMSOLL_SCORE_H

#include "gauge.h"
#include "sheet.h"

/*
 * A node's points are the sum of its weighted scores. Above them, from this bit, is the weight of
 * the resources that its mean leaves out.
 */
enum { MAX_SCORE = 100, LEFT_OUT_SHIFT = 20 };

/* What one resource of a node is worth to one pod. */
struct dial {
    const int64_t *load, *reciprocal;
    struct addition addition;
    int32_t points[READING_FULL + 1];
};

struct scorer {
    int32_t weight; /* of all the dials */
    int32_t dial_count;
    struct dial dials[PL_MAX_SCORED];
};

void pli_set_scorer(const struct pl_settings *settings, const int64_t *board,
                    const struct pl_plan *plan, struct scorer *scorer);

/* Scores the first count slots of PL_COLUMN_ORDER into PL_COLUMN_VALUE. */
void pli_score_list(const struct pl_settings *settings, const int64_t *board,
                    const struct pl_plan *plan, int32_t *sheet, int32_t count);

static inline int32_t points_at(const struct dial *dials, int32_t dial_count, ptrdiff_t slot)
{
    int32_t points = 0;
    for (const struct dial *dial = dials; dial < dials + dial_count; dial++) {
        const struct gauge gauge = {dial->load[slot], dial->reciprocal[slot]};
        const uint64_t read = reading(gauge, &dial->addition);
        points += RARELY(read > READING_FULL) ? dial->points[READING_FULL] : dial->points[read];
    }
    return points;
}

/* Rounds to the nearest, as upstream does. */
static inline int32_t score_of(const struct scorer *scorer, int32_t points)
{
    const int32_t weight = scorer->weight - (points >> LEFT_OUT_SHIFT);
    const int32_t sum = points & ((1 << LEFT_OUT_SHIFT) - 1);
    return weight > 0 ? (2 * sum + weight) / (2 * weight) : 0;
}

/* No node with fewer points than this scores above the given score. */
static inline int32_t points_to_beat(const struct scorer *scorer, int32_t score)
{
    return (scorer->weight * (2 * score + 1) + 1) / 2;
}

#endif
