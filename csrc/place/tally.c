/* Adds up the votes, with their weights, as the scheduler would if each had a plugin of its own. */
#include "votes.h"

/* A lead of this many points of the own score is a difference, and not one of two near ties. */
enum { CLEAR_LEAD = 5 };

static int32_t whole_weight(const struct pl_votes *votes)
{
    return PL_OWN_WEIGHT + vote_weight(votes->weights.spread) +
           vote_weight(votes->weights.affinity);
}

static bool valid_list(const struct pl_votes *votes, const int32_t *cells, int32_t count)
{
    return valid_votes(votes, cells) && count >= 0 && count <= votes->slots;
}

/* Fills PL_VOTE_TOTAL, and returns the highest. */
static int32_t add_up(const struct pl_votes *votes, int32_t *cells,
                      const struct pl_weights *weights, int32_t count)
{
    const int32_t *own = vote_column(votes, cells, PL_VOTE_OWN);
    const int32_t *spread = vote_column(votes, cells, PL_VOTE_SPREAD);
    const int32_t *affinity = vote_column(votes, cells, PL_VOTE_AFFINITY);
    int32_t *total = vote_column(votes, cells, PL_VOTE_TOTAL);
    const int32_t for_spread = clamp32(weights->spread, 0, vote_weight(votes->weights.spread));
    const int32_t for_affinity =
        clamp32(weights->affinity, 0, vote_weight(votes->weights.affinity));
    int32_t highest = 0;
    for (int32_t n = 0; n < count; n++) {
        total[n] = clamp32(own[n], 0, PL_MAX_OWN_SCORE) +
                   for_spread * clamp32(spread[n], 0, MAX_VOTE) +
                   for_affinity * clamp32(affinity[n], 0, MAX_VOTE);
        highest = total[n] > highest ? total[n] : highest;
    }
    return highest;
}

int32_t pl_cast_votes(const struct pl_votes *votes, int32_t *cells, const int32_t *slots,
                      int32_t count)
{
    if (!valid_list(votes, cells, count) || (slots == NULL && count > 0))
        return PL_BAD_CALL;
    for (int32_t n = 0; n < count; n++)
        if (slots[n] < 0 || slots[n] >= votes->slots)
            return PL_BAD_CALL;
    pli_vote_spread(votes, cells, slots, count);
    pli_vote_affinity(votes, cells, slots, count);
    return PL_OK;
}

int32_t pl_tally(const struct pl_votes *votes, int32_t *cells, const struct pl_weights *counted,
                 int32_t count)
{
    if (!valid_list(votes, cells, count) || counted == NULL)
        return PL_BAD_CALL;
    const int32_t highest = add_up(votes, cells, counted, count);
    const int32_t weight = whole_weight(votes);
    int32_t *total = vote_column(votes, cells, PL_VOTE_TOTAL);
    /* The mean has fewer steps than the sum. Rounding up the best alone keeps the same winner. */
    for (int32_t n = 0; n < count; n++)
        total[n] = (total[n] + (total[n] == highest ? weight - 1 : 0)) / weight;
    return PL_OK;
}

int32_t pl_outscored(const struct pl_votes *votes, int32_t *cells, int32_t count, int32_t chosen)
{
    if (!valid_list(votes, cells, count) || chosen < 0 || chosen >= count)
        return PL_BAD_CALL;
    const int32_t highest = add_up(votes, cells, &votes->weights, count);
    const int32_t *total = vote_column(votes, cells, PL_VOTE_TOTAL);
    if (highest - total[chosen] < CLEAR_LEAD * PL_OWN_WEIGHT)
        return chosen;
    int32_t best = 0;
    while (total[best] != highest)
        best++;
    return best;
}

void pli_add_votes(const struct pl_votes *votes, int32_t *cells, const int32_t *slots,
                   int32_t count, int32_t *restrict scores)
{
    if (votes->spread_count == 0 && !votes->has_affinity)
        return;
    pli_vote_spread(votes, cells, slots, count);
    pli_vote_affinity(votes, cells, slots, count);
    const int32_t *spread = vote_column(votes, cells, PL_VOTE_SPREAD);
    const int32_t *affinity = vote_column(votes, cells, PL_VOTE_AFFINITY);
    const int32_t for_spread = vote_weight(votes->weights.spread);
    const int32_t for_affinity = vote_weight(votes->weights.affinity);
    enum { SCALE_BITS = 16 };
    const int32_t scale = (MAX_MERIT / MAX_VOTE << SCALE_BITS) / whole_weight(votes);
    for (int32_t n = 0; n < count; n++) { /* vectorised */
        const int32_t sum =
            PL_OWN_WEIGHT * scores[n] + for_spread * spread[n] + for_affinity * affinity[n];
        scores[n] = sum * scale >> SCALE_BITS;
    }
}
