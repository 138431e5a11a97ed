/* The lists of pools in split, split-min and split-max. */
#ifndef PLIMSOLL_POOLS_H
#define PLIMSOLL_POOLS_H

#include <stdbool.h>
#include <stddef.h>

#include "plimsoll_seats.h"

static inline bool valid_rules(const struct pl_rules *rules)
{
    return rules != NULL && rules->pool_count >= 0 && rules->pool_count <= PL_MAX_POOLS;
}

static inline bool has_weight(const struct pl_pool *pool)
{
    return pool->weight > 0 || pool->weight == PL_REST;
}

/* What the weights leave of 100, in millionths. */
int64_t pli_rest_of(const struct pl_rules *rules);

/* Adds a folded list to the rules, split before the others. On failure they are as they were. */
enum pl_status pli_read_pools(const char *text, enum pl_key key, struct pl_rules *rules);

#endif
