/*
 * Rebalancing: which pod moves, and when none does.
 *
 * A new pod takes the lowest free seat whose pool has room, and the seats that a pool is owed come
 * before any seat of a pool with too many. So a replacement that fits an owed pool goes there.
 */
#include "amount.h"
#include "pools.h"

enum {
    OUTCOME_MS = 10 * 60 * 1000, /* after which a missing replacement is a setback */
    BUDGET_PAUSE_MS = 10 * 1000,
    SETBACK_PAUSE_MS = 60 * 1000,
    MOST_DOUBLINGS = 6
};

struct census {
    int32_t placed[PL_POOL_ENTRIES], wanted[PL_POOL_ENTRIES];
    bool all_ready;
};

static int32_t pool_or_none(const struct pl_rules *rules, int32_t pool)
{
    return pool >= 0 && pool < rules->pool_count ? pool : PL_NO_POOL;
}

static void take_census(const struct pl_rules *rules, const struct pl_replica *replicas,
                        struct pl_balance *balance, struct census *census)
{
    *census = (struct census){.all_ready = true};
    for (int32_t i = 0; i < balance->replicas; i++) {
        census->placed[pool_or_none(rules, replicas[i].pool)]++;
        census->all_ready = census->all_ready && replicas[i].ready;
    }
    balance->owed = pl_shares(rules, census->placed, census->wanted);
}

static void back_off(struct pl_history *history, int64_t now_ms)
{
    const int32_t doublings = clamp32(history->setbacks, 0, MOST_DOUBLINGS);
    history->setbacks = doublings + 1;
    history->pause_until_ms = plus(now_ms, (int64_t)SETBACK_PAUSE_MS << doublings);
}

static void judge_move(struct pl_history *history, bool settled, struct pl_balance *balance)
{
    /* Where no controller says how many it wants, the count must come back to what it was. */
    const bool replaced =
        settled && (balance->desired > 0 || balance->replicas >= history->replicas);
    if (!replaced && balance->now_ms < plus(history->moved_ms, OUTCOME_MS))
        return;
    history->moved_ms = 0;
    balance->setback = !replaced || balance->owed >= history->owed;
    if (balance->setback)
        back_off(history, balance->now_ms);
    else
        history->setbacks = 0;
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
                        const struct census *census, struct pl_balance *balance)
{
    for (int32_t i = 0; i < balance->replicas; i++) {
        const int32_t pool = pool_or_none(rules, replicas[i].pool);
        if (replicas[i].anchors != 0 || census->placed[pool] <= census->wanted[pool])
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
                     struct pl_history *history, struct pl_balance *balance)
{
    if (!valid_rules(rules) || count < 0 || count > PL_MAX_SLOTS ||
        (replicas == NULL && count > 0) || history == NULL || balance == NULL)
        return PL_BAD_CALL;
    struct census census;
    balance->replicas = count;
    balance->setback = balance->mover_count = 0;
    take_census(rules, replicas, balance, &census);

    const bool complete = balance->desired <= 0 || count == balance->desired;
    const bool settled = census.all_ready && complete && !balance->in_flux;
    if (history->moved_ms > 0)
        judge_move(history, settled, balance);
    const bool paused = history->moved_ms > 0 || balance->now_ms < history->pause_until_ms;
    if (settled && !paused && balance->owed > 0)
        list_movers(rules, replicas, &census, balance);
    return PL_OK;
}

int32_t pl_record_eviction(const struct pl_balance *balance, int32_t answer,
                           struct pl_history *history)
{
    if (balance == NULL || history == NULL)
        return PL_BAD_CALL;
    switch (answer) {
    case PL_EVICTED:
        history->moved_ms = most(balance->now_ms, 1);
        history->owed = balance->owed;
        history->replicas = balance->replicas;
        return PL_OK;
    case PL_OVER_BUDGET:
        history->pause_until_ms = plus(balance->now_ms, BUDGET_PAUSE_MS);
        return PL_OK;
    case PL_EVICTION_FAILED:
        back_off(history, balance->now_ms);
        return PL_OK;
    default:
        return PL_BAD_CALL;
    }
}
