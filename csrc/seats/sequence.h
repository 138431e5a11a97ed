/* A walk along the sequence of seats that a split defines. */
#ifndef PLIMSOLL_SEQUENCE_H
#define PLIMSOLL_SEQUENCE_H

#include "common/amount.h"
#include "parse/pools.h"
#include "parse/text.h"

#define MAX_WEIGHT ((int64_t)PL_MAX_WEIGHT * MILLIONTHS)

/* The pools that share the rest count as one in the quota: the first of them stands for all. */
struct walk {
    const struct pl_rules *rules;
    uint64_t weight[PL_MAX_POOLS]; /* 0 once the pool has left */
    uint64_t quota[PL_MAX_POOLS];  /* seats that the quota method has given it */
    uint64_t total_weight, total_quota;
    int32_t seats[PL_MAX_POOLS]; /* that the sequence has given it */
    int32_t seat;                /* the number of the last one */
    int32_t rest, rest_pools;    /* the first pool that shares the rest, and how many do */
    int64_t rest_min, rest_max;  /* their sums */
    bool past_minimums;
};

/* For a pool that shares the rest, this is all of the rest. */
static inline int64_t weight_of(const struct pl_rules *rules, int32_t pool)
{
    const int64_t weight = rules->pools[pool].weight;
    return weight == PL_REST ? pli_rest_of(rules) : least(amount(weight), MAX_WEIGHT);
}

/*
 * Starts as far along as can be done without walking, but not past last_seat, nor past any pool's
 * entry in most_seats, if that is given.
 */
void pli_start_walk(struct walk *walk, const struct pl_rules *rules, int64_t last_seat,
                    const int64_t *most_seats);

/* Says whether a pool may get another seat further along. */
bool pli_has_seats_ahead(const struct walk *walk, int32_t pool);

/* Returns the pool of the next seat, or PL_NO_POOL at the end of the sequence. */
int32_t pli_next_seat(struct walk *walk);

#endif
