/* Which rules a pod inherits. */
#include "plimsoll_defaults.h"

#include <string.h>

#include "pools.h"

static uint32_t with_whole_split(uint32_t keys)
{
    return keys & PL_SPLIT_KEYS ? keys | PL_SPLIT_KEYS : keys;
}

static bool has(uint32_t keys, enum pl_key key)
{
    return (keys >> key & 1) != 0;
}

static void copy_split(const struct pl_rules *defaults, struct pl_rules *rules)
{
    rules->has_seats = defaults->has_seats;
    rules->pool_count = defaults->pool_count;
    memcpy(rules->split_by, defaults->split_by, sizeof rules->split_by);
    memcpy(rules->pools, defaults->pools, (size_t)defaults->pool_count * sizeof rules->pools[0]);
}

int32_t pl_inherit(const struct pl_rules *defaults, struct pl_inheritance *inheritance,
                   struct pl_rules *rules)
{
    if (!valid_rules(defaults) || rules == NULL || inheritance == NULL)
        return PL_BAD_CALL;
    uint32_t taken = inheritance->daemon ? 0 : inheritance->offered & PL_INHERITED_KEYS;
    taken &= ~with_whole_split(inheritance->settled | inheritance->wrong);
    if (inheritance->chooses_pool)
        taken &= ~(uint32_t)PL_SPLIT_KEYS;

    if (taken & PL_SPLIT_KEYS)
        copy_split(defaults, rules);
    if (has(taken, PL_KEY_WAIT))
        rules->wait_ms = defaults->wait_ms;
    if (has(taken, PL_KEY_PREFERENCES))
        rules->preferences = defaults->preferences;
    if (has(taken, PL_KEY_REBALANCE))
        rules->rebalance = defaults->rebalance;
    if (has(taken, PL_KEY_RESIZE))
        rules->resize = defaults->resize;
    inheritance->taken = taken;
    inheritance->settled |= inheritance->offered;
    return PL_OK;
}
