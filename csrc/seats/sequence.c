/*
 * The sequence of seats.
 *
 * The quota method of Balinski and Young gives each next seat to the pool with the most weight
 * per seat, among those that the seat would not take past their exact share rounded up. That keeps
 * every pool within one seat of its share at every size. A pool's first `min` seats move to the
 * front of the sequence, and a pool leaves it when its turn comes to pass `max`.
 */
#include "sequence.h"

/* The quota hands out each seat once, and each minimum seat a second time. */
_Static_assert(UINT64_MAX / (uint64_t)(MAX_WEIGHT * PL_MAX_POOLS) > 2 * PL_LAST_SEAT + 1,
               "weights times seats must fit in 64 bits");

static int64_t common_divisor(int64_t a, int64_t b)
{
    while (b > 0) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/*
 * 90 to 10 is a round of 9 and 1. After whole rounds each share is a whole number, so each pool has
 * exactly that, and a large workload need not be walked from its first seat.
 */
static void skip_rounds(struct walk *walk, int64_t last_seat, const int64_t *most_seats)
{
    const struct pl_pool *pools = walk->rules->pools;
    int64_t unit = 0;
    for (int32_t p = 0; p < walk->rules->pool_count; p++) {
        unit = common_divisor((int64_t)walk->weight[p], unit);
        last_seat -= amount(pools[p].min);
        if (most_seats != NULL && most_seats[p] < pools[p].min)
            return;
    }
    const int64_t round_length = unit > 0 ? (int64_t)walk->total_weight / unit : 0;
    int64_t rounds = round_length > 0 ? last_seat / round_length : 0;
    for (int32_t p = 0; rounds > 0 && p < walk->rules->pool_count; p++) {
        const int64_t limit = least(pools[p].max, most_seats != NULL ? most_seats[p] : last_seat);
        const int64_t per_round = (int64_t)walk->weight[p] / unit;
        if (per_round > 0)
            rounds = least(rounds, limit / per_round);
    }
    for (int32_t p = 0; rounds > 0 && p < walk->rules->pool_count; p++) {
        const int64_t quota = rounds * ((int64_t)walk->weight[p] / unit);
        walk->quota[p] = (uint64_t)quota;
        walk->total_quota += walk->quota[p];
        walk->seats[p] = (int32_t)most(quota, pools[p].min);
        walk->seat += walk->seats[p];
    }
}

void pli_start_walk(struct walk *walk, const struct pl_rules *rules, int64_t last_seat,
                    const int64_t *most_seats)
{
    *walk = (struct walk){.rules = rules, .rest = PL_NO_POOL};
    for (int32_t p = 0; p < rules->pool_count; p++) {
        const struct pl_pool *pool = &rules->pools[p];
        if (pool->weight == PL_REST) {
            walk->rest_min += amount(pool->min);
            walk->rest_max += most(amount(pool->min), pool->max);
            if (walk->rest_pools++ > 0)
                continue;
            walk->rest = p;
        }
        walk->weight[p] = (uint64_t)weight_of(rules, p);
        walk->total_weight += walk->weight[p];
    }
    if (walk->rest_pools <= 1)
        skip_rounds(walk, least(last_seat, PL_LAST_SEAT), most_seats);
}

bool pli_has_seats_ahead(const struct walk *walk, int32_t pool)
{
    const struct pl_pool *limits = &walk->rules->pools[pool];
    if (walk->seats[pool] < limits->min)
        return true;
    return walk->weight[limits->weight == PL_REST ? walk->rest : pool] > 0 &&
           walk->seats[pool] < limits->max;
}

/* Minimums are filled in turns, so that a small workload has some of each. */
static int32_t next_minimum(const struct walk *walk)
{
    int32_t best = PL_NO_POOL;
    for (int32_t p = 0; p < walk->rules->pool_count; p++)
        if (walk->seats[p] < walk->rules->pools[p].min &&
            (best == PL_NO_POOL || walk->seats[p] < walk->seats[best]))
            best = p;
    return best;
}

static int32_t next_by_quota(const struct walk *walk)
{
    int32_t best = PL_NO_POOL;
    for (int32_t p = 0; p < walk->rules->pool_count; p++) {
        if (walk->quota[p] * walk->total_weight >= (walk->total_quota + 1) * walk->weight[p])
            continue;
        if (best == PL_NO_POOL ||
            walk->weight[p] * (walk->quota[best] + 1) > walk->weight[best] * (walk->quota[p] + 1))
            best = p;
    }
    return best;
}

static int32_t next_in_rest(const struct walk *walk)
{
    int32_t best = PL_NO_POOL;
    for (int32_t p = 0; p < walk->rules->pool_count; p++) {
        const struct pl_pool *pool = &walk->rules->pools[p];
        if (pool->weight == PL_REST && walk->seats[p] < pool->max &&
            (best == PL_NO_POOL || walk->seats[p] < walk->seats[best]))
            best = p;
    }
    return best;
}

static int32_t next_after_minimums(struct walk *walk)
{
    int32_t p = PL_NO_POOL;
    while ((p = next_by_quota(walk)) != PL_NO_POOL) {
        const bool rest = p == walk->rest;
        if ((int64_t)walk->quota[p] >= (rest ? walk->rest_max : walk->rules->pools[p].max)) {
            walk->total_weight -= walk->weight[p];
            walk->total_quota -= walk->quota[p];
            walk->weight[p] = 0;
            continue;
        }
        walk->total_quota++;
        if ((int64_t)++walk->quota[p] > (rest ? walk->rest_min : walk->rules->pools[p].min))
            return rest ? next_in_rest(walk) : p;
    }
    return PL_NO_POOL;
}

int32_t pli_next_seat(struct walk *walk)
{
    if (walk->seat == PL_LAST_SEAT)
        return PL_NO_POOL;
    int32_t p = walk->past_minimums ? PL_NO_POOL : next_minimum(walk);
    if (p == PL_NO_POOL) {
        walk->past_minimums = true;
        p = next_after_minimums(walk);
    }
    if (p != PL_NO_POOL) {
        walk->seats[p]++;
        walk->seat++;
    }
    return p;
}
