/* The columns of the node table: all that can be worked out of a node before the pod is known. */
#ifndef PLIMSOLL_BOARD_H
#define PLIMSOLL_BOARD_H

#include <stdbool.h>
#include <stddef.h>

#include "plimsoll_usage.h"

enum board_column {
    BOARD_SAMPLED_MS,
    /* One column for each measured resource. */
    BOARD_TO_LINE,                                    /* the line less projected */
    BOARD_TO_LAST_LINE = BOARD_TO_LINE + PL_MEASURED, /* the same for an overdue pod */
    BOARD_TO_FULL = BOARD_TO_LAST_LINE + PL_MEASURED, /* allocatable less projected */
    BOARD_SLACK = BOARD_TO_FULL + PL_MEASURED,        /* requests and tolerance less projected */
    BOARD_ROOM = BOARD_SLACK + PL_MEASURED,           /* enum room */
    BOARD_ALLOCATABLE = BOARD_ROOM + PL_MEASURED,
    /* One column for each scored resource: the two cells that percent.h describes. */
    BOARD_LOAD = BOARD_ALLOCATABLE + PL_MEASURED,
    BOARD_RECIPROCAL = BOARD_LOAD + PL_MAX_SCORED,
    BOARD_END = BOARD_RECIPROCAL + PL_MAX_SCORED
};

_Static_assert((int)BOARD_END == (int)PL_BOARD_COLUMNS, "the public size of the board is wrong");

/* A board, which pl_project writes, lacks these. */
enum table_column {
    TABLE_WARMTH = BOARD_END, /* see warmth.c */
    TABLE_PEAK_TO_LINE,       /* the memory line less the peak */
    TABLE_WARM_NOW,           /* by what it uses, whatever its peaks and its young pods */
    TABLE_CPU_TO_WARM,        /* the CPU at which it is warm, less what it will soon use */
    TABLE_CPU_PEAK_TO_WARM,   /* the same, less its peak */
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

_Static_assert((int)TABLE_END <= (int)PL_TABLE_COLUMNS, "the public size of the table is wrong");

enum system_kind {
    SYSTEM_UNMEASURED,
    SYSTEM_AT_MOST, /* some of it may be its pods' */
    SYSTEM_EXACT
};

struct table {
    const int64_t *cells;
    int32_t slots;
    int32_t columns; /* BOARD_END or TABLE_END */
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

static inline const int64_t *board_column(const int64_t *board, int32_t slots, int32_t column)
{
    return board + column_at(column, slots);
}

static inline int64_t cell(const struct table *table, int32_t column, int32_t slot)
{
    return column < table->columns ? board_column(table->cells, table->slots, column)[slot] : 0;
}

/* How full a node would be with the pod, in hundredths of a percent, by its fullest line. */
int32_t pli_heat(const struct pl_settings *settings, const int64_t *board, struct pl_place at,
                 const struct pl_demand *demand);

#endif
