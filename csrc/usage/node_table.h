/* The columns of the node table: all that can be worked out of a node before the pod is known. */
#ifndef PLIMSOLL_NODE_TABLE_H
#define PLIMSOLL_NODE_TABLE_H

#include <stdbool.h>
#include <stddef.h>

#include "plimsoll_usage.h"

enum table_column {
    TABLE_SAMPLED_MS,
    /* One column for each measured resource. */
    TABLE_TO_LINE,                                    /* the line less projected */
    TABLE_TO_LAST_LINE = TABLE_TO_LINE + PL_MEASURED, /* the same for an overdue pod */
    TABLE_TO_FULL = TABLE_TO_LAST_LINE + PL_MEASURED, /* allocatable less projected */
    TABLE_SLACK = TABLE_TO_FULL + PL_MEASURED,        /* what is within requests, less projected */
    TABLE_ROOM = TABLE_SLACK + PL_MEASURED,           /* enum room */
    TABLE_ALLOCATABLE = TABLE_ROOM + PL_MEASURED,
    /* One column for each scored resource: the two cells that percent.h describes. */
    TABLE_LOAD = TABLE_ALLOCATABLE + PL_MEASURED,
    TABLE_RECIPROCAL = TABLE_LOAD + PL_MAX_SCORED,
    TABLE_WARMTH = TABLE_RECIPROCAL + PL_MAX_SCORED, /* see place/warmth.c */
    TABLE_PEAK_TO_LINE,                              /* the memory line less the peak */
    TABLE_WARM_NOW,         /* by what it uses, whatever its peaks and its young pods */
    TABLE_CPU_TO_WARM,      /* the CPU at which it is warm, less what it will soon use */
    TABLE_CPU_PEAK_TO_WARM, /* the same, less its peak */
    TABLE_TO_HIGHEST,       /* the memory that the highest peaks of its pods add to projected */
    TABLE_EMPTY,
    TABLE_CREATED_MS,
    TABLE_SYSTEM_MEMORY, /* what its figure has beyond its pods' figures */
    TABLE_SYSTEM_KIND,   /* enum system_kind */
    TABLE_HAS_VICTIMS,
    /* For each measured resource: the part of projected that is estimate and not evidence. */
    TABLE_GUESSED,
    TABLE_PEAK_BP = TABLE_GUESSED + PL_MEASURED, /* and its peak, as a share of allocatable */
    TABLE_END = TABLE_PEAK_BP + PL_MEASURED
};

_Static_assert((int)TABLE_END == (int)PL_TABLE_COLUMNS, "the public size of the table is wrong");

enum system_kind {
    SYSTEM_UNMEASURED,
    SYSTEM_AT_MOST, /* some of it may be its pods' */
    SYSTEM_EXACT
};

struct table {
    const int64_t *cells;
    int32_t slots;
};

/* ROOM_FOR_A_POD has the amount that is not yet requested added to it. */
enum room { ROOM_NO_NODE, ROOM_NO_MORE_PODS, ROOM_FOR_A_POD };

static inline bool by_usage(const struct pl_settings *settings, int32_t resource)
{
    return !settings->by_requests && resource >= 0 && resource < PL_MEASURED;
}

static inline bool valid_slots(int32_t slots)
{
    return slots > 0 && slots <= PL_MAX_SLOTS;
}

static inline size_t column_at(int32_t column, int32_t slots)
{
    return (size_t)column * (size_t)slots;
}

static inline const int64_t *table_column(const int64_t *table, int32_t slots, int32_t column)
{
    return table + column_at(column, slots);
}

static inline int64_t cell(const struct table *table, int32_t column, int32_t slot)
{
    return table_column(table->cells, table->slots, column)[slot];
}

#endif
