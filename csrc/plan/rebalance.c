/*
 * Rebalancing: which pods could move to repay the pools that are short of their share.
 *
 * A new pod takes the lowest free seat whose pool has room, and the seats that a pool is owed come
 * before any seat of a pool with too many. So a replacement that fits an owed pool goes there.
 */
#include "common/amount.h"
#include "parse/pools.h"

struct census {
    int32_t placed[PL_POOL_ENTRIES], wanted[PL_POOL_ENTRIES];
    int32_t owed;
    bool all_ready;
};

static int32_t pool_or_none(const struct pl_rules *rules, int32_t pool)
{
    return pool >= 0 && pool < rules->pool_count ? pool : PL_NO_POOL;
}

static void take_census(const struct pl_rules *rules, const struct pl_replica *replicas,
                        int32_t count, struct census *census)
{
    *census = (struct census){.all_ready = true};
    for (int32_t i = 0; i < count; i++) {
        census->placed[pool_or_none(rules, replicas[i].pool)]++;
        census->all_ready = census->all_ready && replicas[i].ready;
    }
    census->owed = pl_shares(rules, census->placed, census->wanted);
}

/* The highest seat first, as in a scale-down; then the youngest, which has least to lose. */
static bool moves_before(const struct pl_replica *a, const struct pl_replica *b)
{
    const int64_t seat_a = most(a->seat, a->own_seat);
    const int64_t seat_b = most(b->seat, b->own_seat);
    return seat_a != seat_b ? seat_a > seat_b : a->created_ms > b->created_ms;
}

static struct pl_mover destination(const struct pl_rules *rules, const struct census *census,
                                   const struct pl_replica *replica)
{
    struct pl_choice choice = {.own_seat = replica->own_seat};
    struct pl_mover mover = {0};
    for (int32_t p = 0; p < rules->pool_count; p++) {
        choice.placed[p] = census->placed[p] - (p == replica->pool);
        if (census->placed[p] < census->wanted[p])
            mover.pools |= UINT64_C(1) << p;
    }
    (void)pl_choose_pool(rules, &choice);
    mover.first = choice.first;
    /* A StatefulSet pod goes to the seat of its ordinal, whichever pool is owed. */
    if (replica->own_seat > 0)
        mover.pools &= mover.first == PL_NO_POOL ? 0 : UINT64_C(1) << mover.first;
    return mover;
}

/* Returns the place of a replica in the list of movers, which may be past its end. */
static int32_t place_in_line(const struct pl_replica *replicas, int32_t index,
                             const struct pl_balance *balance)
{
    int32_t place = balance->mover_count;
    while (place > 0 &&
           moves_before(&replicas[index], &replicas[balance->movers[place - 1].replica]))
        place--;
    return place;
}

static void list_movers(const struct pl_rules *rules, const struct pl_replica *replicas,
                        int32_t count, const struct census *census, struct pl_balance *balance)
{
    for (int32_t i = 0; i < count; i++) {
        const int32_t pool = pool_or_none(rules, replicas[i].pool);
        if (replicas[i].stays || census->placed[pool] <= census->wanted[pool])
            continue;
        const int32_t place = place_in_line(replicas, i, balance);
        if (place == PL_MAX_MOVERS)
            continue;
        struct pl_mover mover = destination(rules, census, &replicas[i]);
        if (mover.pools == 0)
            continue;
        mover.replica = i;
        balance->mover_count += balance->mover_count < PL_MAX_MOVERS;
        for (int32_t m = balance->mover_count - 1; m > place; m--)
            balance->movers[m] = balance->movers[m - 1];
        balance->movers[place] = mover;
    }
}

int32_t pl_rebalance(const struct pl_rules *rules, const struct pl_replica *replicas, int32_t count,
                     struct pl_balance *balance)
{
    if (!valid_rules(rules) || count < 0 || count > PL_MAX_SLOTS ||
        (replicas == NULL && count > 0) || balance == NULL)
        return PL_BAD_CALL;
    struct census census;
    take_census(rules, replicas, count, &census);
    balance->owed = census.owed;
    balance->mover_count = 0;
    if (census.all_ready && census.owed > 0)
        list_movers(rules, replicas, count, &census, balance);
    return PL_OK;
}
