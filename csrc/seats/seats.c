/* Which pool the next replica should go to, and which seat it has there. */
#include <string.h>

#include "sequence.h"

enum { LOOK_AHEAD = 1024 }; /* seats past the replicas, after which pools are ordered by weight */

/* Each band has PL_LAST_SEAT numbers. A pod in a later one is the sooner removed. */
enum { TRUE_SEATS, OVERFLOW_SEATS, NO_POOL_SEATS };

static int64_t replicas_in(const int32_t *counts, int32_t pool)
{
    return clamp32(counts[pool], 0, PL_MAX_SLOTS);
}

static int64_t seats_held(const struct pl_choice *choice, int32_t pool)
{
    return replicas_in(choice->placed, pool) + replicas_in(choice->waiting, pool);
}

static bool has_free_seat(const struct pl_rules *rules, const struct pl_choice *choice, int32_t p)
{
    const int64_t held = seats_held(choice, p);
    return held < rules->pools[p].max &&
           (has_weight(&rules->pools[p]) || held < rules->pools[p].min);
}

static int32_t pool_of_seat(const struct pl_rules *rules, int32_t seat)
{
    struct walk walk;
    int32_t pool = PL_NO_POOL;
    pli_start_walk(&walk, rules, seat - 1, NULL);
    do
        pool = pli_next_seat(&walk);
    while (pool != PL_NO_POOL && walk.seat < seat);
    return pool;
}

struct ranking {
    struct pl_choice *choice;
    bool open[PL_POOL_ENTRIES]; /* has a free seat and no rank yet */
    int32_t open_count, next_rank;
};

static void rank_next(struct ranking *ranking, int32_t pool)
{
    if (ranking->next_rank == 0)
        ranking->choice->first = pool;
    ranking->choice->rank[pool] = ranking->next_rank++;
    ranking->open_count -= ranking->open[pool];
    ranking->open[pool] = false;
}

static void rank_by_sequence(const struct pl_rules *rules, struct ranking *ranking)
{
    int64_t horizon = LOOK_AHEAD;
    int64_t held[PL_MAX_POOLS];
    for (int32_t p = 0; p < rules->pool_count; p++) {
        horizon += seats_held(ranking->choice, p) + amount(rules->pools[p].min);
        held[p] = ranking->open[p] ? seats_held(ranking->choice, p) : PL_LAST_SEAT;
    }
    struct walk walk;
    pli_start_walk(&walk, rules, horizon, held);
    while (ranking->open_count > 1 && walk.seat < horizon) {
        const int32_t p = pli_next_seat(&walk);
        if (p == PL_NO_POOL)
            return;
        if (ranking->open[p] && walk.seats[p] > held[p])
            rank_next(ranking, p);
    }
}

/* Far along the sequence, seats come in order of weight per seat. */
static void rank_by_weight(const struct pl_rules *rules, struct ranking *ranking)
{
    while (ranking->open_count > 0) {
        int32_t best = PL_NO_POOL;
        int64_t best_claim = -1;
        for (int32_t p = 0; p < rules->pool_count; p++) {
            const int64_t weight = weight_of(rules, p);
            const int64_t claim = weight * MILLIONTHS / (seats_held(ranking->choice, p) + 1);
            if (ranking->open[p] && claim > best_claim) {
                best = p;
                best_claim = claim;
            }
        }
        rank_next(ranking, best);
    }
}

int32_t pl_choose_pool(const struct pl_rules *rules, struct pl_choice *choice)
{
    if (!valid_rules(rules) || choice == NULL)
        return PL_BAD_CALL;
    struct ranking ranking = {.choice = choice};
    bool weighted = false;
    choice->first = PL_NO_POOL;
    for (int32_t p = 0; p < PL_POOL_ENTRIES; p++) {
        const bool named = p < rules->pool_count;
        choice->rank[p] = PL_MAX_POOLS;
        choice->at_max[p] = named && choice->placed[p] >= rules->pools[p].max;
        ranking.open[p] = named && has_free_seat(rules, choice, p);
        ranking.open_count += ranking.open[p];
        weighted |= named && has_weight(&rules->pools[p]);
    }
    /* With only a minimum or a maximum, and no split, the other nodes are not ranked lower. */
    choice->rank[PL_NO_POOL] += weighted;
    if (choice->own_seat > 0) {
        const int32_t own = pool_of_seat(rules, choice->own_seat);
        if (own != PL_NO_POOL && !choice->at_max[own])
            rank_next(&ranking, own);
    }
    rank_by_sequence(rules, &ranking);
    rank_by_weight(rules, &ranking);
    return PL_OK;
}

int32_t pl_list_seats(const struct pl_rules *rules, int32_t pool, int32_t *seats, int32_t count)
{
    if (!valid_rules(rules) || count < 0 || (seats == NULL && count > 0))
        return PL_BAD_CALL;
    const bool named = pool >= 0 && pool < rules->pool_count;
    int32_t band = TRUE_SEATS;
    int32_t listed = 0;
    if (rules->has_seats) {
        band = named ? OVERFLOW_SEATS : NO_POOL_SEATS;
        struct walk walk;
        pli_start_walk(&walk, rules, 0, NULL);
        for (int32_t p = 0;
             named && p != PL_NO_POOL && listed < count && pli_has_seats_ahead(&walk, pool);)
            if ((p = pli_next_seat(&walk)) == pool)
                seats[listed++] = walk.seat;
    }
    for (int32_t i = 0; i < count - listed; i++)
        seats[listed + i] = band * PL_LAST_SEAT + (int32_t)least(i + 1, PL_LAST_SEAT);
    return PL_OK;
}

int32_t pl_own_seat(const struct pl_rules *rules, const int32_t *placed, int32_t ordinal_seat,
                    int32_t replicas)
{
    if (!valid_rules(rules) || placed == NULL)
        return PL_BAD_CALL;
    if (ordinal_seat <= 0)
        return 0;
    const int32_t pool = pool_of_seat(rules, ordinal_seat);
    const int32_t all[PL_POOL_ENTRIES] = {(int32_t)most(replicas, ordinal_seat)};
    int32_t shares[PL_POOL_ENTRIES] = {0};
    (void)pl_shares(rules, all, shares);
    return pool == PL_NO_POOL || placed[pool] < shares[pool] ? ordinal_seat : 0;
}

int32_t pl_shares(const struct pl_rules *rules, const int32_t *placed, int32_t *wanted)
{
    if (!valid_rules(rules) || placed == NULL || wanted == NULL)
        return PL_BAD_CALL;
    int64_t replicas = 0;
    for (int32_t p = 0; p < PL_POOL_ENTRIES; p++)
        replicas += replicas_in(placed, p);
    struct walk walk;
    pli_start_walk(&walk, rules, replicas, NULL);
    for (int32_t p = 0; p != PL_NO_POOL && walk.seat < replicas;)
        p = pli_next_seat(&walk);
    memcpy(wanted, walk.seats, sizeof walk.seats);
    wanted[PL_NO_POOL] = 0;
    int64_t owed = 0;
    for (int32_t p = 0; p < rules->pool_count; p++)
        owed += most(wanted[p] - replicas_in(placed, p), 0);
    return (int32_t)owed;
}
