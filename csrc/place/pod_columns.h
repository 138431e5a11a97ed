/* The pod columns hold what one pod's rules say of each node. These are the ones that only C uses.
 */
#ifndef PLIMSOLL_POD_COLUMNS_H
#define PLIMSOLL_POD_COLUMNS_H

#include "usage/node_table.h"

enum pod_column {
    COLUMN_SPLIT = PL_COLUMN_VALUE + 1,
    COLUMN_PREFERENCES,
    COLUMN_APART,
    COLUMN_WARMTH,
    COLUMN_SCRATCH, /* four columns in a row */
    COLUMN_END = COLUMN_SCRATCH + 4
};

enum term_column { TERM_EXCESS = PL_TERM_ELIGIBLE + 1, TERM_POOL_REPLICAS, TERM_END };

_Static_assert((int)COLUMN_END == (int)PL_POD_COLUMNS && (int)TERM_END == (int)PL_TERM_COLUMNS,
               "the public number of pod columns is wrong");

enum { MAX_CRITERIA = sizeof((struct pl_plan *)NULL)->criteria / sizeof(struct pl_criterion) };

/* For a loop over the slots whose body is so short that the loop itself would show. */
#define UNROLLED _Pragma("GCC unroll 8")

static inline int32_t term_column(int32_t term, int32_t part)
{
    return PL_POD_COLUMNS + term * PL_TERM_COLUMNS + part;
}

static inline int32_t *pod_column(const struct pl_plan *plan, int32_t *columns, int32_t column)
{
    return columns + column_at(column, plan->slots);
}

static inline const int32_t *criterion(const struct pl_plan *plan, const int32_t *columns,
                                       int32_t c)
{
    return columns + column_at(plan->criteria[c].column, plan->slots);
}

/* The first criterion in which two slots differ, or the number of criteria. */
static inline int32_t first_difference(const struct pl_plan *plan, const int32_t *columns,
                                       int32_t a, int32_t b)
{
    int32_t c = 0;
    while (c < plan->criterion_count &&
           criterion(plan, columns, c)[a] == criterion(plan, columns, c)[b])
        c++;
    return c;
}

/* Negative if slot a is of a better class than slot b, 0 if of the same. */
static inline int32_t compare_classes(const struct pl_plan *plan, const int32_t *columns, int32_t a,
                                      int32_t b)
{
    const int32_t c = first_difference(plan, columns, a, b);
    if (c == plan->criterion_count)
        return 0;
    return criterion(plan, columns, c)[a] < criterion(plan, columns, c)[b] ? -1 : 1;
}

static inline bool valid_plan(const struct pl_plan *plan)
{
    if (plan == NULL || !valid_slots(plan->slots) || plan->term_count < 0 ||
        plan->term_count > PL_MAX_TERMS || plan->criterion_count < 0 ||
        plan->criterion_count > MAX_CRITERIA)
        return false;
    for (int32_t c = 0; c < plan->criterion_count; c++)
        if (plan->criteria[c].column < 0 ||
            plan->criteria[c].column >= term_column(plan->term_count, 0))
            return false;
    return true;
}

static inline void add_criterion(struct pl_plan *plan, enum pl_rule rule, int32_t term,
                                 int32_t column)
{
    if (plan->criterion_count < MAX_CRITERIA)
        plan->criteria[plan->criterion_count++] =
            (struct pl_criterion){(int32_t)rule, term, column};
}

static inline int32_t pool_at(const int32_t *pools, int32_t slot)
{
    return (uint32_t)pools[slot] < PL_NO_POOL ? pools[slot] : PL_NO_POOL;
}

#endif
