/* Finds the best nodes of the best class without sorting. rank.c says what the order is. */
#ifndef PLIMSOLL_SHORTLIST_H
#define PLIMSOLL_SHORTLIST_H

#include "capacity_ratio.h"

enum {
    ZONES = 16,                   /* more than this share their turns */
    COLUMN_ALIVE = COLUMN_END - 1 /* all ones for a slot still in the race, to serve as a mask */
};

static inline int32_t zone_at(const int32_t *zones, int32_t slot)
{
    return (int32_t)((uint32_t)zones[slot] % ZONES);
}

/* Writes every slot and steps past the live ones, which needs no branch. Returns how many. */
static inline int32_t list_alive(const int32_t *alive, int32_t from, int32_t to,
                                 int32_t *restrict list)
{
    ptrdiff_t count = 0;
    UNROLLED
    for (int32_t i = from; i < to; i++) {
        list[count] = i;
        count -= alive[i];
    }
    return (int32_t)count;
}

/* Leaves alive the nodes that are not barred and are best by the first few criteria. */
void pli_mark_best(const struct pl_plan *plan, int32_t criterion_count, const uint8_t *verdicts,
                   int32_t barred, int32_t *columns);

/* Fills PL_COLUMN_VALUE for the first slots of PL_COLUMN_ORDER: the score, with any votes. */
void pli_list_merits(const struct scoring *scoring, int32_t *columns, int32_t count);

/*
 * Cuts that list to each zone's best, as many as a shortlist holds: no other could get onto one.
 * An earlier node wins a tie. Returns how many are left.
 */
int32_t pli_keep_head(const struct scoring *scoring, int32_t *columns, int32_t count);

#endif
