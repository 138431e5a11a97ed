/* The working columns of the votes, which only C uses. */
#ifndef PLIMSOLL_VOTE_COLUMNS_H
#define PLIMSOLL_VOTE_COLUMNS_H

#include "common/amount.h"
#include "plimsoll_votes.h"
#include "usage/node_table.h"

enum { MAX_VOTE = 100 };

enum vote_column {
    VOTE_PULL = PL_VOTE_TOTAL + 1, /* by slot: the sum of the pulls on its domains */
    VOTE_BY_DOMAIN,                /* scratch, two columns long */
    VOTE_END = VOTE_BY_DOMAIN + 2
};

/* By slot: the pods that a spread rule counts against it, and its domain. */
enum spread_column { SPREAD_PODS, SPREAD_DOMAIN, SPREAD_END };

_Static_assert((int)VOTE_END == (int)PL_VOTE_COLUMNS && (int)SPREAD_END == (int)PL_SPREAD_COLUMNS,
               "the public number of vote columns is wrong");

static inline int32_t *vote_column(const struct pl_votes *votes, int32_t *cells, int32_t column)
{
    return cells + column_at(column, votes->slots);
}

static inline int32_t *spread_column(const struct pl_votes *votes, int32_t *cells, int32_t rule,
                                     int32_t part)
{
    return vote_column(votes, cells, PL_VOTE_COLUMNS + rule * PL_SPREAD_COLUMNS + part);
}

static inline bool valid_votes(const struct pl_votes *votes, const int32_t *cells)
{
    return votes != NULL && cells != NULL && valid_slots(votes->slots) &&
           votes->spread_count >= 0 && votes->spread_count <= PL_MAX_TERMS;
}

static inline bool valid_domains(const struct pl_votes *votes, int32_t domains)
{
    return domains > 0 && domains <= 2 * votes->slots;
}

/* A number out of range reads as "no label". */
static inline int32_t domain_or_none(int32_t domain, int32_t domains)
{
    return (uint32_t)domain < (uint32_t)domains ? domain : 0;
}

static inline int32_t saturated(int64_t value)
{
    return (int32_t)least(most(value, INT32_MIN), INT32_MAX);
}

static inline int32_t vote_weight(int32_t weight)
{
    return clamp32(weight, 0, PL_MAX_VOTE_WEIGHT);
}

/* Each fills its column of votes, for a list of valid slots. */
void pli_vote_spread(const struct pl_votes *votes, int32_t *cells, const int32_t *slots,
                     int32_t count);
void pli_vote_affinity(const struct pl_votes *votes, int32_t *cells, const int32_t *slots,
                       int32_t count);

enum { MAX_MERIT = 3 * MAX_VOTE };

/* Turns the scores of a list of nodes into merits, up to MAX_MERIT, that have the votes in them. */
void pli_add_votes(const struct pl_votes *votes, int32_t *cells, const int32_t *slots,
                   int32_t count, int32_t *scores);

#endif
